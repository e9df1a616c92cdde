"""What the builder of an entity is told of a query, and what it gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from sqlalchemy import ColumnElement

from muster_model.puppetdb.paths import MISSING
from muster_orchestrator.puppetdb.relations import Field, Relation, Row, View, keys_of, values_of
from muster_orchestrator.puppetdb.values import Kind

MOST_DOCUMENTS: Final = 5000
"""Whole catalogs or reports in one answer."""


@dataclass(frozen=True)
class Scope:
    """What an entity may use to look at less. The query's conditions are all tested afterwards."""

    view: View
    choices: Mapping[str, list[Any]] = field(default_factory=dict)
    """The values to which the query confines some fields."""
    any_state: bool = False
    """Whether inactive nodes count."""

    def texts(self, name: str) -> list[str] | None:
        values = self.choices.get(name)
        return values if values is not None and all(isinstance(each, str) for each in values) else None

    def text(self, name: str) -> str | None:
        values = self.texts(name) or []
        return values[0] if len(values) == 1 else None


@dataclass(frozen=True)
class Entity:
    """A relation. With `expand`, the entity's rows are parts of the relation's, such as the events of a report."""

    relation: Relation
    expand: Callable[[], Iterator[Row]] | None = None
    """It is called once the relation is narrowed."""
    parts: Mapping[str, Kind] = field(default_factory=dict)
    """The fields that a part adds."""
    unlisted: Sequence[str] = ()

    def part_fields(self) -> dict[str, Field]:
        added = {name: Field(kind, (), listed=name not in self.unlisted) for name, kind in self.parts.items()}
        return self.relation.fields | added


def carriers(
    relation: Relation, *columns: ColumnElement[Any], most: int | None = None
) -> list[tuple[Row, Sequence[Any]]]:
    """Each row of a relation that is to be expanded, with some more columns."""
    fields = list(map(relation.resolve, relation.fields))
    keys = keys_of(fields)
    rows = relation.view.connection.execute(
        relation.select(*keys, *columns).order_by(*relation.order).limit(most)
    ).all()
    return [
        (
            {name: None if value is MISSING else value for name, value in zip(relation.fields, values, strict=True)},
            row[len(keys) :],
        )
        for row, *values in zip(rows, *values_of(fields, rows), strict=True)
    ]


def expanded(href: str, data: list[Row]) -> Row:
    """A part of a row, which has a route of its own too."""
    return {"href": f"/pdb/query/v4/{href}", "data": data or None}


def absent(*names: str) -> dict[str, Field]:
    """Fields of PuppetDB's for which muster has no value."""
    return {name: Field.constant(Kind.TEXT, None) for name in names}
