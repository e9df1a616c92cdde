"""Finds the nodes that a target names."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import chain, compress
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Text, cast, select

from muster_model.puppetdb.errors import BadQuery
from muster_model.puppetdb.paths import MISSING, MOST_STEPS, steps_of
from muster_model.puppetdb.queries import read_query
from muster_model.reference import Reference
from muster_model.states import NodeStatus
from muster_model.targets.matching import matcher, value_matcher
from muster_model.targets.syntax import PQL, All, Name, Not, Query, Test
from muster_orchestrator.inventory.convergence import STATES, UNCONVERGED, node_states
from muster_orchestrator.inventory.groups import nodes_by_group
from muster_orchestrator.inventory.nodes import active, is_frozen, shown_status
from muster_orchestrator.puppetdb.answers import Planner
from muster_orchestrator.puppetdb.entities.catalogs import resources
from muster_orchestrator.puppetdb.entities.entity import Scope
from muster_orchestrator.puppetdb.entities.facts import FactFields, trusted_field
from muster_orchestrator.puppetdb.entities.nodes import of_nodes
from muster_orchestrator.puppetdb.relations import Field, Relation, View, keys_of, values_of
from muster_orchestrator.puppetdb.values import Kind
from muster_orchestrator.query.hints import did_you_mean, field_meant, find_hints
from muster_orchestrator.query.parser import UnknownField, parse_query
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.tables import nodes
from muster_proto.errors import NotFound

_NO_KEY: Final = ColumnCipher(b"")
"""A target's own tests open nothing that is sealed."""


def select_nodes(
    connection: Connection, target: str, stale_before: float, cipher: ColumnCipher | None = None
) -> list[str]:
    """The sorted names of the active nodes that match. It may be empty. Without `cipher`, PQL is refused."""
    try:
        query = parse_query(target)
    except UnknownField as unknown:
        raise UnknownField(unknown.word, unknown.position, field_meant(connection, unknown.word)) from None
    return sorted(_Selection(connection, cipher, stale_before).names(query))


def require_nodes(
    connection: Connection, target: str, stale_before: float, cipher: ColumnCipher | None = None
) -> list[str]:
    names = select_nodes(connection, target, stale_before, cipher)
    if not names:
        hints = find_hints(connection, parse_query(target))
        raise NotFound(". ".join([f"No node matches {target[:200]!r}", *hints[:1]]))
    return names


class _Selection:
    """Evaluates a target's tree as sets of names. The query engine finds the nodes that pass each test."""

    def __init__(self, connection: Connection, cipher: ColumnCipher | None, stale_before: float) -> None:
        self._connection = connection
        self._cipher = cipher
        self._stale_before = stale_before
        self._scope = Scope(View(connection, cipher or _NO_KEY, stored=True), any_state=True)
        self._everyone: set[str] = set(connection.scalars(select(nodes.c.name).where(active)).all())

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

    def _answered(self, query: Test) -> set[str]:
        """It sees what `muster query` would."""
        if self._cipher is None:
            raise BadQuery("PQL can't be a target here", query.position)
        plan = Planner(View(self._connection, self._cipher)).plan(read_query(query.value))
        if "certname" not in (column.name for column in plan.columns):
            raise BadQuery("as a target, a query must give `certname`", query.position)
        return set(plan.distinct("certname"))

    def _passing(self, test: Test) -> set[str]:
        if test.field == "name":
            return set(filter(matcher(test, any_case=True), self._everyone))
        if test.field.startswith("facts."):
            relation = of_nodes(self._scope, nodes, {})
            fact = FactFields(relation)(steps_of(test.field.removeprefix("facts."))[:MOST_STEPS])
            return _nodes_passing(relation, fact, value_matcher(test))
        if test.field == "group":
            return nodes_by_group(self._connection, test)
        if test.field == PQL:
            return self._answered(test)
        if test.field.startswith("trusted."):
            key = test.field.removeprefix("trusted.").removeprefix("extensions.")
            return self._by_field(test, trusted_field(["extensions", key]))
        if test.field in ("class", "resource"):
            return self._by_resource(test)
        is_shown_state = test.field == "status" and test.operator == "=" and test.value not in list(NodeStatus)
        if test.field == "state" or is_shown_state:
            return self._by_state(test)
        if test.field in ("frozen", "partial"):
            flag = is_frozen if test.field == "frozen" else nodes.c.partial
            return _names_in(of_nodes(self._scope, nodes, {}, flag if test.value == "true" else ~flag))
        if test.field == "environment":
            return self._by_column(test, nodes.c.environment) | self._by_column(test, nodes.c.branch)
        return self._by_column(
            test, shown_status(self._stale_before) if test.field == "status" else nodes.c[test.field]
        )

    def _by_column(self, test: Test, column: ColumnElement[Any]) -> set[str]:
        return self._by_field(test, Field.column(Kind.TEXT, cast(column, Text)))

    def _by_field(self, test: Test, field: Field) -> set[str]:
        passes = matcher(test)
        return _nodes_passing(
            of_nodes(self._scope, nodes, {}), field, lambda value: value is not MISSING and passes(str(value))
        )

    def _by_state(self, test: Test) -> set[str]:
        states = node_states(self._connection, self._stale_before)
        if test.value in ("converged", UNCONVERGED):
            return {name for name, state in states.items() if STATES[state].converged == (test.value != UNCONVERGED)}
        passes = cache(matcher(test))
        return {name for name, state in states.items() if passes(state)}

    def _by_resource(self, test: Test) -> set[str]:
        def having(**choices: str) -> Relation:
            return resources(replace(self._scope, choices={name: [value] for name, value in choices.items()})).relation

        if test.operator == "=":
            kind, title = Reference.typed(f"Class[{test.value}]" if test.field == "class" else test.value)
            return _names_in(having(type=kind, title=title))
        relation = having(type="Class") if test.field == "class" else having()
        fields, passes = (
            [relation.fields["type"], relation.fields["title"]],
            matcher(test, any_case=test.field == "class"),
        )
        if test.field == "class":
            return _sifted(relation, fields[1:], passes)
        return _sifted(relation, fields, lambda kind, title: passes(str(Reference(kind, title))))


def _nodes_passing(relation: Relation, field: Field, passes: Callable[[Any], bool]) -> set[str]:
    """For a relation with one row for each node, which is then read only once."""
    by_key = defaultdict(list)
    for row in relation.view.connection.execute(relation.select(*keys_of([field]), nodes.c.name)).all():
        by_key[row[:-1]].append(row[-1])
    (values,) = values_of([field], list(by_key))
    return set(chain.from_iterable(compress(by_key.values(), map(passes, values))))


def _sifted(relation: Relation, fields: Sequence[Field], passes: Callable[..., bool]) -> set[str]:
    relation.where.append(relation.sift(fields, passes))
    return _names_in(relation)


def _names_in(relation: Relation) -> set[str]:
    return set(relation.view.connection.scalars(relation.select(nodes.c.name).distinct()).all())
