"""Freezes, under which every run of a node is a noop."""

import time

from sqlalchemy import Connection, delete, select

from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import EVERY_NODE, active_nodes
from muster_orchestrator.store.database import chunks, count_rows, fetch_row, insert_missing, lock, upsert
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.rows import FreezeRow
from muster_orchestrator.store.tables import freezes


def freeze(connection: Connection, names: list[str], reason: str, actor: str) -> None:
    """`[EVERY_NODE]` also freezes nodes that join later."""
    lock(connection, "freezes")
    upsert(connection, freezes, [{"node": name, "reason": reason, "actor": actor, "at": time.time()} for name in names])
    note_change(connection)


def thaw(connection: Connection, names: list[str]) -> list[str]:
    """Gives the nodes that were frozen. Thawing part of a frozen fleet leaves each other node frozen by name."""
    lock(connection, "freezes")
    if whole := fetch_row(connection, FreezeRow, select(freezes).where(freezes.c.node == EVERY_NODE)):
        everyone = active_nodes(connection)
        insert_missing(connection, freezes, [{**whole, "node": name} for name in everyone])
        connection.execute(delete(freezes).where(freezes.c.node == EVERY_NODE))
    thawed: list[str] = []
    for part in chunks(names):
        thawed += connection.scalars(delete(freezes).where(freezes.c.node.in_(part)).returning(freezes.c.node))
    note_change(connection)
    return sorted(thawed)


def is_fleet_frozen(connection: Connection) -> bool:
    lock(connection, "freezes")
    return bool(count_rows(connection, freezes, freezes.c.node == EVERY_NODE))


def list_freezes(connection: Connection, paging: PageRequest) -> Page[FreezeRow]:
    return by_name(connection, FreezeRow, select(freezes), freezes.c.node, paging)


def count_freezes(connection: Connection) -> int:
    return count_rows(connection, freezes)


def freeze_reasons(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(freezes.c.reason).distinct()))
