"""What a run did."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

REPORT_VERSION = 1
LEVELS = ("debug", "info", "notice", "warning", "err", "alert", "emerg", "crit")


class Log(NamedTuple):
    level: str
    source: str | None
    message: str


class Event(NamedTuple):
    property: str
    previous: str
    desired: str
    status: str
    """`changed`, `pending` or `failed`."""
    diff: str | None = None
    redacted: bool = False


class Outcome:
    """What became of one resource."""

    __slots__ = ("cause", "events", "file", "line", "message", "path", "ref", "refreshed", "seconds", "status")

    def __init__(self, ref: str, file: str | None, line: int | None, path: list[str]) -> None:
        self.ref = ref
        self.file = file
        self.line = line
        self.path = path
        self.status = "unchanged"
        self.cause: str | None = None
        """`drift`, `intended` or `flapping`. A refresh alone has no cause of its own."""
        self.refreshed = False
        self.seconds = 0.0
        self.message: str | None = None
        self.events: list[Event] = []

    @property
    def changed(self) -> bool:
        """True also of a resource that changed in part and then failed."""
        return self.refreshed or any(event.status == "changed" for event in self.events)

    def to_json(self) -> dict[str, Any]:
        type_name, _, title = self.ref[:-1].partition("[")
        return {
            "ref": printable(self.ref),
            "type": type_name.lower(),
            "title": printable(title),
            "file": self.file,
            "line": self.line,
            "path": self.path,
            "status": self.status,
            "cause": self.cause,
            "refreshed": self.refreshed,
            "seconds": round(self.seconds, 4),
            "message": self.message,
            "events": [event._asdict() for event in self.events],
        }


@dataclass
class Report:
    noop: bool = False
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    total: int = 0
    resources: list[Outcome] = field(default_factory=list)
    """Those that were not plainly unchanged."""
    logs: list[Log] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    refusal: str | None = None
    """Why nothing at all was applied."""
    fault: str | None = None
    """What went wrong with the run itself, such as its deadline."""

    @property
    def error(self) -> str | None:
        failures = (f"{printable(each.ref)}: {each.message}" for each in self.resources if each.status == "failed")
        return self.refusal or self.fault or next(failures, None)

    @property
    def status(self) -> str:
        return "failed" if self.error else "changed" if any(each.changed for each in self.resources) else "unchanged"

    @property
    def counts(self) -> dict[str, int]:
        statuses = [each.status for each in self.resources]
        causes = [each.cause for each in self.resources]
        return {
            "total": self.total,
            **{status: statuses.count(status) for status in ("changed", "failed", "skipped", "pending")},
            "refreshed": sum(each.refreshed for each in self.resources),
            **{cause: causes.count(cause) for cause in ("drift", "intended", "flapping")},
        }

    @property
    def exit_code(self) -> int:
        """Puppet's detailed exit status: 1 if nothing could be applied, else 2 for changes plus 4 for failures."""
        return 1 if self.refusal else 2 * any(each.changed for each in self.resources) + 4 * bool(self.error)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": REPORT_VERSION,
            "started": self.started.isoformat(),
            "seconds": round(self.seconds, 4),
            "status": self.status,
            "noop": self.noop,
            "error": self.error,
            "counts": self.counts,
            "resources": [each.to_json() for each in self.resources],
            "flapping": [printable(each.ref) for each in self.resources if each.cause == "flapping"],
            "logs": [log._asdict() for log in self.logs],
            "timings": {name: round(seconds, 4) for name, seconds in self.timings.items()},
        }


def printable(text: str) -> str:
    """File names and output can hold any bytes, which JSON and databases cannot."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
