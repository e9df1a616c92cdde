"""Shows whether the fleet is converged, and if not, where and why."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from muster_model.targets.syntax import Test
from muster_orchestrator.inventory import causes, convergence, drift
from muster_orchestrator.inventory.activity import Activity, read_activity
from muster_orchestrator.inventory.causes import Cause
from muster_orchestrator.inventory.convergence import BY_GROUP, STATES, UNCONVERGED, NodeWithState, Tally
from muster_orchestrator.inventory.drift import DriftingResource
from muster_orchestrator.inventory.groups import groups_of_each_node
from muster_orchestrator.inventory.nodes import NodeView, describe_node, describe_nodes
from muster_orchestrator.query.hints import field_meant, find_hints
from muster_orchestrator.query.parser import parse_query
from muster_orchestrator.query.selection import select_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import DriftRow
from muster_proto.errors import Refused


@dataclass(frozen=True)
class Overview:
    """Every node's state of convergence, at one moment."""

    states: dict[str, str]
    by: str
    groups: list[tuple[str | None, Tally]]
    """For each value of the field `by`."""
    causes: list[Cause]
    on_current_code: int
    problem: str | None
    """Why the nodes are not grouped as was asked."""


@dataclass(frozen=True)
class NodeFilter:
    """A choice of nodes by a query, a state of convergence and the key of a cause of failure. Each may be empty."""

    q: str = ""
    state: str = ""
    cause: str = ""

    def wants(self, state: str) -> bool:
        if self.state == UNCONVERGED:
            return not STATES[state].converged
        return self.state in ("", state)


@dataclass(frozen=True)
class FilteredNodes:
    """What a `NodeFilter` found."""

    states: dict[str, str]
    """Of the nodes that pass every filter, the gravest first."""
    tally: Tally
    """Of those that pass all but the filter by state."""
    cause: Cause | None
    hints: list[str]
    """What the query names that no node has."""


def overview(service: Orchestrator, by: str) -> Overview:
    """Without `by`, nodes are grouped by the first usual field that tells them apart."""
    stale_before = service.context.stale_before()
    with service.context.database.read() as connection:
        states = convergence.node_states(connection, stale_before)
        problem = None
        try:
            by, values = _grouping(connection, by)
        except Refused as refusal:
            problem = str(refusal)
            by, values = _grouping(connection, "")
        failing = causes.failure_causes(connection, stale_before)
        on_current_code = convergence.count_on_current_code(connection)
    return Overview(states, by, convergence.tally_groups(states, values), failing, on_current_code, problem)


def _grouping(connection: Connection, by: str) -> tuple[str, Mapping[str, Sequence[str]]]:
    """A node has one value of a field, and any number of node groups. Where there are groups, they come first."""
    if by in ("", BY_GROUP):
        groups = groups_of_each_node(connection)
        if by or any(groups.values()):
            return BY_GROUP, groups
    by, values = _field_values(connection, by)
    return by, {name: [value] for name, value in values.items()}


def _field_values(connection: Connection, by: str) -> tuple[str, dict[str, str]]:
    """A bare word, such as `role`, stands for the fact or the certificate extension of that name."""
    if not by:
        return convergence.usual_grouping(connection)
    by = by if by == "environment" else field_meant(connection, by) or by
    values = convergence.grouping_values(connection, by)
    if not values and by != "environment":
        hints = find_hints(connection, Test(by, "exists", "", 1))
        raise Refused(hints[0] if hints else f"{by[:200]} holds several values. Name one of them, after a dot.")
    return by, values


def group_tallies(service: Orchestrator) -> dict[str | None, Tally]:
    """For each node group that has nodes. Those in none are under None."""
    with service.context.database.read() as connection:
        states = convergence.node_states(connection, service.context.stale_before())
        return dict(convergence.tally_groups(states, groups_of_each_node(connection)))


def filter_nodes(service: Orchestrator, wanted: NodeFilter) -> FilteredNodes:
    if wanted.state not in ("", UNCONVERGED, *STATES):
        raise Refused(f"A state is {UNCONVERGED} or one of {', '.join(STATES)}")
    stale_before = service.context.stale_before()
    cause, hints = None, []
    with service.context.database.read() as connection:
        states = convergence.node_states(connection, stale_before)
        if wanted.q.strip():
            states = {
                name: states[name] for name in select_nodes(connection, wanted.q, stale_before, service.context.cipher)
            }
            hints = find_hints(connection, parse_query(wanted.q))
        if wanted.cause:
            by_key = {each.key: each for each in causes.failure_causes(connection, stale_before)}
            cause = by_key.get(wanted.cause)
            failing = cause.nodes if cause else []
            states = {name: states[name] for name in failing if name in states}
    by_state: dict[str, list[str]] = {state: [] for state in STATES}
    for name, state in states.items():
        by_state[state].append(name)
    chosen = {name: state for state, names in by_state.items() if wanted.wants(state) for name in names}
    return FilteredNodes(chosen, Tally.of(states.values()), cause, hints)


def show_nodes(service: Orchestrator, names: list[str]) -> list[NodeView]:
    with service.context.database.read() as connection:
        return describe_nodes(connection, names, service.context.stale_before())


def show_node(service: Orchestrator, name: str) -> NodeWithState:
    stale_before = service.context.stale_before()
    with service.context.database.read() as connection:
        node = describe_node(connection, name, stale_before)
        return {**node, "state": convergence.node_states(connection, stale_before, name)[name]}


def failure_causes(service: Orchestrator) -> list[Cause]:
    with service.context.database.read() as connection:
        return causes.failure_causes(connection, service.context.stale_before())


def recent_activity(service: Orchestrator, minutes: int, count: int) -> list[Activity]:
    """For the last `count` periods of `minutes` each."""
    with service.context.database.read() as connection:
        return read_activity(connection, time.time(), minutes, count)


def drifting_resources(
    service: Orchestrator, cause: str, seconds: float, limit: int, offset: int = 0
) -> list[DriftingResource]:
    """Within the last `seconds`."""
    with service.context.database.read() as connection:
        return drift.drifting_resources(connection, cause, time.time() - seconds, limit, offset)


def drifting_nodes(
    service: Orchestrator, cause: str, reference: str, seconds: float, paging: PageRequest
) -> Page[DriftRow]:
    with service.context.database.read() as connection:
        return drift.drifting_nodes(connection, cause, reference, time.time() - seconds, paging)
