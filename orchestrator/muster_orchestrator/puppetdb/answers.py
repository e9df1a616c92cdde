"""Answers `puppetdb_query`, given PQL or the JSON text of an AST query."""

from functools import partial
from typing import Any, Final

import orjson
from sqlalchemy import Connection

from muster_orchestrator.errors import Refusal
from muster_orchestrator.puppetdb.conditions import comparable, compile_condition, getter, unsupported
from muster_orchestrator.puppetdb.entities import ENTITIES, Source
from muster_orchestrator.puppetdb.pql import MAX_DEPTH, parse_pql
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.vault import Vault

MAX_LENGTH: Final = 100_000
MAX_ROWS: Final = 200_000
_PAGING: Final = ("order_by", "limit", "offset")


def answer_query(connection: Connection, vault: Vault, text: str) -> list[Record]:
    if len(text) > MAX_LENGTH or "\0" in text or "\\u0000" in text:
        raise Refusal(f"A query may have at most {MAX_LENGTH:,} characters, and no NUL")
    try:
        query = orjson.loads(text) if text.lstrip().startswith("[") else parse_pql(text)
    except orjson.JSONDecodeError as error:
        raise Refusal(f"Bad query at position {error.pos + 1}: it is not JSON") from None
    _check_depth(query, 4 * MAX_DEPTH)
    return answer(Source(connection, vault), query)


def _check_depth(part: Any, room: int) -> None:
    if isinstance(part, list | dict):
        if room == 0:
            raise Refusal("The query nests too deep")
        for entry in part.values() if isinstance(part, dict) else part:
            _check_depth(entry, room - 1)


def answer(source: Source, query: Any) -> list[Record]:
    match query:
        case ["from", str(entity), *clauses] if all(isinstance(clause, list) and clause for clause in clauses):
            if entity not in ENTITIES:
                raise Refusal(f"muster answers queries of {', '.join(ENTITIES)}, and not of {entity[:100]!r}")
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
    rows = _rows(source, entity, body[0] if body else None)
    paging = [clause for clause in clauses if clause[0] in _PAGING]
    if columns is None:
        return _paged(entity, rows, paging)
    if groups is not None or not all(isinstance(column, str) for column in columns):
        return _paged(entity, _grouped(entity, rows, columns, groups or []), paging, columns)
    getters = {column: getter(entity, column) for column in columns}
    return [{column: get(row) for column, get in getters.items()} for row in _paged(entity, rows, paging)]


def _rows(source: Source, entity: str, condition: Any) -> list[Record]:
    passes = None if condition is None else compile_condition(entity, condition, partial(answer, source))
    parts = [] if condition is None else condition[1:] if condition[0] == "and" else [condition]
    known = {part[1]: part[2] for part in parts if part[0] == "=" and isinstance(part[1], str)}
    rows = []
    for row in filter(passes, ENTITIES[entity].rows(source, known)):
        rows.append(row)
        if len(rows) > MAX_ROWS:
            raise Refusal(f"The query matches more than {MAX_ROWS:,} rows")
    return rows


def _grouped(entity: str, rows: list[Record], columns: list[Any], groups: list[Any]) -> list[Record]:
    for column in columns:
        if column != ["function", "count"] and not (isinstance(column, str) and column in groups):
            raise unsupported(column)
    getters = {str(field): getter(entity, field) for field in groups}
    counted: dict[bytes, Record] = {} if groups else {comparable({}): {"count": 0}}
    for row in rows:
        values = {field: get(row) for field, get in getters.items()}
        counted.setdefault(comparable(values), {**values, "count": 0})["count"] += 1
    names = [column if isinstance(column, str) else "count" for column in columns]
    return [{name: group[name] for name in names} for group in counted.values()]


def _paged(entity: str, rows: list[Record], paging: list[Any], grouped: list[Any] | None = None) -> list[Record]:
    window = {"offset": 0, "limit": len(rows)}
    for clause in paging:
        match clause:
            case ["offset" | "limit" as name, int(number)] if number >= 0:
                window[name] = number
            case ["order_by", list(keys)]:
                for key in reversed(keys):
                    _sort(entity, rows, [key, "asc"] if isinstance(key, str) else key, grouped)
            case _:
                raise unsupported(clause)
    return rows[window["offset"] : window["offset"] + window["limit"]]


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
