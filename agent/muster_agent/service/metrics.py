"""An agent's own metrics, for the operators who ask for them."""

from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge

from muster_proto.messages import Report


class Metrics:
    """The Prometheus series of the agent's runs, its spool and its certificate."""

    def __init__(self, spooled: Callable[[], float], certificate_expiry: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        self._runs = Counter("muster_agent_runs", "Runs, by how they ended.", ["status"], registry=registry)
        for status in Report.Status.DESCRIPTOR.values:
            self._runs.labels(status.name.lower())
        self._ended = Gauge("muster_agent_last_run_timestamp_seconds", "When the last run ended.", registry=registry)
        self._took = Gauge("muster_agent_last_run_duration_seconds", "How long the last run took.", registry=registry)
        self._resources = Gauge("muster_agent_resources", "Resources of the last run.", ["state"], registry=registry)
        Gauge("muster_agent_spooled_reports", "Reports not sent yet.", registry=registry).set_function(spooled)
        Gauge(
            "muster_agent_certificate_expiry_timestamp_seconds", "When its certificate expires.", registry=registry
        ).set_function(certificate_expiry)

    def observe(self, report: Report, counts: Mapping[str, int]) -> None:
        self._runs.labels(Report.Status.Name(report.status).lower()).inc()
        self._ended.set(report.finished)
        self._took.set(report.finished - report.started)
        for state, count in counts.items():
            self._resources.labels(state).set(count)
