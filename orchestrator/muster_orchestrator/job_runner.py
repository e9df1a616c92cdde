"""Steps every running job, and keeps a fault in one from reaching the others."""

import time
from collections import Counter
from typing import Final

import structlog

from muster_model.states import JobState
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.context import AppContext
from muster_orchestrator.faults import describe_fault
from muster_orchestrator.jobs.aborting import abort_job
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.store import find_job, running_jobs
from muster_orchestrator.metrics import Metrics
from muster_orchestrator.store.clock import shared_time
from muster_orchestrator.store.database import DATABASE_DOWN
from muster_orchestrator.webhooks import queue_webhook

MOST_FAULTS: Final = 5
"""A job fails when this many of its steps in a row have raised."""
log = structlog.get_logger()


class JobRunner:
    """One replica's driving of jobs. Only one thread may call it."""

    def __init__(self, context: AppContext, sender: Sender, metrics: Metrics) -> None:
        self._context = context
        self._sender = sender
        self._metrics = metrics
        self._faults: Counter[int] = Counter()

    def step_all(self, heard_until: float) -> None:
        """`heard_until` is the inbox's, by the monotonic clock."""
        with self._context.database.read() as connection:
            running = running_jobs(connection)
        failed: dict[int, str] = {}
        for job in running:
            try:
                self._step(job, heard_until)
            except Exception as error:
                if isinstance(error, DATABASE_DOWN) and not self._context.database.takes_writes():
                    raise
                log.exception("job_step_failed", job=job)
                failed[job] = describe_fault(error)
        self._faults = Counter({job: self._faults[job] + 1 for job in failed})
        for job, reason in failed.items():
            if self._faults[job] >= MOST_FAULTS:
                self._abort(job, reason)

    def _step(self, job: int, heard_until: float) -> None:
        with self._context.database.read() as connection:
            now = shared_time(connection)
        made = step(self._context, job, now, now - (time.monotonic() - heard_until))
        if made.commands or made.finished:
            self._sender.command(made.commands, now)
        if made.finished:
            self._note_end(job, made.finished)

    def _abort(self, job: int, reason: str) -> None:
        with self._context.database.write() as connection:
            if not abort_job(connection, job, reason):
                return
        self._note_end(job, JobState.FAILED)
        # Apart from the end itself, since this reads the job, and reading it may be what fails.
        with self._context.database.write() as connection:
            queue_webhook(connection, self._context.settings, "job_failed", {"job": find_job(connection, job)})

    def _note_end(self, job: int, state: JobState) -> None:
        self._metrics.jobs.labels(state).inc()
        log.info("job_ended", job=job, state=state)
