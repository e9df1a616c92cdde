"""Finds the nodes that a target names."""

from functools import cache, reduce
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select

from muster_model.puppetdb.errors import BadQuery
from muster_model.reference import Reference
from muster_model.states import NodeStatus
from muster_model.targets.matching import matcher
from muster_model.targets.syntax import All, Name, Not, Query, Test
from muster_orchestrator.inventory.convergence import STATES, UNCONVERGED, node_states
from muster_orchestrator.inventory.facts import nodes_by_fact
from muster_orchestrator.inventory.groups import nodes_by_group
from muster_orchestrator.inventory.nodes import EVERY_NODE, active, shown_status
from muster_orchestrator.inventory.resources import node_resources, resource_id
from muster_orchestrator.query.hints import did_you_mean, field_meant, find_hints
from muster_orchestrator.query.parser import UnknownField, parse_query
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.tables import freezes, nodes, resource_names
from muster_proto.errors import NotFound


def select_nodes(connection: Connection, target: str, stale_before: float) -> list[str]:
    """The sorted names of the active nodes that match. It may be empty."""
    try:
        query = parse_query(target)
    except UnknownField as unknown:
        raise UnknownField(unknown.word, unknown.position, field_meant(connection, unknown.word)) from None
    return sorted(_Selection(connection, stale_before).names(query))


def require_nodes(connection: Connection, target: str, stale_before: float) -> list[str]:
    names = select_nodes(connection, target, stale_before)
    if not names:
        hints = find_hints(connection, parse_query(target))
        raise NotFound(". ".join([f"No node matches {target[:200]!r}", *hints[:1]]))
    return names


class _Selection:
    """Evaluates a query's tree as sets of names, with a statement for each test."""

    def __init__(self, connection: Connection, stale_before: float) -> None:
        self._connection = connection
        self._stale_before = stale_before
        self._everyone: set[str] = set(connection.scalars(select(nodes.c.name).where(active)))

    def names(self, query: Query) -> set[str]:
        if isinstance(query, Name):
            if query.name not in self._everyone:
                advice = did_you_mean(query.name, self._everyone)
                raise BadQuery(f"no node is named {query.name[:200]!r}{advice and '.'}{advice}", query.position)
            return {query.name}
        if isinstance(query, Test):
            return self._passing(query) & self._everyone
        if isinstance(query, Not):
            return self._everyone - self.names(query.query)
        parts = [self.names(part) for part in query.queries]
        return reduce(set.intersection, parts) if isinstance(query, All) else set().union(*parts)

    def _passing(self, test: Test) -> set[str]:
        if test.field == "name":
            return set(filter(matcher(test, any_case=True), self._everyone))
        if test.field.startswith("facts."):
            return set(nodes_by_fact(self._connection, test))
        if test.field == "group":
            return nodes_by_group(self._connection, test)
        if test.field.startswith("trusted."):
            key, passes = test.field.removeprefix("trusted.").removeprefix("extensions."), matcher(test)
            rows = self._connection.execute(select(nodes.c.name, nodes.c.extensions))
            return {name for name, extensions in rows if key in extensions and passes(str(extensions[key]))}
        if test.field in ("class", "resource"):
            holding = select(node_resources.c.node).distinct()
            parts = (holding.where(node_resources.c.resource.in_(ids)) for ids in chunks(self._resources(test)))
            return {name for part in parts for name in self._connection.scalars(part)}
        is_shown_state = test.field == "status" and test.operator == "=" and test.value not in list(NodeStatus)
        if test.field == "state" or is_shown_state:
            return self._by_state(test)
        if test.field == "frozen":
            frozen: set[str] = set(self._connection.scalars(select(freezes.c.node)))
            frozen = self._everyone if EVERY_NODE in frozen else frozen
            return frozen if test.value == "true" else self._everyone - frozen
        if test.field == "partial":
            return set(self._connection.scalars(select(nodes.c.name).where(nodes.c.partial == (test.value == "true"))))
        if test.field == "environment":
            return self._by_column(test, nodes.c.environment) | self._by_column(test, nodes.c.branch)
        column: ColumnElement[Any] = shown_status(self._stale_before) if test.field == "status" else nodes.c[test.field]
        return self._by_column(test, column)

    def _by_column(self, test: Test, column: ColumnElement[Any]) -> set[str]:
        text_passes = cache(matcher(test))
        values = self._connection.execute(select(nodes.c.name, column))
        return {name for name, value in values if value is not None and text_passes(str(value))}

    def _by_state(self, test: Test) -> set[str]:
        states = node_states(self._connection, self._stale_before)
        if test.value in ("converged", UNCONVERGED):
            return {name for name, state in states.items() if STATES[state].converged == (test.value != UNCONVERGED)}
        passes = cache(matcher(test))
        return {name for name, state in states.items() if passes(state)}

    def _resources(self, test: Test) -> list[int]:
        if test.operator == "=":
            reference = f"Class[{test.value}]" if test.field == "class" else test.value
            return [resource_id(*Reference.typed(reference))]
        named: Select[Any] = select(resource_names)
        if test.field == "class":
            passes = matcher(test, any_case=True)
            classes = self._connection.execute(named.where(resource_names.c.type == "Class"))
            return [row.id for row in classes if passes(row.title)]
        passes = matcher(test)
        return [row.id for row in self._connection.execute(named) if passes(str(Reference(row.type, row.title)))]
