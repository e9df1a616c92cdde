"""Narrows an entity by the conditions of an AST query. What it does not know, it refuses.

A negation is handed down to the tests, so each compiled condition is true exactly for the rows that are wanted. The
parts of an `and` that SQL can decide alone go first, and leave Python fewer values to look at.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

from sqlalchemy import ColumnElement, Select, and_, or_, true, tuple_

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.paths import MISSING, Pattern, parse_field, parse_pattern_field, spell_field
from muster_orchestrator.puppetdb.entities import ENTITIES, join_fields
from muster_orchestrator.puppetdb.entities.entity import Entity, Scope
from muster_orchestrator.puppetdb.entities.nodes import node_state
from muster_orchestrator.puppetdb.relations import Condition, Field, Relation, Row, View
from muster_orchestrator.puppetdb.values import (
    ORDERINGS,
    Kind,
    Test,
    among_test,
    check_literal,
    comparison_test,
    moment_of,
    null_test,
    pattern_test,
    rank,
)

MOST_PARTS: Final = 500_000
MOST_TESTS: Final = 5000
MOST_LEVELS: Final = 16
"""Of `and` and `or` within each other."""
_INLINE_SUBQUERIES: Final = 2
_SIGNS: Final = ("=", "~", "~>", *ORDERINGS)
_CHAIN: Final = 50
"""SQLite takes expressions only so deep, and a long `or` is one of them unless it is bracketed."""


@dataclass(frozen=True)
class Subquery:
    """The query after an `in`."""

    fields: Sequence[Field]
    statement: Select[Any] | None
    """Its distinct keys, unless it groups or pages."""
    rows: Callable[[], Sequence[Sequence[Any]]]


def conjuncts(condition: Any) -> list[Any]:
    """The parts of a condition that every row must meet."""
    match condition:
        case None:
            return []
        case ["and", *parts] if parts and None not in parts:
            return [each for part in parts for each in conjuncts(part)]
    return [condition]


def _choices(required: Sequence[Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for part in required:
        match part:
            case ["=", str(name), value]:
                found[name] = [value]
            case ["in", str(name), ["array", list(values)]]:
                found.setdefault(name, values)
    return found


def _names_state(condition: Any) -> bool:
    match condition:
        case ["=", "node_state" | ["node", "active"], _]:
            return True
        case [*parts]:
            return any(map(_names_state, parts))
    return False


def _fields_named(condition: Any) -> Iterator[Any]:
    """None stands for one that it can't tell."""
    match condition:
        case ["and" | "or" | "not", *parts]:
            for part in parts:
                yield from _fields_named(part)
        case ["=", "node_state" | ["node", "active"], _]:
            yield "certname"
        case ["subquery", str(other), *_]:
            yield None if other.startswith("fact") else "certname"
        case [_, str(name), _]:
            yield name
        case _:
            yield None


def _effort(relation: Relation, condition: Any) -> int:
    """0 for a test that SQL makes alone, and 2 where sealed data may have to be opened."""
    fields = [relation.fields.get(str(name).partition(".")[0]) for name in _fields_named(condition)]
    if not all(each and each.load is None for each in fields):
        return 2
    match condition:
        case ["=" | "null?" | "<" | "<=" | ">" | ">=" | "in" | "subquery", *_]:
            return 0
    return 1


def _joined(join: Callable[..., Condition], parts: list[Condition]) -> Condition:
    while len(parts) > _CHAIN:
        parts = [join(*parts[start : start + _CHAIN]).is_(true()) for start in range(0, len(parts), _CHAIN)]
    return join(*parts)


class Narrowing:
    """Builds the relation of each entity that a query or its subqueries name."""

    def __init__(self, view: View, subquery: Callable[[list[Any]], Subquery]) -> None:
        self._view = view
        self._subquery = subquery
        self._any_state = False
        self._tests = 0
        self._nesting = 0

    def relation(self, name: str, condition: Any) -> Relation:
        entity = ENTITIES.get(name)
        if entity is None:
            raise Refused(f"muster answers queries of {', '.join(ENTITIES)}, and not of {name[:100]!r}")
        required = conjuncts(condition)
        # As in PuppetDB, a query that names the state of nodes sees inactive ones, and so do its subqueries.
        self._any_state = self._any_state or _names_state(condition)
        built = entity(Scope(self._view, _choices(required), self._any_state))
        built.relation.name = name
        if built.expand is None:
            return self._narrowed(built.relation, required)
        of_carrier = [each for each in required if set(_fields_named(each)) <= built.relation.fields.keys()]
        rest = [each for each in required if each not in of_carrier]
        self._narrowed(built.relation, of_carrier)
        relation = self._expanded(built, rest)
        relation.name = name
        return self._narrowed(relation, rest)

    def _narrowed(self, relation: Relation, required: Sequence[Any]) -> Relation:
        for condition in sorted(required, key=lambda each: _effort(relation, each)):
            relation.where.append(self._compile(relation, condition, negated=False))
            if len(relation.where) > _CHAIN:
                relation.where[:] = [and_(*relation.where).is_(true())]
        return relation

    def _expanded(self, entity: Entity, required: Sequence[Any]) -> Relation:
        """The parts of the rows that are left. The plain tests are also made here, to keep few of them in memory."""
        assert entity.expand is not None
        fields = entity.part_fields()
        tests = []
        for condition in required:
            match condition:
                case [str(sign), str(name), wanted] if sign in _SIGNS and name in fields and wanted is not None:
                    tests.append((name, fields[name], comparison_test(name, fields[name].kind, sign, wanted)))
        rows: list[Row] = []
        for row in entity.expand():
            if all(test(field.value(row[name])) for name, field, test in tests):
                rows.append(row)
                if len(rows) > MOST_PARTS:
                    raise Refused(f"The query looks at more than {MOST_PARTS:,} rows. Narrow it.")
        return Relation.of_rows(self._view, rows, fields)

    def _compile(self, relation: Relation, condition: Any, *, negated: bool, level: int = 0) -> Condition:
        self._tests += 1
        if self._tests > MOST_TESTS or level > MOST_LEVELS:
            raise Refused(f"A query may have at most {MOST_TESTS:,} conditions, in {MOST_LEVELS} levels of brackets")
        match self._plain_form(relation, condition):
            case ["and" | "or" as joint, *parts] if parts:
                compiled = [self._compile(relation, part, negated=negated, level=level + 1) for part in parts]
                return _joined(and_ if (joint == "and") != negated else or_, compiled)
            case ["not", part]:
                return self._compile(relation, part, negated=not negated, level=level)
            case ["=", "node_state", state]:
                return self._in_subquery(relation, ["certname"], self._in_state(state), negated=negated)
            case ["null?", name, bool(wanted)]:
                field = relation.resolve(name)
                if field.is_column:
                    return field.key[0].is_(None) if wanted != negated else field.key[0].is_not(None)
                return _sifted(relation, field, null_test(field.kind, wanted), negated=negated)
            case ["in", name, ["array", list(choices)]]:
                return self._among(relation, name, choices, negated=negated)
            case ["in", names, ["from", *_] as query]:
                listed = names if isinstance(names, list) else [names]
                return self._in_subquery(relation, listed, self._nested(query), negated=negated)
            case [str(sign), str(name), wanted] if sign in _SIGNS:
                return _compared(relation, sign, name, wanted, negated=negated)
        raise unsupported(condition)

    @staticmethod
    def _plain_form(relation: Relation, condition: Any) -> Any:
        """The same condition without the AST's shorthands."""
        match condition:
            case ["=", ["node", "active"], bool(active)]:
                return ["=", "node_state", "active" if active else "inactive"]
            case [str(sign), ["fact", str(name)], value]:
                of_fact = ["and", ["=", "name", name], [sign, "value", value]]
                return ["in", "certname", ["from", "facts", ["extract", "certname", of_fact]]]
            case [str(sign), ["parameter", str(name)], value]:
                field = spell_field(["parameters", name])
                test = ["in", field, ["array", [value]]] if sign == "=" else [sign, field, value]
                # Unlike a dotted field's, this test is plainly false for a resource that lacks the parameter.
                return ["and", ["not", ["=", field, MISSING]], test]
            case ["subquery", str(other), *inside]:
                ours, theirs = join_fields(relation.name, other)
                return ["in", ours, ["from", other, ["extract", theirs, *inside]]]
            case ["in", names, ["extract", fields, [str(selector), *inside]]] if selector.startswith("select_"):
                return ["in", names, ["from", selector.removeprefix("select_"), ["extract", fields, *inside]]]
            case ["in", [str(name)], ["array", choices]]:
                return ["in", name, ["array", choices]]
            case ["~>", "path", list(steps)] if relation.name == "fact_paths":
                # Only here must each pattern match the whole of its step.
                return ["~>", "path", [f"^(?:{step})$" if isinstance(step, str) else step for step in steps]]
            case ["=", name, None]:
                return ["null?", name, True]
        return condition

    @staticmethod
    def _among(relation: Relation, name: Any, choices: list[Any], *, negated: bool) -> Condition:
        field = relation.resolve(name)
        for choice in choices:
            check_literal(name, field.kind, choice)
        keys = _encoded(field, choices)
        if keys is None:
            return _sifted(relation, field, among_test(field.kind, choices), negated=negated)
        found = relation.among(field.key, keys)
        return ~found & field.key[0].is_not(None) if negated else found

    def _in_state(self, state: Any) -> Subquery:
        names = node_state(state)
        field = Field.column(Kind.TEXT, names.selected_columns[0])
        return Subquery([field], names, lambda: self._view.connection.execute(names).all())

    def _nested(self, query: list[Any]) -> Subquery:
        """One that lies deep is answered on its own, since SQLite parses only so many brackets."""
        self._nesting += 1
        inner = self._subquery(query)
        self._nesting -= 1
        return inner if self._nesting < _INLINE_SUBQUERIES else replace(inner, statement=None)

    def _in_subquery(self, relation: Relation, names: list[Any], inner: Subquery, *, negated: bool) -> Condition:
        fields = list(map(relation.resolve, names))
        if not fields or len(fields) != len(inner.fields):
            raise Refused("The query after `in` must give as many fields as stand before it")
        if inner.statement is not None and all(map(_are_keyed_alike, fields, inner.fields)):
            columns = [each.key[0] for each in fields]
            found = (columns[0] if len(columns) == 1 else tuple_(*columns)).in_(inner.statement)
            return ~found if negated else found
        rows = [row for row in inner.rows() if MISSING not in row]
        if len(fields) == 1:
            values = [value for (value,) in rows]
            if fields[0].kind is inner.fields[0].kind:
                return self._among(relation, names[0], values, negated=negated)
            return _sifted(relation, fields[0], among_test(fields[0].kind, values), negated=negated)
        ranks = {tuple(map(rank, row)) for row in rows}
        return relation.sift(fields, lambda *row: MISSING not in row and (tuple(map(rank, row)) in ranks) != negated)


def _are_keyed_alike(ours: Field, theirs: Field) -> bool:
    if ours.is_column and theirs.is_column:
        return ours.kind is theirs.kind and ours.kind is not Kind.TIME
    return ours.kind is Kind.TEXT and ours.encode is not None and ours.encode is theirs.encode


def _encoded(field: Field, values: Sequence[Any]) -> set[tuple[Any]] | None:
    keys = set() if field.encode is None else {(field.encode(value),) for value in values}
    return None if field.encode is None or (None,) in keys else keys


def _sifted(relation: Relation, field: Field, test: Test, *, negated: bool) -> Condition:
    return relation.sift([field], lambda value: test(value) == (not negated))


def _compared(relation: Relation, sign: str, name: str, wanted: Any, *, negated: bool) -> Condition:
    path = parse_pattern_field(name)
    if any(isinstance(step, Pattern) for step in path):
        return _matched(relation, path, comparison_test(name, Kind.JSON, sign, wanted), negated=negated)
    field = relation.resolve(name)
    test = comparison_test(name, field.kind, sign, wanted)
    has_index = any(step.isdigit() for step in parse_field(name))
    if field.kind is Kind.JSON and sign == "=" and has_index:
        # PuppetDB tests for containment, which is never null, unless the path may lead through an array.
        test = among_test(Kind.JSON, [wanted])
    if sign == "=" and (keys := _encoded(field, [wanted])):
        column, (key,) = field.key[0], keys.pop()
        if negated and field.kind is Kind.JSON and not has_index:
            return column.is_distinct_from(key)
        same: Condition = column == key
        return ~same if negated else same
    if field.is_column and field.kind is Kind.TIME and sign != "~":
        found = _timed(field.key[0], sign, moment_of(wanted).timestamp())
        return ~found if negated else found
    return _sifted(relation, field, test, negated=negated)


def _timed(column: ColumnElement[float], sign: str, seconds: float) -> Condition:
    """A time is shown to the millisecond, and compared as it is shown."""
    rounding = 5e-7
    start = math.ceil(round(seconds * 1000, 3)) / 1000 - rounding
    end = (math.floor(round(seconds * 1000, 3)) + 1) / 1000 - rounding
    bounds = {"<": column < start, "<=": column < end, ">": column >= end, ">=": column >= start}
    return bounds["<="] & bounds[">="] if sign == "=" else bounds[sign]


def _matched(relation: Relation, path: Sequence[str], test: Test, *, negated: bool) -> Condition:
    """For a field with `match()` in it, which passes where any of the values that it stands for does."""
    first = next(number for number, step in enumerate(path) if isinstance(step, Pattern))
    steps = [pattern_test(rf"\A(?:{step})\Z") if isinstance(step, Pattern) else step.__eq__ for step in path[first:]]

    def passes(root: Any) -> bool:
        found = [root]
        for matches in steps:
            found = [entry for value in found for key, entry in _entries(value) if matches(key)]
        return any(map(test, found))

    return _sifted(relation, relation.at(path[:first]), passes, negated=negated)


def _entries(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        return [(str(index), entry) for index, entry in enumerate(value)]
    return list(value.items()) if isinstance(value, dict) else []
