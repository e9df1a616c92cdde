"""A stored run in the words of Puppet's report format, which PuppetDB's API and report processors both speak."""

from typing import Final

from muster_model.report import Log

REPORT_FORMAT: Final = 12
EVENT_STATUSES: Final = {"changed": "success", "pending": "noop", "failed": "failure"}


def cached_status(catalog: str | None) -> str | None:
    if catalog is None:
        return None
    return "on_failure" if catalog == "last_good" else "not_used"


def puppet_version(release: str) -> str:
    """A gateway gives the release of Puppet's agent as `Puppet 8.10.0`, and muster's agent gives its own bare."""
    return release.removeprefix("Puppet ") if " " in release else f"muster {release}"


def with_error(logs: list[Log], error: str | None) -> list[Log]:
    """When muster's agent gets no catalog it applies nothing, and so logs nothing. Puppet's logs why."""
    if error and not any(log.level == "err" for log in logs):
        return [*logs, Log(level="err", message=error)]
    return logs
