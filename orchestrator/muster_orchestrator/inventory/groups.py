"""Which nodes are in which node groups, by their last facts. Workers decide the same for each request's own facts."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Final

from msgspec.structs import replace
from sqlalchemy import Connection, select

from muster_model.groups.classification import Classification, Conflicting, classify, fixed_environment
from muster_model.groups.hierarchy import Hierarchy
from muster_model.groups.membership import Assumption, Census, Nodes, groups_of_each, members
from muster_model.puppetdb.errors import BadQuery
from muster_model.targets.matching import matcher
from muster_model.targets.syntax import Test
from muster_orchestrator.inventory.branch_pins import pinned_environments
from muster_orchestrator.inventory.facts import nodes_by_fact
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.groups import live_outline, live_version, read_groups
from muster_orchestrator.store.tables import nodes
from muster_proto.errors import NotFound

_EXTENSIONS: Final = select(nodes.c.name, nodes.c.extensions).where(active)


@dataclass(frozen=True)
class GroupMembers:
    """The nodes of one live group."""

    nodes: Nodes
    certain: Nodes
    """Those that are in it by their names, certificates and pins alone. A right that is given by group is for these."""
    rests_on_facts: bool
    """Whether some node could come in or go out by what it says of itself."""


class Certainties:
    """Where nodes are by their names, certificates and pins alone. Nothing that a node says can change that."""

    def __init__(self, connection: Connection, cipher: ColumnCipher) -> None:
        groups = read_groups(connection, cipher, live_version(connection)).groups
        # A conflict over some parameter leaves a node where it is.
        self._hierarchy = Hierarchy({name: replace(each, classes={}, variables={}) for name, each in groups.items()})
        self._extensions = _census(connection).extensions
        self._pins = pinned_environments(connection)
        self.everyone = frozenset(self._extensions)

    def in_groups(self, names: Iterable[str]) -> Nodes:
        held = members(self._hierarchy, Census(self._extensions, Assumption.FAILS))
        return frozenset().union(*(held.get(name, ()) for name in names))

    def in_environments(self, is_wanted: Callable[[str], bool]) -> Nodes:
        wanted = cache(is_wanted)
        given = self._given_by_groups | self._pins
        return frozenset(node for node, environment in given.items() if environment and wanted(environment))

    def without_pins(self) -> "Certainties":
        unpinned = copy(self)
        unpinned._pins = {}
        return unpinned

    @cached_property
    def _given_by_groups(self) -> dict[str, str]:
        least, most = (groups_of_each(self._hierarchy, Census(self._extensions, each)) for each in Assumption)
        fixed = cache(partial(fixed_environment, self._hierarchy))
        return {node: fixed(least[node], most[node]) for node in least}


def group_members(connection: Connection, name: str) -> GroupMembers:
    """Raises `NotFound` if there is no such group."""
    hierarchy, census = live_outline(connection), _census(connection)
    hierarchy.require(name, NotFound)
    certain = members(hierarchy, Census(census.extensions, Assumption.FAILS))[name]
    possible = members(hierarchy, Census(census.extensions, Assumption.PASSES))[name]
    return GroupMembers(members(hierarchy, census)[name], certain, rests_on_facts=possible != certain)


def possible_members(connection: Connection, hierarchy: Hierarchy) -> dict[str, Nodes]:
    """For each group, the nodes that some facts could put in it."""
    return members(hierarchy, Census(_census(connection).extensions, Assumption.PASSES))


def nodes_of_each_group(connection: Connection) -> dict[str, Nodes]:
    return members(live_outline(connection), _census(connection))


def groups_of_each_node(connection: Connection) -> dict[str, tuple[str, ...]]:
    hierarchy = live_outline(connection)
    return groups_of_each(hierarchy, _census(connection)) if hierarchy.groups else {}


def nodes_by_group(connection: Connection, test: Test) -> set[str]:
    """For a target. A slip in a group's name is refused, or a `not` before it would reach every node."""
    hierarchy = live_outline(connection)
    if test.operator == "=":
        hierarchy.require(test.value, lambda problem: BadQuery(problem, test.position))
    passes = matcher(test)
    return {node for name, held in members(hierarchy, _census(connection)).items() if passes(name) for node in held}


def expected_classifications(connection: Connection, hierarchy: Hierarchy) -> dict[str, Classification | Conflicting]:
    """What a worker with no classifier would give each node that is in one of these groups, or pinned to a branch."""
    pins = pinned_environments(connection)
    grouped = groups_of_each(hierarchy, _census(connection)) if hierarchy.groups else {}

    @cache
    def merged(groups: tuple[str, ...], pin: str) -> Classification | Conflicting:
        try:
            return classify(hierarchy, groups, Classification(), pin)
        except Conflicting as conflict:
            return conflict

    return {node: merged(grouped.get(node, ()), pins.get(node, "")) for node in grouped.keys() | pins.keys()}


def _census(connection: Connection) -> Census:
    extensions = {row.name: row.extensions for row in connection.execute(_EXTENSIONS)}
    return Census(extensions, cache(partial(nodes_by_fact, connection)))
