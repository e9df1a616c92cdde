"""What a gateway counts."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram


class Metrics:
    """A gateway's Prometheus metrics."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "muster_gateway_requests", "Requests from Puppet's agents.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "muster_gateway_request_duration_seconds",
            "The time to answer a request.",
            ["route"],
            buckets=(0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120),
            registry=registry,
        )
        self.waiting = Gauge("muster_gateway_waiting_requests", "Requests that wait for a worker.", registry=registry)
        self.cache_bytes = Gauge("muster_gateway_cache_bytes", "The catalogs held for nodes.", registry=registry)
        self.certificate_expiry = Gauge(
            "muster_gateway_certificate_expiry_timestamp_seconds", "When its certificate expires.", registry=registry
        )
