"""The orchestrator's Prometheus metrics. No label names a node or a resource."""

import time
from collections.abc import Callable, Iterator
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.nodes import active, count_by_status
from muster_orchestrator.inventory.reports import Run, StoredReport
from muster_orchestrator.inventory.workers import present_workers
from muster_orchestrator.store.tables import certificates, enrolments, environments, freezes, jobs, nodes

DEAD_LETTERS: Final = "dead-letters"
_SHORT: Final = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)
_LONG: Final = (1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 86_400)


class Metrics:
    """Counters are of this replica, so add them up. Gauges are of the fleet, so take any one replica's."""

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
        for state in ("succeeded", "failed", "halted", "cancelled"):
            self.jobs.labels(state)
        ProcessCollector(registry=registry)
        registry.register(_FleetGauges(context, depths))

    def count_run(self, run: Run, stored: StoredReport) -> None:
        self._reports.labels(run.status).inc()
        for name, counter in self._resources.items():
            counter.inc(len(stored.new_drift) if name == "drift" else run.body.get("counts", {}).get(name, 0))
        self._lag.observe(max(time.time() - run.at, 0))
        if "seconds" in run.body:
            self._apply.observe(run.body["seconds"])
        if stored.convergence is not None:
            self._convergence.observe(stored.convergence)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"muster_{name}", text, value)


def _gauges(name: str, text: str, label: str, values: dict[str, float] | dict[str, int]) -> Metric:
    family = GaugeMetricFamily(f"muster_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def nodes_on_current_code(connection: Connection) -> int:
    """A deploy that left a node's catalog alone counts for it from its next run."""
    current = (environments.c.name == nodes.c.environment) & (environments.c.version == nodes.c.version)
    return connection.execute(
        select(func.count()).select_from(nodes).join(environments, current).where(active)
    ).scalar_one()


class _FleetGauges(Collector):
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
        counted = select(func.count())
        for name, text, statement in (
            ("drifted_nodes", "Nodes whose last run found drift", counted.where(active, nodes.c.drift > 0)),
            ("freezes", "Frozen nodes; a freeze of the whole fleet counts as one", counted.select_from(freezes)),
            ("running_jobs", "Jobs under way", counted.where(jobs.c.state == "running")),
            ("pending_enrolments", "Requests that await approval", counted.where(enrolments.c.state == "pending")),
        ):
            yield _gauge(name, text, connection.execute(statement).scalar_one())
        pool = present_workers(connection)
        yield _gauge("workers", "Workers present", len(pool))
        yield _gauge("pool_processes", "Compile processes of all workers", sum(worker["processes"] for worker in pool))
        code = GaugeMetricFamily("muster_code_info", "The deployed code", labels=["environment", "version"])
        for row in connection.execute(select(environments)):
            code.add_metric([row.name, row.version[:12]], 1)
        yield code
        # A node that has gone, or a worker that was scaled away, will never renew, and needs no alert.
        in_use = (
            certificates.c.role.not_in(("node", "worker"))
            | certificates.c.name.in_(select(nodes.c.name).where(active, ~nodes.c.expired))
            | certificates.c.name.in_([worker["name"] for worker in pool])
        )
        holders = select(certificates.c.role, func.max(certificates.c.expires_at).label("expiry"))
        newest = (
            holders.where(certificates.c.revoked_at.is_(None), in_use)
            .group_by(certificates.c.name, certificates.c.role)
            .subquery()
        )
        rows = connection.execute(select(newest.c.role, func.min(newest.c.expiry)).group_by(newest.c.role))
        expiries = {row[0]: row[1] for row in rows}
        expiries["ca"] = self._context.authority.issuer.certificate.not_valid_after_utc.timestamp()
        yield _gauges("certificate_expiry_timestamp_seconds", "When the first certificate expires", "role", expiries)
