"""A worker's metrics. Its main process sees every request, so they are sums over its compile processes."""

from typing import Final

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from muster_model.sharing import Method
from muster_proto.amqp.topology import COMPILE_ROUTES

RESULTS: Final = ("compiled", "cached", "unchanged", "failed")
SECONDS: Final = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


class Metrics:
    """A worker's Prometheus metrics."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        requests = Counter("muster_catalog_requests", "Catalog requests answered.", ["result"], registry=registry)
        self.requests = {result: requests.labels(result) for result in RESULTS}
        compiles = Counter("muster_compiles", "Compiles, by how they shared work.", ["method"], registry=registry)
        self._compiles = {method: compiles.labels(method.value) for method in Method}
        self.compile_seconds = Histogram(
            "muster_compile_duration_seconds", "Time that a compile took.", buckets=SECONDS, registry=registry
        )
        self.queue_seconds = Histogram(
            "muster_queue_wait_seconds",
            "Time from the sending of a request until a worker began on it.",
            ["queue"],
            buckets=SECONDS,
            registry=registry,
        )
        for route in COMPILE_ROUTES:
            self.queue_seconds.labels(route.key.rpartition(".")[2])
        self.uncacheable = Counter(
            "muster_uncacheable_compiles", "Compiles that made a read that can't be replayed.", registry=registry
        )
        self.previews = Counter("muster_preview_compiles", "Compiles for plans.", registry=registry)
        self.refused = Counter(
            "muster_worker_refused_messages", "Messages that were untrusted, malformed or expired.", registry=registry
        )
        self.abandoned = Counter(
            "muster_worker_abandoned_requests", "Requests whose sender had stopped waiting.", registry=registry
        )
        self.flooded = Counter("muster_worker_flood_messages", "Messages dropped as a flood.", registry=registry)
        self.crashes = Counter("muster_worker_crashes", "Requests that ended without an answer.", registry=registry)
        self.processes = Gauge("muster_worker_processes", "Compile processes.", registry=registry)
        self.max_processes = Gauge("muster_worker_max_processes", "How far it may grow.", registry=registry)
        self.busy = Gauge("muster_worker_busy_processes", "Compile processes with a request.", registry=registry)
        self.cache_bytes = Gauge("muster_worker_cache_bytes", "Size of the catalogs in memory.", registry=registry)
        self.state_number = Gauge("muster_worker_fleet_state", "Number of the fleet state held.", registry=registry)
        self.certificate_expiry = Gauge(
            "muster_worker_certificate_expiry_timestamp_seconds", "When its certificate expires.", registry=registry
        )

    def count_compile(self, method: Method) -> None:
        self._compiles[method].inc()
