"""Stores each run of a runbook, and leases it to one worker at a time.

A worker's hold on a run is a turn. It lasts while the worker renews its lease, and then any worker may begin the next.
Only the latest turn is heard, so a worker that was merely slow can start nothing once another has taken over.
"""

import time
import uuid
from typing import Any, Final

import msgspec
from sqlalchemy import Connection, insert, select, update

from muster_model.runbooks import LEASE_SECONDS, Invocation
from muster_model.states import JobState, RunbookState
from muster_orchestrator.jobs.store import stop_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import fetch_row, lock, select_rows, storable
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import RunbookOptions, RunbookRow, RunbookSummary
from muster_orchestrator.store.tables import jobs, runbook_entries, runbook_runs
from muster_orchestrator.store.transitions import transition
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import Conflict, NotFound

MOST_FRUITLESS_TURNS: Final = 5
FIRST_TURN_SECONDS: Final = 600
"""A run that no worker has begun by then fails, rather than start when nobody expects it."""

_IS_RUNNING: Final = runbook_runs.c.state == RunbookState.RUNNING
_IS_WAITING: Final = _IS_RUNNING & (runbook_runs.c.leased_until <= SHARED_TIME)


def run_by_key(connection: Connection, key: str) -> int | None:
    """It holds the key until the transaction ends."""
    lock(connection, f"runbook {key}")
    number: int | None = connection.scalar(select(runbook_runs.c.id).where(runbook_runs.c.key == key))
    return number


def add_run(
    connection: Connection,
    cipher: ColumnCipher,
    caller: Caller,
    invocation: Invocation,
    *,
    target: str,
    environment: str,
    version: str,
    options: RunbookOptions,
    key: str | None,
) -> int:
    key = key or uuid.uuid4().hex
    row = {
        "key": key,
        "name": invocation.name,
        "target": storable(target, 1000),
        "environment": environment,
        "version": version,
        "options": options,
        "state": RunbookState.RUNNING,
        "actor": caller.name,
        "token": caller.token,
        "role": caller.role,
        "created_at": time.time(),
        "sealed_invocation": cipher.seal_bytes(msgspec.json.encode(invocation), f"runbook {key}"),
    }
    number: int = connection.execute(insert(runbook_runs).returning(runbook_runs.c.id), row).scalar_one()
    return number


def find_run(connection: Connection, number: int) -> RunbookSummary:
    statement = select_rows(runbook_runs, RunbookSummary).where(runbook_runs.c.id == number)
    run = fetch_row(connection, RunbookSummary, statement)
    if run is None:
        raise NotFound(f"There is no runbook run {number}")
    return run


def list_runs(connection: Connection, paging: PageRequest) -> Page[RunbookSummary]:
    statement = select_rows(runbook_runs, RunbookSummary)
    return newest_first(connection, RunbookSummary, statement, runbook_runs.c.id, paging)


def running_runs(connection: Connection) -> list[int]:
    return list(connection.scalars(select(runbook_runs.c.id).where(_IS_RUNNING)))


def read_invocation(connection: Connection, cipher: ColumnCipher, number: int) -> Invocation:
    statement = select(*runbook_runs.c["key", "sealed_invocation"]).where(runbook_runs.c.id == number)
    key, sealed = connection.execute(statement).one()
    return msgspec.json.decode(cipher.open_bytes(sealed, f"runbook {key}"), type=Invocation)


def read_result(connection: Connection, cipher: ColumnCipher, run: RunbookSummary) -> Any:
    """For one that has ended. If it didn't end by itself, that is an error made from its reason."""
    sealed = connection.scalar(select(runbook_runs.c.sealed_result).where(runbook_runs.c.id == run["id"]))
    if sealed is None:
        kind = "muster/cancelled" if run["state"] == RunbookState.CANCELLED else "muster/stopped"
        return {"kind": kind, "msg": run["reason"], "details": {}}
    return msgspec.json.decode(cipher.open_bytes(sealed, f"result of runbook {run['id']}"))


def finish_run(connection: Connection, cipher: ColumnCipher, number: int, succeeded: bool, result: Any) -> None:
    sealed = cipher.seal_bytes(msgspec.json.encode(result), f"result of runbook {number}")
    _end(connection, number, RunbookState.SUCCEEDED if succeeded else RunbookState.FAILED, sealed_result=sealed)


def stop_run(connection: Connection, number: int, reason: str) -> None:
    """It starts nothing more, and steps that are under way finish."""
    _end(connection, number, RunbookState.FAILED, reason=storable(reason))


def cancel_run(connection: Connection, number: int, reason: str) -> list[int] | None:
    """Cancels its steps too, and gives their jobs. None if it had ended."""
    if not _end(connection, number, RunbookState.CANCELLED, reason=reason):
        return None
    its_jobs = select(runbook_entries.c.job).where(runbook_entries.c.run == number)
    running = connection.scalars(select(jobs.c.id).where(jobs.c.state == JobState.RUNNING, jobs.c.id.in_(its_jobs)))
    return [job for job in running.all() if stop_job(connection, job, JobState.CANCELLED, reason)]


def _end(connection: Connection, number: int, state: RunbookState, **values: object) -> bool:
    ending = transition(state).where(runbook_runs.c.id == number).values(finished_at=time.time(), **values)
    return bool(connection.execute(ending).rowcount)


def is_any_waiting(connection: Connection) -> bool:
    return connection.scalar(select(runbook_runs.c.id).where(_IS_WAITING).limit(1)) is not None


def stop_abandoned(connection: Connection) -> None:
    """Ends the waiting runs that no further turn would help, and shows the others as having no worker."""
    waiting = select(*runbook_runs.c["id", "turn", "fruitless_turns", "created_at"]).where(_IS_WAITING)
    for run in connection.execute(waiting.with_for_update(skip_locked=True)).all():
        if run.fruitless_turns >= MOST_FRUITLESS_TURNS:
            stop_run(connection, run.id, f"Its evaluation died {MOST_FRUITLESS_TURNS} times without getting further")
        elif not run.turn and run.created_at < time.time() - FIRST_TURN_SECONDS:
            stop_run(connection, run.id, f"No worker took it within {FIRST_TURN_SECONDS // 60} minutes")
        else:
            _change(connection, run.id, worker=None)


def begin_turn(connection: Connection, worker: str) -> RunbookRow | None:
    """Gives the worker the run that has waited longest."""
    stop_abandoned(connection)
    waiting = select_rows(runbook_runs, RunbookRow).where(_IS_WAITING).order_by(runbook_runs.c.id).limit(1)
    run = fetch_row(connection, RunbookRow, waiting.with_for_update(skip_locked=True))
    if run is not None:
        run["turn"] += 1
        _change(connection, run["id"], turn=run["turn"], fruitless_turns=run["fruitless_turns"] + 1)
        renew_lease(connection, run["id"], worker)
    return run


def require_turn(connection: Connection, number: int, turn: int, *, locked: bool = False) -> RunbookRow:
    statement = select_rows(runbook_runs, RunbookRow).where(runbook_runs.c.id == number, _IS_RUNNING)
    run = fetch_row(connection, RunbookRow, statement.with_for_update() if locked else statement)
    if run is None or run["turn"] != turn:
        raise Conflict(f"Runbook run {number} has ended, or another worker has it")
    return run


def renew_lease(connection: Connection, number: int, worker: str) -> None:
    _change(connection, number, worker=worker, leased_until=SHARED_TIME + LEASE_SECONDS)


def end_lease(connection: Connection, number: int) -> None:
    _change(connection, number, worker=None, leased_until=0)


def note_progress(connection: Connection, run: RunbookRow) -> None:
    """For a turn that has reached the end of the journal."""
    if run["fruitless_turns"]:
        _change(connection, run["id"], fruitless_turns=0)


def _change(connection: Connection, number: int, **values: object) -> None:
    connection.execute(update(runbook_runs).where(runbook_runs.c.id == number).values(**values))
