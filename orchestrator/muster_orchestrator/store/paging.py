"""Pages of rows, found by key so that a deep page costs what the first does."""

from dataclasses import dataclass
from typing import Any, Generic

from sqlalchemy import Connection, Select
from sqlalchemy.sql.elements import KeyedColumnElement
from typing_extensions import TypedDict

from muster_orchestrator.store.database import Row, fetch_rows
from muster_proto.errors import Refused


@dataclass(frozen=True)
class PageRequest:
    """Which page of a listing is wanted."""

    limit: int = 100
    after: str | None = None
    """The `next` of the page before."""


class Page(TypedDict, Generic[Row]):
    """Part of a listing. Pass `next` as `after` for the following part; it is null at the end."""

    items: list[Row]
    next: str | None


def page(items: list[Row], key: str, paging: PageRequest) -> Page[Row]:
    """Given one item more than the limit when there are more."""
    shown = items[: paging.limit]
    return {"items": shown, "next": str(shown[-1][key]) if len(items) > paging.limit else None}


def newest_first(
    connection: Connection,
    row_type: type[Row],
    statement: Select[Any],
    key: KeyedColumnElement[Any],
    paging: PageRequest,
) -> Page[Row]:
    if paging.after is not None:
        if not (paging.after.isascii() and paging.after.isdigit() and len(paging.after) < 19):
            raise Refused("`after` must be the `next` of an earlier page")
        statement = statement.where(key < int(paging.after))
    rows = fetch_rows(connection, row_type, statement.order_by(key.desc()).limit(paging.limit + 1))
    return page(rows, key.name, paging)


def by_name(
    connection: Connection,
    row_type: type[Row],
    statement: Select[Any],
    key: KeyedColumnElement[Any],
    paging: PageRequest,
) -> Page[Row]:
    if paging.after is not None:
        statement = statement.where(key > paging.after)
    rows = fetch_rows(connection, row_type, statement.order_by(key).limit(paging.limit + 1))
    return page(rows, key.name, paging)


def names_in(names: list[str], paging: PageRequest) -> list[str]:
    """The part of a sorted list that `page` needs."""
    return [name for name in names if paging.after is None or name > paging.after][: paging.limit + 1]
