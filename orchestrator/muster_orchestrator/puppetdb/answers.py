"""Answers `puppetdb_query`, given PQL or the JSON text of an AST query."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Final

import orjson
from sqlalchemy import Connection

from muster_orchestrator.puppetdb.conditions import comparable, compile_condition, getter, unsupported
from muster_orchestrator.puppetdb.entities import ENTITIES
from muster_orchestrator.puppetdb.pql import MAX_DEPTH, parse_pql
from muster_orchestrator.puppetdb.source import Source
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Record
from muster_proto.errors import Refused

MAX_LENGTH: Final = 100_000
MAX_ROWS: Final = 200_000
MAX_WHOLE_ROWS: Final = 5000
_COUNT: Final = ["function", "count"]
_PAGING: Final = ("order_by", "limit", "offset")


def answer_query(connection: Connection, cipher: ColumnCipher, text: str) -> list[Record]:
    return answer(Source(connection, cipher), read_query(text))


def read_query(text: str) -> list[Any]:
    if len(text) > MAX_LENGTH or "\0" in text or "\\u0000" in text:
        raise Refused(f"A query may have at most {MAX_LENGTH:,} characters, and no NUL")
    try:
        query = orjson.loads(text) if text.lstrip().startswith("[") else parse_pql(text)
    except orjson.JSONDecodeError as error:
        raise Refused(f"Bad query at position {error.pos + 1}: it is not JSON") from None
    _check_depth(query, 4 * MAX_DEPTH)
    return list(query)


def _check_depth(part: Any, room: int) -> None:
    if isinstance(part, list | dict):
        if room == 0:
            raise Refused("The query nests too deep")
        for entry in part.values() if isinstance(part, dict) else part:
            _check_depth(entry, room - 1)


def answer(source: Source, query: Any) -> list[Record]:
    return answer_with_total(source, query)[0]


def answer_with_total(source: Source, query: Any) -> tuple[list[Record], int]:
    """The rows, and how many there are without `limit` and `offset`."""
    match query:
        case ["from", str(entity), *clauses] if all(isinstance(clause, list) and clause for clause in clauses):
            if entity not in ENTITIES:
                raise Refused(f"muster answers queries of {', '.join(ENTITIES)}, and not of {entity[:100]!r}")
        case _:
            raise unsupported(query)
    body = [clause for clause in clauses if clause[0] not in _PAGING]
    columns, groups = None, None
    if len(body) == 1 and body[0][0] == "extract" and len(body[0]) > 1:
        _, named, *body = body[0]
        columns = named if isinstance(named, list) else [named]
        if body and isinstance(body[-1], list) and body[-1][:1] == ["group_by"]:
            groups = body.pop()[1:]
    if len(body) > 1:
        raise unsupported(body[1])
    condition, paging = body[0] if body else None, [clause for clause in clauses if clause[0] in _PAGING]
    rows, count = _rows(source, entity, condition), ENTITIES[entity].count
    if columns is None:
        page, total = _paged(entity, rows, paging)
        whole = ENTITIES[entity].whole
        if whole and len(page) > MAX_WHOLE_ROWS:
            raise Refused(f"The query matches more than {MAX_WHOLE_ROWS:,} {entity}: give a limit, or extract fields")
        return [whole(source, row) if whole else row for row in page], total
    if count and columns == [_COUNT] and groups is None and not paging and _only_names_owners(condition):
        return [{"count": count(source, _known(condition))}], 1
    if groups is not None or not all(isinstance(column, str) for column in columns):
        return _paged(entity, _grouped(entity, rows, columns, groups or []), paging, columns)
    getters = {column: getter(entity, column) for column in columns}
    page, total = _paged(entity, rows, paging)
    return [{column: get(row) for column, get in getters.items()} for row in page], total


def _rows(source: Source, entity: str, condition: Any) -> Iterator[Record]:
    passes = None if condition is None else compile_condition(entity, condition, partial(answer, source))
    return filter(passes, ENTITIES[entity].rows(source, _known(condition)))


def _required(condition: Any) -> list[Any]:
    """The parts of a condition that every row must meet."""
    if condition is None:
        return []
    return [each for part in condition[1:] for each in _required(part)] if condition[0] == "and" else [condition]


def _known(condition: Any) -> Record:
    return {
        part[1] if part[0] == "=" else f"{part[1]} {part[0]}": part[2]
        for part in _required(condition)
        if part[0] in ("=", "<", "<=", ">", ">=") and isinstance(part[1], str)
    }


def _only_names_owners(condition: Any) -> bool:
    known = _known(condition)
    return len(known) == len(_required(condition)) and known.keys() <= {"certname", "environment"}


def _grouped(entity: str, rows: Iterable[Record], columns: list[Any], groups: list[Any]) -> list[Record]:
    for column in columns:
        if column != _COUNT and not (isinstance(column, str) and column in groups):
            raise unsupported(column)
    getters = {str(field): getter(entity, field) for field in groups}
    counted: dict[bytes, Record] = {} if groups else {comparable({}): {"count": 0}}
    for row in rows:
        values = {field: get(row) for field, get in getters.items()}
        counted.setdefault(comparable(values), {**values, "count": 0})["count"] += 1
    names = [column if isinstance(column, str) else "count" for column in columns]
    return [{name: group[name] for name in names} for group in counted.values()]


def _paged(
    entity: str, rows: Iterable[Record], paging: list[Any], grouped: list[Any] | None = None
) -> tuple[list[Record], int]:
    window, order = {"offset": 0, "limit": MAX_ROWS}, []
    for clause in paging:
        match clause:
            case ["offset" | "limit" as name, int(number)] if number >= 0:
                window[name] = number
            case ["order_by", list(keys)]:
                order = [[key, "asc"] if isinstance(key, str) else key for key in reversed(keys)]
            case _:
                raise unsupported(clause)
    end, total = window["offset"] + window["limit"], 0
    kept: list[Record] = []

    def trim() -> None:
        for key in order:
            _sort(entity, kept, key, grouped)
        del kept[end:]

    for row in rows:
        kept.append(row)
        total += 1
        if len(kept) > MAX_ROWS:
            if end > MAX_ROWS // 2:
                raise Refused(f"The query matches more than {MAX_ROWS:,} rows")
            trim()
    trim()
    return kept[window["offset"] :], total


def _sort(entity: str, rows: list[Record], key: Any, grouped: list[Any] | None) -> None:
    match key:
        case [str(field), "asc" | "desc" as direction] if grouped is None or field in grouped:
            get = getter(entity, field)
        case _:
            raise unsupported(key)

    def rank(row: Record) -> tuple[int, Any]:
        value = get(row) if grouped is None else row[field]
        if isinstance(value, str | int | float):
            return (0 if isinstance(value, str) else 1), value
        return (3 if value is None else 2), comparable(value)

    rows.sort(key=rank, reverse=direction == "desc")
