"""The reports that each processor has yet to see.

A report is queued in the transaction that stores it. A replica leases a few by moving their `due_at` ahead, so they
fall due again by themselves if that replica dies.
"""

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.tables import processor_queue as queue

LEASED_AT_ONCE: Final = 20


class Lease(NamedTuple):
    """A report that one replica may give to a processor."""

    report: int
    attempts: int
    """How often the processor has failed on it."""


def queue_reports(connection: Connection, processors: Iterable[str], reports: Sequence[int]) -> None:
    rows = [{"processor": name, "report": report, "due_at": 0.0} for name in processors for report in reports]
    if rows:
        connection.execute(insert(queue), rows)


def has_due(connection: Connection, processor: str) -> bool:
    return connection.scalar(select(queue.c.report).where(_due(processor)).limit(1)) is not None


def lease(connection: Connection, processor: str, seconds: float) -> list[Lease]:
    """The oldest that are due."""
    oldest = select(queue.c.report, queue.c.attempts).where(_due(processor)).order_by(queue.c.report)
    rows = connection.execute(oldest.limit(LEASED_AT_ONCE).with_for_update(skip_locked=True))
    leases = [Lease(*row) for row in rows]
    held = _among(processor, [each.report for each in leases])
    connection.execute(update(queue).where(held).values(due_at=SHARED_TIME + seconds))
    return leases


def finish(connection: Connection, processor: str, reports: Sequence[int]) -> None:
    connection.execute(delete(queue).where(_among(processor, reports)))


def release(connection: Connection, processor: str, reports: Sequence[int]) -> None:
    """For those that were leased and not tried."""
    connection.execute(update(queue).where(_among(processor, reports)).values(due_at=0.0))


def retry_later(connection: Connection, processor: str, report: int, seconds: float) -> None:
    failed = update(queue).where(_among(processor, [report]))
    connection.execute(failed.values(attempts=queue.c.attempts + 1, due_at=SHARED_TIME + seconds))


def backlog_sizes(connection: Connection, processors: Iterable[str]) -> dict[str, int]:
    counted = select(func.count()).select_from(queue)
    return {name: connection.execute(counted.where(queue.c.processor == name)).scalar_one() for name in processors}


def _due(processor: str) -> ColumnElement[bool]:
    return (queue.c.processor == processor) & (queue.c.due_at <= SHARED_TIME)


def _among(processor: str, reports: Sequence[int]) -> ColumnElement[bool]:
    return (queue.c.processor == processor) & queue.c.report.in_(reports)
