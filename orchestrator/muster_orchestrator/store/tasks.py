"""A durable list of work to do, which any replica may take up and which is tried again if it fails."""

import time
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, update

from muster_orchestrator.store.database import Database, fetch_row, select_rows
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.store.tables import tasks


def add_task(connection: Connection, kind: str, content: Mapping[str, object]) -> None:
    connection.execute(insert(tasks), {"kind": kind, "content": content, "due_at": time.time()})


def take_task(database: Database, kind: str, retry_seconds: float) -> TaskRow | None:
    """The oldest due task. Unless it is finished, it falls due again, after twice as long each time."""
    due = select_rows(tasks, TaskRow).where(tasks.c.kind == kind, tasks.c.due_at <= time.time())
    due = due.order_by(tasks.c.id).limit(1)
    with database.read() as connection:
        if fetch_row(connection, TaskRow, due) is None:
            return None
    with database.write() as connection:
        task = fetch_row(connection, TaskRow, due.with_for_update(skip_locked=True))
        if task is not None:
            later = time.time() + retry_seconds * 2 ** min(task["attempts"], 10)
            task["attempts"] += 1
            connection.execute(
                update(tasks).where(tasks.c.id == task["id"]).values(attempts=task["attempts"], due_at=later)
            )
        return task


def finish_task(database: Database, task: TaskRow) -> None:
    with database.write() as connection:
        connection.execute(delete(tasks).where(tasks.c.id == task["id"]))
