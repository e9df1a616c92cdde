"""Answers a query, given PQL or its AST form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from operator import itemgetter
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, Text, func, literal, select

from muster_model.errors import Refused
from muster_model.puppetdb.paths import MISSING
from muster_model.puppetdb.queries import Query, read_query
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay
from muster_orchestrator.puppetdb.columns import Column, column_of
from muster_orchestrator.puppetdb.conditions import Narrowing, Subquery
from muster_orchestrator.puppetdb.relations import Field, Relation, Row, View, keys_of, values_of
from muster_orchestrator.puppetdb.values import rank
from muster_orchestrator.store.cipher import ColumnCipher

MAX_ROWS: Final = 200_000
MAX_COLUMNS: Final = 200
MAX_DISTINCT: Final = 1_000_000
"""The rows that one query may group or order outside SQL."""

Table = list[Sequence[Any]]


def answer_query(connection: Connection, cipher: ColumnCipher, text: str, overlay: Overlay = NO_OVERLAY) -> list[Row]:
    """For `puppetdb_query`."""
    return answer(View(connection, cipher, overlay, for_code=True), read_query(text))


def answer(view: View, ast: Any) -> list[Row]:
    return Planner(view).plan(ast).rows()


@dataclass(frozen=True)
class Plan:
    """A query whose conditions have narrowed its relation, and whose names are resolved."""

    query: Query
    relation: Relation
    columns: list[Column]
    groups: list[Column] | None
    """None for a query that neither groups nor aggregates."""

    def rows(self) -> list[Row]:
        names = [column.name for column in self.columns]
        table = [[None if each is MISSING else each for each in row] if MISSING in row else row for row in self.table()]
        return list(map(dict, map(zip, repeat(names), table)))

    def total(self) -> int:
        """The number of rows without `limit` and `offset`."""
        if self.groups is not None:
            return len(self._grouped(self.groups))
        return int(self._connection.execute(self.relation.select(func.count())).scalar_one())

    def table(self) -> Table:
        table = self._listed() if self.groups is None else self._page(self._grouped(self.groups))
        if len(table) > MAX_ROWS:
            raise Refused(f"The query matches more than {MAX_ROWS:,} rows")
        return table

    def distinct(self, name: str) -> list[Any]:
        """The values that one column has in the answer. The others are not made."""
        place = [column.name for column in self.columns].index(name)
        if self.groups is not None:
            return [row[place] for row in self.table()]
        return [value for (value,) in replace(self, columns=[self.columns[place]]).as_subquery().rows()]

    def as_subquery(self) -> Subquery:
        fields = [column.field for column in self.columns]
        if self.groups is not None or self.query.is_paged:
            return Subquery(
                [Field(each.kind, ()) if self.groups is not None else each for each in fields], None, self.table
            )
        statement = self.relation.select(*keys_of(fields) or [literal(1)])
        return Subquery(fields, statement, lambda: _decoded(fields, self._fetch(statement.distinct())))

    @property
    def _connection(self) -> Connection:
        return self.relation.view.connection

    def _fetch(self, statement: Any) -> Sequence[Sequence[Any]]:
        rows = self._connection.execute(statement.limit(MAX_DISTINCT + 1)).all()
        if len(rows) > MAX_DISTINCT:
            raise Refused(f"The query looks at more than {MAX_DISTINCT:,} rows. Narrow it.")
        return rows

    def _page(self, rows: Table) -> Table:
        return rows[self.query.offset :][: self.query.limit]

    def _listed(self) -> Table:
        fields = [column.field for column in self.columns]
        by_name = {column.name: column.field for column in self.columns}
        order = [by_name.get(name) or self.relation.resolve(name) for name, _ in self.query.order]
        usual = list(map(self._by_bytes, self.relation.order))
        if all(each.is_column for each in order):
            keys = [self._by_bytes(each.key[0]) for each in order]
            directed = [
                key.desc().nulls_first() if descending else key.asc().nulls_last()
                for key, (_, descending) in zip(keys, self.query.order, strict=True)
            ]
            statement = self.relation.select(*keys_of(fields), literal(1)).order_by(*directed, *usual)
            limit = MAX_ROWS + 1 if self.query.limit is None else min(self.query.limit, MAX_ROWS + 1)
            rows: Table = list(self._connection.execute(statement.offset(self.query.offset).limit(limit)).all())
        else:
            found = self._fetch(self.relation.select(*keys_of([*order, *fields]), literal(1)).order_by(*usual))
            width = sum(len(each.key) for each in order)
            ranked = [(*values, row[width:]) for row, values in zip(found, _decoded(order, found), strict=True)]
            rows = [row[-1] for row in self._page(self._sorted(ranked, range(len(order))))]
        return rows if len(rows) > MAX_ROWS else _decoded(fields, rows)

    def _by_bytes(self, column: ColumnElement[Any]) -> ColumnElement[Any]:
        """Text is ordered by its bytes in both databases."""
        is_text = isinstance(column.type, Text) and self._connection.dialect.name == "postgresql"
        return column.collate("C") if is_text else column

    def _sorted(self, rows: Sequence[Sequence[Any]], places: Sequence[int]) -> Table:
        """`places` has the place in a row of each field that the query orders by."""
        ordered = list(rows)
        for place, (_, descending) in reversed(list(zip(places, self.query.order, strict=True))):
            ranks = map(rank, map(itemgetter(place), ordered))
            ordered = [
                row for _, row in sorted(zip(ranks, ordered, strict=True), key=itemgetter(0), reverse=descending)
            ]
        return ordered

    def _grouped(self, groups: list[Column]) -> Table:
        """SQL counts the rows of each distinct key. Several keys may stand for one value, and those are merged here."""
        aggregates = [column for column in self.columns if column.aggregate]
        parts = [*groups, *aggregates]
        fields = [column.field for column in parts]
        keys = self.relation.select(*keys_of(fields), literal(1).label("one")).subquery()
        distinct = list(keys.c)[:-1]
        counted = self._fetch(select(*distinct, func.count()).select_from(keys).group_by(*distinct))
        merged: dict[Any, list[tuple[Sequence[Any], int]]] = {} if groups else {(): []}
        for values, row in zip(_decoded(fields, counted), counted, strict=True):
            merged.setdefault(tuple(map(rank, values[: len(groups)])), []).append((values, row[-1]))
        table = [
            [
                part.fold([(values[place], rows) for values, rows in members])
                if part.aggregate
                else members[0][0][place]
                for place, part in enumerate(parts)
            ]
            for _, members in sorted(merged.items(), key=itemgetter(0))
        ]
        places = {part.name: place for place, part in enumerate(parts)}
        if unknown := [name for name, _ in self.query.order if name not in places]:
            raise Refused(f"Groups can be ordered only by what they are made of, and not by {unknown[0][:100]!r}")
        ordered = self._sorted(table, [places[name] for name, _ in self.query.order])
        return [[row[places[column.name]] for column in self.columns] for row in ordered]


def _decoded(fields: Sequence[Field], rows: Sequence[Sequence[Any]]) -> Table:
    return list(zip(*values_of(fields, rows), strict=True))


class Planner:
    """Plans one query, and each of its subqueries."""

    def __init__(self, view: View) -> None:
        self._narrowing = Narrowing(view, self._subquery)

    def plan(self, ast: Any) -> Plan:
        query = Query.of(ast)
        relation = self._narrowing.relation(query.entity, query.condition)
        named = query.columns or [name for name, field in relation.fields.items() if field.listed]
        if len(named) + len(query.groups) + len(query.order) > MAX_COLUMNS:
            raise Refused(f"A query may extract, group and order by at most {MAX_COLUMNS} fields")
        columns = [column_of(relation, each) for each in named]
        functions = [each[1] for each in named if isinstance(each, list)]
        if twice := [name for name in functions if functions.count(name) > 1]:
            raise Refused(f"A query can't call {twice[0]} twice, since both results would have that name")
        if not query.groups and not any(column.aggregate for column in columns):
            return Plan(query, relation, columns, None)
        by_name = {column.name: column for column in columns}
        groups = [by_name.get(each) if isinstance(each, str) else None for each in query.groups]
        keys = [known or column_of(relation, each) for known, each in zip(groups, query.groups, strict=True)]
        if any(key.aggregate for key in keys):
            raise Refused("A query can't group by what it counts or sums")
        for column in columns:
            if not column.aggregate and column.name not in [key.name for key in keys]:
                raise Refused(f"The field {column.name[:100]!r} must be in `group by`, or else inside a function")
        return Plan(query, relation, columns, keys)

    def _subquery(self, ast: list[Any]) -> Subquery:
        if not Query.of(ast).columns:
            raise Refused("The query after `in` must name the fields that it gives")
        return self.plan(ast).as_subquery()
