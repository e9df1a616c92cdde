"""Pages of rows, found by key so that a deep page costs what the first does."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, Connection, Select

from muster_orchestrator.store.database import Record, fetch_all
from muster_proto.errors import Refused


@dataclass(frozen=True)
class Window:
    limit: int = 100
    after: str | None = None
    """The `next` of the page before."""


def page(items: list[Record], key: str, window: Window) -> Record:
    """Given one item more than the limit when there are more."""
    shown = items[: window.limit]
    return {"items": shown, "next": str(shown[-1][key]) if len(items) > window.limit else None}


def newest_first(connection: Connection, statement: Select[Any], key: Column[Any], window: Window) -> Record:
    if window.after is not None:
        if not (window.after.isascii() and window.after.isdigit() and len(window.after) < 19):
            raise Refused("`after` must be the `next` of an earlier page")
        statement = statement.where(key < int(window.after))
    return page(fetch_all(connection, statement.order_by(key.desc()).limit(window.limit + 1)), key.name, window)


def by_name(connection: Connection, statement: Select[Any], key: Column[Any], window: Window) -> Record:
    if window.after is not None:
        statement = statement.where(key > window.after)
    return page(fetch_all(connection, statement.order_by(key).limit(window.limit + 1)), key.name, window)


def names_in(names: list[str], window: Window) -> list[str]:
    """The part of a sorted list that `page` needs."""
    return [name for name in names if window.after is None or name > window.after][: window.limit + 1]
