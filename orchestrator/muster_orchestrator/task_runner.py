"""Works through durable tasks that take long, so that each is in one replica's hands at a time and none is lost.

Taking a task leases it. The replica renews its leases while it works, and returns them when it stops. If it dies
they run out, and another replica takes the tasks. A task that fails is put off, and the next one is taken.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import structlog

from muster_orchestrator.faults import describe_fault
from muster_orchestrator.store.database import DATABASE_DOWN, Database
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.store.tasks import finish_task, lease_task, postpone_tasks, return_tasks
from muster_proto.errors import FleetError

LEASE_SECONDS: Final = 20.0
RENEWAL_SECONDS: Final = LEASE_SECONDS / 4
log = structlog.get_logger()


@dataclass(frozen=True)
class TaskKind:
    """What to do with the tasks of one kind, and how often to try."""

    name: str
    perform: Callable[[TaskRow], None]
    note_failure: Callable[[TaskRow, str, bool], None]
    """Takes the reason, and whether that was the last try."""
    attempts: int
    may_pass: Callable[[Exception], bool]
    """Whether another try could end otherwise."""
    retry_seconds: float = 5.0
    """Until the second try. Each later wait is twice as long."""


class TaskRunner:
    """One replica's work on leased tasks. Any number of threads may call `work`.

    `can_work` is false while the replica is stopping or cut off, when a failure is not the task's own.
    """

    def __init__(self, database: Database, can_work: Callable[[], bool]) -> None:
        self._database = database
        self._can_work = can_work
        self._leased: set[int] = set()
        self._lock = threading.Lock()

    def work(self, kind: TaskKind) -> None:
        """Returns when no task of the kind is due."""
        while self._can_work() and (task := lease_task(self._database, kind.name, LEASE_SECONDS)):
            with self._lock:
                self._leased.add(task["id"])
            try:
                self._perform(kind, task)
            except Exception as error:
                self._settle_failure(kind, task, error)

    def renew_leases(self) -> None:
        with self._lock:
            postpone_tasks(self._database, self._leased, LEASE_SECONDS)

    def return_leases(self) -> None:
        with self._lock:
            return_tasks(self._database, self._leased)
            self._leased.clear()

    def _perform(self, kind: TaskKind, task: TaskRow) -> None:
        try:
            if task["attempts"] > kind.attempts:
                kind.note_failure(task, "Each orchestrator that took it up stopped before the end", True)
            else:
                kind.perform(task)
        finally:
            with self._lock:
                self._leased.discard(task["id"])
        finish_task(self._database, task)

    def _settle_failure(self, kind: TaskKind, task: TaskRow, error: Exception) -> None:
        if not self._can_work():
            return_tasks(self._database, [task["id"]])
            return
        if not isinstance(error, FleetError):
            log.error("task_failed", kind=kind.name, task=task["id"], exc_info=error)
        may_pass = isinstance(error, DATABASE_DOWN) or kind.may_pass(error)
        final = task["attempts"] >= kind.attempts or not may_pass
        kind.note_failure(task, describe_fault(error), final)
        if final:
            finish_task(self._database, task)
        else:
            postpone_tasks(self._database, [task["id"]], kind.retry_seconds * 2 ** (task["attempts"] - 1))
