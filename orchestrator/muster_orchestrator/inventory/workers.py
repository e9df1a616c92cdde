"""The pool of workers, as they announce themselves."""

import time
from typing import TYPE_CHECKING, Final

from sqlalchemy import Connection, delete, exists, select

from muster_model.wording import some_names
from muster_orchestrator.store.database import count_rows, fetch_rows, select_rows, upsert
from muster_orchestrator.store.rows import WorkerRow
from muster_orchestrator.store.tables import workers
from muster_proto.errors import Conflict

if TYPE_CHECKING:
    # An offline compile that answers queries imports this module, and must not load protobuf.
    from muster_proto.messages import WorkerPresence

ABSENT_SECONDS: Final = 35.0
SILENT_SECONDS: Final = 12.0
"""A worker announces itself every 4 s, and one of release 0.1.0 every 10 s."""
LOST_SECONDS: Final = 3600.0
"""How long a worker that went without saying so is remembered."""


def note_worker(connection: Connection, name: str, presence: "WorkerPresence", sent: float) -> None:
    """A worker that has started again at the same metrics address takes the place of its old self."""
    same = workers.c.id == presence.instance
    if presence.metrics_url and not presence.leaving:
        same |= (workers.c.metrics == presence.metrics_url) & (workers.c.host == presence.host)
    connection.execute(delete(workers).where(same))
    if not presence.leaving:
        copied = ("host", "pid", "release", "processes", "min_processes", "max_processes", "busy", "state_number")
        row = {
            **{field: getattr(presence, field) for field in copied},
            "id": presence.instance,
            "name": name,
            "started_at": presence.started,
            "metrics": presence.metrics_url,
            "classifies": presence.classifies if presence.HasField("classifies") else None,
            "seen_at": min(sent, time.time()),
        }
        upsert(connection, workers, [row])


def present_workers(connection: Connection, seconds: float = ABSENT_SECONDS) -> list[WorkerRow]:
    present = select_rows(workers, WorkerRow).where(workers.c.seen_at > time.time() - seconds)
    return fetch_rows(connection, WorkerRow, present.order_by(workers.c.name, workers.c.started_at))


def lost_workers(connection: Connection) -> list[WorkerRow]:
    """Those that have fallen silent, unless one of the same name has started since. A lost one may yet be present."""
    now, later = time.time(), workers.alias()
    replaced = exists().where(later.c.name == workers.c.name, later.c.started_at > workers.c.seen_at)
    lost = select_rows(workers, WorkerRow).where(
        workers.c.seen_at.between(now - LOST_SECONDS, now - SILENT_SECONDS), ~replaced
    )
    return fetch_rows(connection, WorkerRow, lost.order_by(workers.c.name, workers.c.started_at))


def may_classify(connection: Connection) -> bool:
    """Whether some worker has a classifier, or is too old to say."""
    present = workers.c.seen_at > time.time() - ABSENT_SECONDS
    return bool(count_rows(connection, workers, present, workers.c.classifies.is_not(False)))


def refuse_older_workers(connection: Connection) -> None:
    """One of the first release knows neither node groups nor pins to a branch, and would then answer no node."""
    present = workers.c.seen_at > time.time() - ABSENT_SECONDS
    if older := sorted(set(connection.scalars(select(workers.c.name).where(present, workers.c.classifies.is_(None))))):
        raise Conflict(f"Node groups and pins need newer workers. Upgrade or stop {some_names(older)} first.")


def forget_worker(connection: Connection, name: str) -> None:
    connection.execute(delete(workers).where(workers.c.name == name))
