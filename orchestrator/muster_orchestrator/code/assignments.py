"""Turns what a survey found into each touched node's part in a rollout."""

from collections.abc import Iterable, Sequence

import networkx

from muster_orchestrator.code.impact import Impact
from muster_orchestrator.code.survey import Finding
from muster_orchestrator.jobs.parts import Assignment
from muster_orchestrator.jobs.proof import Part


def assign(findings: Iterable[Finding]) -> dict[str, Assignment]:
    touched = [finding for finding in findings if finding.is_touched]
    changes, stages = _number_changes(touched), _stages(touched)
    assignments = {}
    for finding in touched:
        impact = finding.impact
        part = Part(
            changes=frozenset(changes[key] for key in finding.keys),
            stage=stages[impact.node],
            feeds=bool(finding.feeds),
            follows=bool(finding.sources),
            can_prove=impact.is_intact,
            insists=_has_failed_unproven_code(impact) or bool(finding.evidence.must_refresh),
        )
        assignments[impact.node] = Assignment(part, finding.evidence)
    return assignments


def assign_unsurveyed(impacts: Iterable[Impact]) -> dict[str, Assignment]:
    """With nothing compiled, the code counts as one change, and any collector may follow the other nodes."""
    return {
        impact.node: Assignment(
            Part(frozenset([0]), stage=int(bool(impact.subjects)), insists=_has_failed_unproven_code(impact))
        )
        for impact in impacts
    }


def _has_failed_unproven_code(impact: Impact) -> bool:
    """Such a node tries a fix first, so that no healthy one is spent on it."""
    return impact.is_exposed and impact.is_failing and not (impact.frozen or impact.pull_only)


def _number_changes(findings: Sequence[Finding]) -> dict[bytes, int]:
    """Changes that go to the same nodes are proven together, and so count as one."""
    holders: dict[bytes, list[str]] = {}
    for finding in findings:
        for key in sorted(finding.keys):
            holders.setdefault(key, []).append(finding.impact.node)
    numbers: dict[tuple[str, ...], int] = {}
    return {key: numbers.setdefault(tuple(names), len(numbers)) for key, names in holders.items()}


def _stages(findings: Sequence[Finding]) -> dict[str, int]:
    """Each node's depth in the chains of exports and queries. Nodes that follow each other share a stage."""
    graph: networkx.DiGraph[object] = networkx.DiGraph()
    for finding in findings:
        name = finding.impact.node
        graph.add_node(name)
        graph.add_edges_from((name, subject) for subject in finding.feeds)
        graph.add_edges_from((subject, name) for subject in finding.sources)
    condensed = networkx.condensation(graph)
    depths = {each: depth for depth, row in enumerate(networkx.topological_generations(condensed)) for each in row}
    return {finding.impact.node: depths[condensed.graph["mapping"][finding.impact.node]] for finding in findings}
