"""Finds the nodes of each group.

A group admits those of its parent's nodes that its rule matches or that are pinned to it. One with neither a rule nor
pins is a folder: it lets its children choose among all of its parent's nodes, and holds only those that they take.

A node can say what it likes in its facts. So the same walk can also be made without them, once taking each test of a
fact as it would least favour the node. The nodes that are left are in the group whatever they claim.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from muster_model.groups.hierarchy import Hierarchy
from muster_model.groups.rules import is_of_facts, parse_rule, passes_by_certificate, passes_by_facts
from muster_model.targets.syntax import All, Name, Not, Query, Test

Nodes = frozenset[str]


class Assumption(Enum):
    """How a test of a fact is answered where the facts are not believed, or not known."""

    FAILS = False
    PASSES = True


FactAnswers = Callable[[Test], Nodes] | Assumption


@dataclass(frozen=True)
class Census:
    """Some nodes, as rules ask about them."""

    extensions: Mapping[str, Mapping[str, str]]
    """Those of each node's certificate."""
    by_fact: FactAnswers
    """Gives the nodes that pass a test."""

    @classmethod
    def of_node(cls, name: str, extensions: Mapping[str, str], facts: Mapping[str, Any]) -> "Census":
        alone = frozenset([name])
        return cls({name: extensions}, lambda test: alone if passes_by_facts(test, facts) else frozenset())

    def matching(self, rule: Query, among: Nodes) -> Nodes:
        if not among:
            return among
        if isinstance(rule, Test):
            return self._passing(rule, among)
        if isinstance(rule, Name):
            return among & {rule.name}
        if isinstance(rule, Not):
            return among - self._opposite().matching(rule.query, among)
        if isinstance(rule, All):
            for part in rule.queries:
                among = self.matching(part, among)
            return among
        return frozenset().union(*(self.matching(part, among) for part in rule.queries))

    def _passing(self, test: Test, among: Nodes) -> Nodes:
        if not is_of_facts(test):
            return frozenset(name for name in among if passes_by_certificate(test, name, self.extensions[name]))
        if isinstance(self.by_fact, Assumption):
            return among if self.by_fact is Assumption.PASSES else frozenset()
        return among & self.by_fact(test)

    def _opposite(self) -> "Census":
        """Under a `not`, the answer that least favours a node is the other one."""
        if isinstance(self.by_fact, Assumption):
            return Census(self.extensions, Assumption(not self.by_fact.value))
        return self


def members(hierarchy: Hierarchy, census: Census) -> dict[str, Nodes]:
    """The nodes of each group, in the hierarchy's order. Those of a child are its parent's too."""
    admitted = {"": frozenset(census.extensions)}
    held: dict[str, Nodes] = {}
    for name, group in hierarchy.groups.items():
        among = admitted[group.parent]
        matching = census.matching(parse_rule(group.rule), among) if group.rule else frozenset()
        held[name] = matching | (among & hierarchy.pinned[name])
        admitted[name] = held[name] if group.rule or group.pinned else among
    for name, group in reversed(hierarchy.groups.items()):
        if group.parent and held[name]:
            held[group.parent] |= held[name]
    return held


def groups_of_each(hierarchy: Hierarchy, census: Census) -> dict[str, tuple[str, ...]]:
    """The groups of each node, in the hierarchy's order."""
    found: dict[str, list[str]] = {node: [] for node in census.extensions}
    for name, nodes in members(hierarchy, census).items():
        for node in nodes:
            found[node].append(name)
    return {node: tuple(names) for node, names in found.items()}
