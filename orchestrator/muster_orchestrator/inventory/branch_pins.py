"""Pins that put single nodes in another environment, for good or for a while.

Workers end a pin by their own clocks. Its row stays until the node has left the environment, since Puppet's agent has
to be sent back.
"""

import time
from typing import Final

from sqlalchemy import ColumnElement, Connection, delete, exists, select, update

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.store.database import chunks, fetch_row, lock, upsert
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.rows import BranchPinRow
from muster_orchestrator.store.tables import branch_pins, nodes

LINGER_SECONDS: Final = 30 * 86_400.0
"""How long an ended pin waits for its node."""


def _holds() -> ColumnElement[bool]:
    return branch_pins.c.until.is_(None) | (branch_pins.c.until > time.time())


def pin(
    connection: Connection, names: list[str], environment: str, until: float | None, reason: str, actor: str
) -> None:
    lock(connection, "branch pins")
    given = {"environment": environment, "until": until, "reason": reason, "actor": actor, "at": time.time()}
    homes = select(nodes.c.name, branch_pins.c.home, nodes.c.environment)
    homes = homes.outerjoin(branch_pins, branch_pins.c.node == nodes.c.name)
    for part in chunks(names):
        found = connection.execute(homes.where(nodes.c.name.in_(part))).all()
        rows = [{"node": name, "home": home or own or DEFAULT_ENVIRONMENT, **given} for name, home, own in found]
        upsert(connection, branch_pins, rows)
    note_change(connection)


def unpin(connection: Connection, names: list[str]) -> list[str]:
    """Gives those that were pinned."""
    return sorted(name for part in chunks(names) for name in _end(connection, branch_pins.c.node.in_(part)))


def unpin_environment(connection: Connection, environment: str) -> None:
    _end(connection, branch_pins.c.environment == environment)


def _end(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    lock(connection, "branch pins")
    # The start of time, so that the pin has ended by every worker's clock.
    ending = update(branch_pins).where(which, _holds()).values(until=1, at=time.time())
    ended = list(connection.scalars(ending.returning(branch_pins.c.node)))
    note_change(connection)
    return ended


def pinned_environments(connection: Connection) -> dict[str, str]:
    return {row.node: row.environment for row in connection.execute(select(branch_pins).where(_holds()))}


def find_pin(connection: Connection, node: str) -> BranchPinRow | None:
    return fetch_row(connection, BranchPinRow, select(branch_pins).where(branch_pins.c.node == node, _holds()))


def list_pins(connection: Connection, paging: PageRequest) -> Page[BranchPinRow]:
    return by_name(connection, BranchPinRow, select(branch_pins).where(_holds()), branch_pins.c.node, paging)


def drop_ended_pins(connection: Connection, now: float) -> None:
    pins = branch_pins.c
    is_elsewhere = (nodes.c.environment != pins.environment) | (pins.home == pins.environment)
    has_left = exists().where(nodes.c.name == pins.node, nodes.c.seen_at > pins.at, is_elsewhere)
    is_old = (pins.until < now - LINGER_SECONDS) & (pins.at < now - LINGER_SECONDS)
    if connection.execute(delete(branch_pins).where(pins.until < now, has_left | is_old)).rowcount:
        note_change(connection)
