"""The users that the broker should have. A row is unsettled until the broker has been told of it."""

import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, delete, select, update

from muster_orchestrator.store.database import chunks, count_rows, fetch_rows, select_rows, upsert
from muster_orchestrator.store.rows import BrokerUserRow
from muster_orchestrator.store.tables import broker_users


def want_user(connection: Connection, name: str, role: str) -> None:
    upsert(connection, broker_users, [{"name": name, "role": role, "wanted": True, "settled": False}])


def drop_user(connection: Connection, name: str) -> None:
    connection.execute(update(broker_users).where(broker_users.c.name == name).values(wanted=False, settled=False))


def hide_queue(connection: Connection, name: str) -> None:
    """Gives a node's queue a secret name, unless it has one."""
    plain = update(broker_users).where(broker_users.c.name == name, broker_users.c.queue_secret.is_(None))
    connection.execute(plain.values(queue_secret=secrets.token_hex(16), settled=False))


def queue_secret(connection: Connection, name: str) -> str:
    return connection.scalar(select(broker_users.c.queue_secret).where(broker_users.c.name == name)) or ""


def suspend_user(connection: Connection, name: str, until: float) -> bool:
    """False unless it is a node that the broker lets in."""
    admitted = broker_users.c.wanted & (broker_users.c.role == "node") & broker_users.c.suspended_until.is_(None)
    statement = update(broker_users).where(broker_users.c.name == name, admitted)
    return bool(connection.execute(statement.values(suspended_until=until, settled=False)).rowcount)


def has_suspensions_to_end(connection: Connection, now: float) -> bool:
    return bool(count_rows(connection, broker_users, broker_users.c.suspended_until <= now))


def end_suspensions(connection: Connection, now: float) -> None:
    due = update(broker_users).where(broker_users.c.suspended_until <= now)
    connection.execute(due.values(suspended_until=None, settled=False))


def is_being_dropped(connection: Connection, name: str) -> bool:
    return bool(count_rows(connection, broker_users, broker_users.c.name == name, ~broker_users.c.wanted))


def all_users(connection: Connection) -> list[BrokerUserRow]:
    return fetch_rows(connection, BrokerUserRow, select_rows(broker_users, BrokerUserRow))


def has_unsettled(connection: Connection, name: str | None) -> bool:
    """Whether this user is unsettled or, without a name, any."""
    unsettled = select(broker_users.c.name).where(~broker_users.c.settled)
    if name:
        unsettled = unsettled.where(broker_users.c.name == name)
    return connection.scalar(unsettled.limit(1)) is not None


def unsettled_users(connection: Connection, first: str | None, limit: int) -> list[BrokerUserRow]:
    """The named one leads, and those to drop come before those to add."""
    unsettled = select_rows(broker_users, BrokerUserRow).where(~broker_users.c.settled)
    ordered = unsettled.order_by(broker_users.c.name != (first or ""), broker_users.c.wanted)
    return fetch_rows(connection, BrokerUserRow, ordered.limit(limit))


def set_settled(connection: Connection, names: Iterable[str], settled: bool) -> None:
    for part in chunks(names):
        connection.execute(update(broker_users).where(broker_users.c.name.in_(part)).values(settled=settled))


def finish_user(connection: Connection, user: BrokerUserRow) -> None:
    """Records that the broker was told. A user that has changed meanwhile stays unsettled."""
    same = [broker_users.c[column] == value for column, value in user.items()]
    if user["wanted"]:
        connection.execute(update(broker_users).where(*same).values(settled=True))
    else:
        connection.execute(delete(broker_users).where(*same))
