"""Feeds one report processor from its backlog. Each has a thread and a process, so none waits for another."""

import threading
import time
from functools import partial
from typing import Final, get_args

import structlog
from prometheus_client import CollectorRegistry, Counter

from muster_orchestrator.context import AppContext
from muster_orchestrator.processors import backlog
from muster_orchestrator.processors.backlog import Lease
from muster_orchestrator.processors.library import LibraryFinder, ModuleFolders
from muster_orchestrator.processors.process import ProcessorFailed, ProcessorProcess, Reason
from muster_orchestrator.processors.puppet_report import read_puppet_report
from muster_proto.errors import FleetError

BATCH_SECONDS: Final = 1.0
"""What is done is written down this often, so a replica that dies repeats little."""
LEASE_MARGIN_SECONDS: Final = 10.0
THREADS_SECONDS: Final = 2.0
"""How long a processor's own threads may go on once it is no longer wanted."""

log = structlog.get_logger()


class ProcessorMetrics:
    """This replica's counts of what its report processors did."""

    def __init__(self, registry: CollectorRegistry, processors: tuple[str, ...]) -> None:
        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"muster_report_processor_{name}", text, ["processor", *labels], registry=registry)

        self.reports = counter("reports", "Reports that a processor got through")
        self.failures = counter("failures", "Times that a processor failed to start, or failed on a report", "reason")
        self.abandoned = counter("abandoned", "Reports that a processor failed on at every attempt")
        for name in processors:
            self.reports.labels(name)
            self.abandoned.labels(name)
            for reason in get_args(Reason):
                self.failures.labels(name, reason)


class ProcessorRunner:
    """One processor on one replica. `run` is for one thread."""

    def __init__(self, context: AppContext, name: str, folders: ModuleFolders, metrics: ProcessorMetrics) -> None:
        self.name = name
        self._context = context
        self._settings = context.settings.report_processors
        self._finder = LibraryFinder(context, name, folders)
        self._metrics = metrics
        self._process: ProcessorProcess | None = None
        self._next_start = 0.0

    def run(self, stop: threading.Event) -> None:
        """Works until nothing is due. While the processor can't start, its reports wait and lose no attempt."""
        while not stop.is_set() and time.monotonic() >= self._next_start and self._has_due():
            try:
                process = self._started()
            except (FleetError, OSError) as error:
                self._next_start = time.monotonic() + self._settings.retry_seconds
                self._metrics.failures.labels(self.name, "start").inc()
                log.error("report_processor_failed", processor=self.name, reason="start", error=str(error))
            else:
                self._run_batch(process, stop)

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close(THREADS_SECONDS)

    def _has_due(self) -> bool:
        with self._context.database.read() as connection:
            return backlog.has_due(connection, self.name)

    def _started(self) -> ProcessorProcess:
        library = self._finder.current()
        if self._process and self._process.is_alive and self._process.library == library:
            return self._process
        self.close()
        write = partial(self._finder.write, library)
        self._process = ProcessorProcess(self.name, self._context.settings, library, write)
        return self._process

    def _run_batch(self, process: ProcessorProcess, stop: threading.Event) -> None:
        database = self._context.database
        with database.write() as connection:
            seconds = BATCH_SECONDS + self._settings.timeout_seconds + LEASE_MARGIN_SECONDS
            leases = backlog.lease(connection, self.name, seconds)
        until = time.monotonic() + BATCH_SECONDS
        finished, failed = [], []
        while leases and process.is_alive and not stop.is_set() and time.monotonic() < until:
            lease = leases[0]
            try:
                self._attempt(process, lease.report)
                finished.append(lease.report)
            except FleetError as failure:
                # A stop kills the process, which is no fault of the processor's.
                if stop.is_set():
                    break
                if self._gives_up(lease, failure):
                    finished.append(lease.report)
                else:
                    failed.append(lease)
            leases.pop(0)
        with database.write() as connection:
            backlog.finish(connection, self.name, finished)
            backlog.release(connection, self.name, [lease.report for lease in leases])
            for lease in failed:
                pause = self._settings.retry_seconds * 2 ** min(lease.attempts, 10)
                backlog.retry_later(connection, self.name, lease.report, pause)

    def _attempt(self, process: ProcessorProcess, number: int) -> None:
        with self._context.database.read() as connection:
            report = read_puppet_report(connection, self._context.cipher, number)
        if report is not None:
            process.process(report)
            self._metrics.reports.labels(self.name).inc()

    def _gives_up(self, lease: Lease, failure: FleetError) -> bool:
        reason = failure.reason if isinstance(failure, ProcessorFailed) else "error"
        abandoned = lease.attempts + 1 >= self._settings.attempts
        self._metrics.failures.labels(self.name, reason).inc()
        self._metrics.abandoned.labels(self.name).inc(abandoned)
        log.error(
            "report_processor_failed",
            processor=self.name,
            reason=reason,
            error=str(failure),
            report=lease.report,
            abandoned=abandoned,
        )
        return abandoned
