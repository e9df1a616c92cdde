"""A durable list of work to do, which any replica may take up and which is tried again if it fails."""

from collections.abc import Callable, Collection, Mapping

from sqlalchemy import Connection, delete, insert, update

from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import Database, fetch_row, select_rows
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.store.tables import tasks


def add_task(connection: Connection, kind: str, content: Mapping[str, object]) -> None:
    connection.execute(insert(tasks).values(kind=kind, content=content, due_at=SHARED_TIME))


def take_task(database: Database, kind: str, retry_seconds: float) -> TaskRow | None:
    """The oldest due task. Unless it is finished, it falls due again, after twice as long each time."""
    return _take(database, kind, lambda attempts: retry_seconds * 2.0 ** min(attempts, 10))


def lease_task(database: Database, kind: str, seconds: float) -> TaskRow | None:
    """The oldest due task. Unless it is finished or postponed, it falls due again after `seconds`."""
    return _take(database, kind, lambda _: seconds)


def _take(database: Database, kind: str, delay: Callable[[int], float]) -> TaskRow | None:
    due = select_rows(tasks, TaskRow).where(tasks.c.kind == kind, tasks.c.due_at <= SHARED_TIME)
    due = due.order_by(tasks.c.id).limit(1)
    with database.read() as connection:
        if fetch_row(connection, TaskRow, due) is None:
            return None
    with database.write() as connection:
        task = fetch_row(connection, TaskRow, due.with_for_update(skip_locked=True))
        if task is not None:
            later = SHARED_TIME + delay(task["attempts"])
            task["attempts"] += 1
            connection.execute(
                update(tasks).where(tasks.c.id == task["id"]).values(attempts=task["attempts"], due_at=later)
            )
        return task


def postpone_tasks(database: Database, ids: Collection[int], seconds: float) -> None:
    _change(database, ids, due_at=SHARED_TIME + seconds)


def return_tasks(database: Database, ids: Collection[int]) -> None:
    """They are due at once, as if they had not been taken."""
    _change(database, ids, due_at=SHARED_TIME, attempts=tasks.c.attempts - 1)


def _change(database: Database, ids: Collection[int], **values: object) -> None:
    if ids:
        with database.write() as connection:
            connection.execute(update(tasks).where(tasks.c.id.in_(ids)).values(**values))


def finish_task(database: Database, task: TaskRow) -> None:
    with database.write() as connection:
        connection.execute(delete(tasks).where(tasks.c.id == task["id"]))
