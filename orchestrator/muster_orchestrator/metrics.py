"""The orchestrator's Prometheus metrics. No label names a node or a resource."""

import time
from collections.abc import Callable, Iterator
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from muster_model.states import NEXT, JobState
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.freezes import count_freezes
from muster_orchestrator.inventory.nodes import count_by_status, count_drifted
from muster_orchestrator.inventory.reports import StoredReport
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.inventory.workers import present_workers
from muster_orchestrator.jobs.store import running_jobs
from muster_orchestrator.processors.backlog import backlog_sizes
from muster_orchestrator.store.certificates import first_expiries
from muster_orchestrator.store.deploys import all_environments, nodes_on_current_code
from muster_orchestrator.store.enrolments import count_pending

DEAD_LETTERS: Final = "dead-letters"
_SHORT: Final = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)
_LONG: Final = (1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 86_400)


class Metrics:
    """The registry that `/metrics` serves.

    Counters are of this replica, so add them up. Gauges are of the fleet, so take any one replica's.
    """

    def __init__(self, context: AppContext, depths: Callable[[], dict[str, int]]) -> None:
        registry = self.registry = CollectorRegistry()
        self._reports = Counter("muster_reports", "Reports stored", ["status"], registry=registry)
        self._resources = {
            count: Counter(f"muster_{name}_resources", text, registry=registry)
            for count, name, text in (
                ("drift", "drifted", "Resources found to have drifted"),
                ("intended", "intended", "Resources whose catalog asked for a change"),
                ("flapping", "flapping", "Resources that changed again, as on every run"),
                ("failed", "failed", "Resources that failed"),
            )
        }
        self.jobs = Counter("muster_jobs", "Jobs ended", ["state"], registry=registry)
        self.refused = Counter("muster_refused_messages", "Messages sent to dead letters", registry=registry)
        self.suspensions = Counter("muster_suspensions", "Nodes shut out for flooding the broker", registry=registry)
        self._apply = Histogram(
            "muster_apply_duration_seconds", "Time to apply a catalog", buckets=_SHORT, registry=registry
        )
        self._lag = Histogram(
            "muster_ingest_lag_seconds",
            "From a run's end until its report is stored",
            buckets=_SHORT,
            registry=registry,
        )
        self._convergence = Histogram(
            "muster_convergence_seconds", "From a deploy until a node has applied it", buckets=_LONG, registry=registry
        )
        for status in ("unchanged", "changed", "failed", "skipped"):
            self._reports.labels(status)
        for state in NEXT[JobState][JobState.RUNNING]:
            self.jobs.labels(state)
        ProcessCollector(registry=registry)
        registry.register(_FleetGauges(context, depths))

    def count_run(self, run: Run, stored: StoredReport) -> None:
        self._reports.labels(run.status).inc()
        for name, counter in self._resources.items():
            counter.inc(len(stored.new_drift) if name == "drift" else getattr(run.report.counts, name))
        self._lag.observe(max(time.time() - run.at, 0))
        if run.report.seconds is not None:
            self._apply.observe(run.report.seconds)
        if stored.convergence is not None:
            self._convergence.observe(stored.convergence)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"muster_{name}", text, value)


def _gauges(name: str, text: str, label: str, values: dict[str, float] | dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"muster_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _FleetGauges(Collector):
    """Reads the fleet's gauges from the broker and the database at each scrape."""

    def __init__(self, context: AppContext, depths: Callable[[], dict[str, int]]) -> None:
        self._context = context
        self._depths = depths

    def collect(self) -> Iterator[Metric]:
        depths = self._depths()
        yield _gauge("broker_up", "Whether the broker answers", bool(depths))
        if depths:
            queues = {name: depth for name, depth in depths.items() if name != DEAD_LETTERS}
            yield _gauges("queue_depth", "Messages waiting", "queue", queues)
            yield _gauge("dead_letters", "Messages that were given up on", depths[DEAD_LETTERS])
        try:
            with self._context.database.read() as connection:
                stored = list(self._stored(connection))
        except DBAPIError:
            stored = []
        yield _gauge("database_up", "Whether the database answers", bool(stored))
        yield from stored

    def _stored(self, connection: Connection) -> Iterator[Metric]:
        yield _gauges(
            "nodes", "Nodes by last status", "status", count_by_status(connection, self._context.stale_before())
        )
        yield _gauge(
            "nodes_on_current_code", "Nodes that last applied the deployed code", nodes_on_current_code(connection)
        )
        yield _gauge("drifted_nodes", "Nodes whose last run found drift", count_drifted(connection))
        yield _gauge("freezes", "Frozen nodes; a freeze of the whole fleet counts as one", count_freezes(connection))
        yield _gauge("running_jobs", "Jobs under way", len(running_jobs(connection)))
        yield _gauge("pending_enrolments", "Requests that await approval", count_pending(connection))
        backlogs = backlog_sizes(connection, self._context.settings.processor_names)
        yield _gauges("report_processor_backlog", "Reports that a processor has yet to see", "processor", backlogs)
        pool = present_workers(connection)
        yield _gauge("workers", "Workers present", len(pool))
        yield _gauge("pool_processes", "Compile processes of all workers", sum(worker["processes"] for worker in pool))
        code = GaugeMetricFamily("muster_code_info", "The deployed code", labels=["environment", "version"])
        for environment in all_environments(connection):
            code.add_metric([environment["name"], environment["version"][:12]], 1)
        yield code
        expiries = first_expiries(connection, [worker["name"] for worker in pool])
        expiries["ca"] = self._context.authority.issuer.certificate.not_valid_after_utc.timestamp()
        yield _gauges("certificate_expiry_timestamp_seconds", "When the first certificate expires", "role", expiries)
