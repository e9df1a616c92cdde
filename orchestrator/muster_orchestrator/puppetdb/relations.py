"""An entity as SQL sees it, and the way from its keys to the values that only Python can make."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from operator import itemgetter
from typing import Any, Final, Self

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Integer,
    Select,
    Text,
    false,
    select,
    true,
    tuple_,
    type_coerce,
)

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.paths import MISSING, dig, parse_field
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay
from muster_orchestrator.puppetdb.values import Kind, time_text
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import given_rows

MOST_LITERALS: Final = 100
"""Up to this many keys stand in a statement one by one, where the planner can see them."""
_COLUMN_TYPES: Final[dict[Kind, Any]] = {Kind.TEXT: Text, Kind.BOOLEAN: Boolean, Kind.TIME: Double}

Row = dict[str, Any]
"""One row of an answer, as PuppetDB's JSON has it."""
Key = tuple[Any, ...]
Loader = Callable[[Collection[Key]], Iterable[tuple[Key, Any]]]
Condition = ColumnElement[bool]


@dataclass(frozen=True)
class View:
    """The fleet as one query is to see it, in one transaction. It notes the topics that the query reads."""

    connection: Connection
    cipher: ColumnCipher
    overlay: Overlay = NO_OVERLAY
    stored: bool = False
    """It shows each node's last catalog and facts, even while they are held from other nodes."""
    for_code: bool = False
    """The answer goes into a catalog, so it must show no report of code that isn't live."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    """The refusal for each of `facts`, `catalogs`, `exports` and `reports` that this database can't tell of."""
    topics: set[str] = field(default_factory=set)

    def require(self, data: str) -> None:
        if data in self.lacking:
            raise Refused(self.lacking[data])


@dataclass(frozen=True, eq=False)
class Field:
    """One value of a relation's rows. It follows from the `key`, which is all that SQL knows of it."""

    kind: Kind
    key: tuple[ColumnElement[Any], ...]
    load: Loader | None = None
    """Gives what many keys stand for, such as their resources. Without it, that is the key's one column."""
    pick: Callable[[Any], Any] | None = None
    """Gives the value from that."""
    encode: Callable[[Any], Any] | None = None
    """Gives the one key that has a value, or None if it can't tell."""
    is_column: bool = False
    """SQL can compare and order it."""
    topic: str | None = None
    dictionary: Select[Any] | None = None
    """Rows among which the key has all its values, if they are fewer than the relation's."""
    listed: bool = True
    """It is in a row for which the query names no fields."""

    @classmethod
    def column(cls, kind: Kind, column: ColumnElement[Any], **options: Any) -> Self:
        column = type_coerce(column, _COLUMN_TYPES[kind])
        if kind is Kind.TIME:
            return cls(kind, (column,), pick=time_text, is_column=True, **options)
        return cls(kind, (column,), encode=lambda value: value, is_column=True, **options)

    @classmethod
    def constant(cls, kind: Kind, value: Any, **options: Any) -> Self:
        return cls(kind, (), lambda keys: ((key, value) for key in keys), **options)

    def derive(self, kind: Kind, function: Callable[[Any], Any]) -> "Field":
        """A field whose value is made from this one's."""
        return replace(self, kind=kind, pick=lambda source: function(self.value(source)), encode=None, is_column=False)

    def within(self, steps: Sequence[str]) -> "Field":
        return self.derive(Kind.JSON, lambda value: dig(value, steps, MISSING))

    def value(self, source: Any) -> Any:
        value = source if self.pick is None else self.pick(source)
        return MISSING if value is None and self.kind not in (Kind.JSON, Kind.VALUE) else value


def values_of(fields: Sequence[Field], rows: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Each field's values, given rows that start with the fields' keys. What fields share is loaded once."""
    loaded: dict[Loader, dict[Key, Any]] = {}
    columns, start = [], 0
    for each in fields:
        if each.load is None:
            sources = list(map(itemgetter(start), rows))
        else:
            keys = [tuple(row[start : start + len(each.key)]) for row in rows]
            if each.load not in loaded:
                loaded[each.load] = dict(each.load(set(keys)))
            sources = list(map(loaded[each.load].__getitem__, keys))
        columns.append(list(map(each.value, sources)))
        start += len(each.key)
    return columns


def keys_of(fields: Iterable[Field]) -> list[ColumnElement[Any]]:
    """Labelled, since a statement may have one column twice."""
    columns = (column for each in fields for column in each.key)
    return [column.label(f"key_{number}") for number, column in enumerate(columns)]


@dataclass
class Relation:
    """An entity's rows, as far as a query has narrowed them."""

    view: View
    source: FromClause
    fields: dict[str, Field]
    order: Sequence[ColumnElement[Any]]
    """The order of rows where a query asks for none, since a catalog must not change by chance."""
    where: list[Condition] = field(default_factory=list)
    dotted: dict[str, Callable[[Sequence[str]], Field]] = field(default_factory=dict)
    """For a field into which a path leads more cheaply than by loading it whole."""
    name: str = ""

    @classmethod
    def of_rows(cls, view: View, rows: Sequence[Row], fields: Mapping[str, Field]) -> Self:
        """For rows that no table has, of which SQL gets only the numbers. The fields lend their kinds."""
        numbers = given_rows(view.connection, [Integer()], [(number,) for number in range(len(rows))])

        def load(keys: Collection[Key]) -> Iterator[tuple[Key, Row]]:
            return ((key, rows[key[0]]) for key in keys)

        own = {
            name: Field(each.kind, (numbers.c[0],), load, itemgetter(name), listed=each.listed)
            for name, each in fields.items()
        }
        return cls(view, numbers, own, [numbers.c[0]])

    def resolve(self, name: Any) -> Field:
        """The field that a query names, such as `certname` or `facts.os.family`."""
        if not isinstance(name, str):
            raise unsupported(name)
        return self.at(parse_field(name))

    def at(self, path: Sequence[str]) -> Field:
        head, *steps = path
        found = self.fields.get(head)
        if found is None:
            raise Refused(f"{self.name} has no field {head[:100]!r}. It has: {', '.join(self.fields)}")
        if steps and head in self.dotted:
            found = self.dotted[head](steps)
        elif steps and found.kind is Kind.JSON:
            found = found.within(steps)
        elif steps:
            raise Refused(f"The field {head} of {self.name} has no parts for a dot to name")
        if found.topic:
            self.view.topics.add(found.topic)
        return found

    def select(self, *columns: ColumnElement[Any]) -> Select[Any]:
        return select(*columns).select_from(self.source).where(*self.where).correlate(None)

    def among(self, columns: Sequence[ColumnElement[Any]], keys: Collection[Key]) -> Condition:
        if not keys:
            return false()
        if len(columns) == 1 and len(keys) <= MOST_LITERALS:
            return columns[0].in_([key[0] for key in keys])
        listed = select(given_rows(self.view.connection, [column.type for column in columns], keys))
        # `IS TRUE` has PostgreSQL look each row up in a hash, whatever it guesses of the list's length.
        return (columns[0] if len(columns) == 1 else tuple_(*columns)).in_(listed).is_(true())

    def sift(self, fields: Sequence[Field], passes: Callable[..., bool]) -> Condition:
        """The condition that a row's values pass a test. It holds only within the relation's present conditions."""
        columns = [column for each in fields for column in each.key]
        if not columns:
            return true() if passes(*(values[0] for values in values_of(fields, [()]))) else false()
        rows_of = fields[0].dictionary if len({id(each.dictionary) for each in fields}) == 1 else None
        distinct = (self.select() if rows_of is None else rows_of).with_only_columns(*keys_of(fields)).distinct()
        keys: list[Key] = list(map(tuple, self.view.connection.execute(distinct).all()))
        if len(fields) == 1 and (load := fields[0].load):
            # What is loaded is let go at once, since it may be every resource of the fleet.
            passing = [key for key, source in load(keys) if passes(fields[0].value(source))]
        else:
            passing = list(compress(keys, map(passes, *values_of(fields, keys))))
        if len(passing) == len(keys):
            return true()
        condition = self.among(columns, [key for key in passing if None not in key])
        for key in (key for key in passing if None in key):
            condition |= _same(columns, key)
        return condition


def _same(columns: Sequence[ColumnElement[Any]], key: Key) -> Condition:
    condition: Condition = true()
    for column, value in zip(columns, key, strict=True):
        condition &= column == value
    return condition
