"""Answers a query, given PQL or the JSON text of its AST form."""

from collections.abc import Iterator
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, Final

import orjson

from muster_model.catalog import leaves
from muster_model.errors import Refused
from muster_model.puppetdb.aggregates import column_name, grouped
from muster_model.puppetdb.conditions import compile_condition
from muster_model.puppetdb.entities import ENTITIES
from muster_model.puppetdb.errors import BadQuery, unsupported
from muster_model.puppetdb.fields import getter
from muster_model.puppetdb.paging import CLAUSES, Getter, Page, paged
from muster_model.puppetdb.pql import MAX_DEPTH, parse_pql
from muster_model.puppetdb.source import Known, Row, Source

MAX_LENGTH: Final = 100_000
MAX_WHOLE_ROWS: Final = 5000
ANY_TYPE: Final = "*"
_OF_CATALOGS: Final = ("resources", "catalogs", "edges")
_COUNT: Final = ["function", "count"]


def read_query(text: str) -> list[Any]:
    """The AST form."""
    if len(text) > MAX_LENGTH or "\0" in text or "\\u0000" in text:
        raise Refused(f"A query may have at most {MAX_LENGTH:,} characters, and no NUL")
    try:
        query = orjson.loads(text) if text.lstrip().startswith("[") else parse_pql(text)
    except orjson.JSONDecodeError as error:
        raise BadQuery("it is not JSON", error.pos + 1) from None
    _check_depth(query, 4 * MAX_DEPTH)
    return list(query)


@lru_cache(256)
def queried_types(text: str) -> frozenset[str]:
    """The types of resource whose change in a catalog may alter a query's answer. Where unsure, `ANY_TYPE`."""
    try:
        query = read_query(text)
        mentions = [word for word in leaves(query) if isinstance(word, str) and word.endswith(_OF_CATALOGS)]
        if not mentions:
            return frozenset()
        match query:
            case ["from", "resources", *clauses] if len(mentions) == 1:
                kind = _known(_parts([clause for clause in clauses if clause[0] not in CLAUSES])[1]).get("type")
                return frozenset([kind if isinstance(kind, str) else ANY_TYPE])
    except (Refused, LookupError, TypeError):
        pass
    return frozenset([ANY_TYPE])


def _check_depth(part: Any, room: int) -> None:
    if isinstance(part, list | dict):
        if room == 0:
            raise Refused("The query nests too deep")
        for entry in part.values() if isinstance(part, dict) else part:
            _check_depth(entry, room - 1)


def answer(source: Source, query: Any) -> list[Row]:
    return answer_page(source, query).rows


def answer_page(source: Source, query: Any) -> Page:
    match query:
        case ["from", str(entity), *clauses] if all(isinstance(clause, list) and clause for clause in clauses):
            if entity not in ENTITIES:
                raise Refused(f"muster answers queries of {', '.join(ENTITIES)}, and not of {entity[:100]!r}")
        case _:
            raise unsupported(query)
    paging = [clause for clause in clauses if clause[0] in CLAUSES]
    columns, condition, groups = _parts([clause for clause in clauses if clause[0] not in CLAUSES])
    if entity == "resources" and columns == [_COUNT] and not groups and not paging and _only_names_owners(condition):
        return Page([{"count": source.count_resources(_known(condition))}], 1)
    rows = _rows(source, entity, condition)
    if columns is None:
        return _completed(source, entity, paged(rows, paging, partial(getter, entity)))
    if groups or not all(isinstance(column, str) for column in columns):
        return paged(grouped(entity, rows, columns, groups), paging, partial(_column_getter, columns))
    getters = {column: getter(entity, column) for column in columns}
    page = paged(rows, paging, partial(getter, entity))
    return Page([{column: get(row) for column, get in getters.items()} for row in page.rows], page.total)


def _parts(body: list[Any]) -> tuple[list[Any] | None, Any, list[Any]]:
    """The columns that a query extracts, its condition, and the fields that it groups by."""
    columns, groups = None, []
    if len(body) == 1 and body[0][0] == "extract" and len(body[0]) > 1:
        _, named, *body = body[0]
        columns = named if isinstance(named, list) else [named]
        if body and isinstance(body[-1], list) and body[-1][:1] == ["group_by"]:
            groups = body.pop()[1:]
    if len(body) > 1:
        raise unsupported(body[1])
    return columns, body[0] if body else None, groups


def _rows(source: Source, entity: str, condition: Any) -> Iterator[Row]:
    passes = None if condition is None else compile_condition(entity, condition, partial(answer, source))
    return filter(passes, ENTITIES[entity].rows(source, _known(condition)))


def _completed(source: Source, entity: str, page: Page) -> Page:
    whole = ENTITIES[entity].whole
    if whole is None:
        return page
    if len(page.rows) > MAX_WHOLE_ROWS:
        raise Refused(f"The query matches more than {MAX_WHOLE_ROWS:,} {entity}: give a limit, or extract fields")
    return Page([whole(source, row) for row in page.rows], page.total)


def _column_getter(columns: list[Any], name: str) -> Getter:
    if name not in map(column_name, columns):
        raise Refused(f"Groups can be ordered only by what the query extracts, and not by {name[:100]!r}")
    return itemgetter(name)


def _required(condition: Any) -> list[Any]:
    """The parts of a condition that every row must meet."""
    match condition:
        case None:
            return []
        case ["and", *parts]:
            return [each for part in parts for each in _required(part)]
    return [condition]


def _known(condition: Any) -> Known:
    known = {}
    for part in _required(condition):
        match part:
            case ["=", str(field), value]:
                known[field] = value
            case ["<" | "<=" | ">" | ">=" as sign, str(field), value]:
                known[f"{field} {sign}"] = value
    return known


def _only_names_owners(condition: Any) -> bool:
    known = _known(condition)
    names_only = known.keys() <= {"certname", "environment"} and all(isinstance(each, str) for each in known.values())
    return names_only and len(known) == len(_required(condition))
