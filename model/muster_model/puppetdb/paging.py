"""`order by`, `limit` and `offset`, in bounded memory."""

from collections.abc import Callable, Iterable
from typing import Any, Final, NamedTuple

from muster_model.errors import Refused
from muster_model.puppetdb.errors import unsupported
from muster_model.puppetdb.fields import comparable
from muster_model.puppetdb.source import Row

MAX_ROWS: Final = 200_000
CLAUSES: Final = ("order_by", "limit", "offset")
Getter = Callable[[Row], Any]


class Page(NamedTuple):
    """The rows of an answer, and how many there are without `limit` and `offset`."""

    rows: list[Row]
    total: int


def paged(rows: Iterable[Row], clauses: list[Any], getter: Callable[[str], Getter]) -> Page:
    """`getter` gives the reader of a field that the rows may be ordered by."""
    window = {"offset": 0, "limit": MAX_ROWS}
    order: list[tuple[Getter, bool]] = []
    for clause in clauses:
        match clause:
            case ["offset" | "limit" as name, int(number)] if number >= 0:
                window[name] = number
            case ["order_by", list(keys)]:
                order = [_sort_key(key, getter) for key in keys]
            case _:
                raise unsupported(clause)
    end = window["offset"] + window["limit"]
    kept: list[Row] = []
    total = 0
    for row in rows:
        kept.append(row)
        total += 1
        if len(kept) > MAX_ROWS:
            if end > MAX_ROWS // 2:
                raise Refused(f"The query matches more than {MAX_ROWS:,} rows")
            kept = _ordered(kept, order)[:end]
    return Page(_ordered(kept, order)[window["offset"] : end], total)


def _sort_key(key: Any, getter: Callable[[str], Getter]) -> tuple[Getter, bool]:
    """A field's reader, and whether the order is descending."""
    match key:
        case str(field):
            return getter(field), False
        case [str(field), "asc" | "desc" as direction]:
            return getter(field), direction == "desc"
    raise unsupported(key)


def _ordered(rows: list[Row], order: list[tuple[Getter, bool]]) -> list[Row]:
    for get, descending in reversed(order):
        ranks = [_rank(get(row)) for row in rows]
        rows = [rows[index] for index in sorted(range(len(rows)), key=ranks.__getitem__, reverse=descending)]
    return rows


def _rank(value: Any) -> tuple[int, Any]:
    """Text comes first, then numbers, then arrays and hashes, and null last."""
    if isinstance(value, str):
        return 0, value
    if isinstance(value, int | float):
        return 1, value
    return (3 if value is None else 2), comparable(value)
