"""Stores schedules. What each starts is sealed, since its parameters may be sensitive."""

import time
import uuid
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, update

from muster_orchestrator.schedules.timing import Timing
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import fetch_row, fetch_rows, select_rows, storable
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import ScheduleRow, ScheduleSummary
from muster_orchestrator.store.tables import schedules
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import NotFound


class Work(NamedTuple):
    """What a schedule starts. `request` is the body of the route that would start it now."""

    kind: str
    name: str
    target: str
    request: bytes


def add_schedule(
    connection: Connection, cipher: ColumnCipher, caller: Caller, work: Work, timing: Timing, first: float
) -> ScheduleSummary:
    key = uuid.uuid4().hex
    row = {
        "key": key,
        "kind": work.kind,
        "name": storable(work.name, 1000),
        "target": storable(work.target, 1000),
        "cron": timing.cron,
        "timezone": timing.timezone,
        "window": timing.window,
        "until": timing.until,
        "next_at": first,
        "actor": caller.name,
        "token": caller.token,
        "role": caller.role,
        "created_at": time.time(),
        "sealed": cipher.seal_bytes(work.request, f"schedule {key}"),
    }
    return find_schedule(connection, connection.execute(insert(schedules).returning(schedules.c.id), row).scalar_one())


def find_schedule(connection: Connection, number: int) -> ScheduleSummary:
    row = fetch_row(
        connection, ScheduleSummary, select_rows(schedules, ScheduleSummary).where(schedules.c.id == number)
    )
    if row is None:
        raise NotFound(f"There is no schedule {number}")
    return row


def list_schedules(connection: Connection, paging: PageRequest) -> Page[ScheduleSummary]:
    return newest_first(connection, ScheduleSummary, select_rows(schedules, ScheduleSummary), schedules.c.id, paging)


def remove_schedule(connection: Connection, number: int) -> ScheduleSummary:
    removed = find_schedule(connection, number)
    connection.execute(delete(schedules).where(schedules.c.id == number))
    return removed


def due_schedules(connection: Connection, now: float) -> list[ScheduleRow]:
    due = select_rows(schedules, ScheduleRow).where(schedules.c.next_at <= now).order_by(schedules.c.next_at)
    return fetch_rows(connection, ScheduleRow, due)


def timing_of(schedule: ScheduleSummary) -> Timing:
    return Timing(schedule["cron"], schedule["timezone"], schedule["window"], schedule["until"])


def request_of(cipher: ColumnCipher, schedule: ScheduleRow) -> bytes:
    return cipher.open_bytes(schedule["sealed"], f"schedule {schedule['key']}")


def note_turn(
    connection: Connection, schedule: ScheduleRow, following: float | None, started: int | None, error: str | None
) -> bool:
    """Records what came of the time that was due. False if another replica has done so."""
    due = schedule["next_at"]
    outcome = {"last_at": due, "last_error": error and storable(error), "next_at": following}
    still_due = update(schedules).where(schedules.c.id == schedule["id"], schedules.c.next_at == due)
    noted = connection.execute(still_due.values(**outcome, last_started=started or schedule["last_started"]))
    return bool(noted.rowcount)
