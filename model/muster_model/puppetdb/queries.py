"""Reads a query, given PQL or the JSON text of its AST form."""

from dataclasses import dataclass
from typing import Any, Final, Self

import orjson

from muster_model.errors import Refused
from muster_model.puppetdb.errors import BadQuery, unsupported
from muster_model.puppetdb.pql import MAX_DEPTH, parse_pql

MAX_LENGTH: Final = 100_000
PAGING: Final = ("order_by", "limit", "offset")
_MOST_OFFSET: Final = 2**53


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


def _check_depth(part: Any, room: int) -> None:
    if isinstance(part, list | dict):
        if room == 0:
            raise Refused("The query nests too deep")
        for entry in part.values() if isinstance(part, dict) else part:
            _check_depth(entry, room - 1)


@dataclass(frozen=True)
class Query:
    """The parts of an AST that starts with `from`. Its condition, columns and groups are still ASTs."""

    entity: str
    condition: Any
    columns: list[Any]
    """Empty for every field."""
    groups: list[Any]
    order: list[tuple[str, bool]]
    """Each field, and whether it descends."""
    limit: int | None
    offset: int

    @classmethod
    def of(cls, ast: Any) -> Self:
        match ast:
            case ["from", str(entity), *clauses] if all(isinstance(each, list) and each for each in clauses):
                pass
            case _:
                raise unsupported(ast)
        window: dict[str, int] = {}
        order, body = [], []
        for clause in clauses:
            match clause:
                case ["limit" | "offset" as name, int(number)] if 0 <= number <= _MOST_OFFSET:
                    window[name] = int(number)
                case ["order_by", list(keys)]:
                    order = list(map(_sort_key, keys))
                case [name, *_] if name in PAGING:
                    raise unsupported(clause)
                case _:
                    body.append(clause)
        columns, condition, groups = _parts(body)
        return cls(
            entity.replace("-", "_"), condition, columns, groups, order, window.get("limit"), window.get("offset", 0)
        )

    @property
    def is_paged(self) -> bool:
        return self.limit is not None or self.offset > 0


def _parts(body: list[Any]) -> tuple[list[Any], Any, list[Any]]:
    columns, groups = [], []
    if len(body) == 1 and body[0][0] == "extract" and len(body[0]) > 1:
        _, named, *body = body[0]
        columns = named if isinstance(named, list) and named[:1] != ["function"] else [named]
    if body and isinstance(body[-1], list) and body[-1][:1] == ["group_by"]:
        groups = body.pop()[1:]
    if len(body) > 1:
        raise unsupported(body[1])
    return columns, body[0] if body else None, groups


def _sort_key(key: Any) -> tuple[str, bool]:
    match key:
        case str(field) | [str(field)]:
            return field, False
        case [str(field), "asc" | "desc" as direction]:
            return field, direction == "desc"
    raise unsupported(key)
