"""What one run did on a node, whichever agent made it. In JSON these records are what is sent, stored and shown."""

from collections.abc import Iterable
from typing import Annotated, Final, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from muster_model.redaction import Secrets

FORMAT: Final = 1
LEVELS: Final = ("debug", "info", "notice", "warning", "err", "alert", "emerg", "crit")
LONGEST_VALUE: Final = 1000
"""How much of a property's value an event shows."""

OutcomeStatus = Literal["unchanged", "changed", "pending", "failed", "skipped"]
"""`pending` is a change that a noop run left unmade."""
Cause = Literal["drift", "intended", "flapping"]
Count = Annotated[int, Meta(ge=0, le=10**8)]
Seconds = Annotated[float, Meta(ge=0, le=1e8)]


class Log(Struct, frozen=True, kw_only=True):
    """One line of a run's log."""

    level: str
    source: str | None = None
    message: str


class Event(Struct, frozen=True):
    """The change of one property of a resource."""

    property: str
    previous: str = ""
    desired: str = ""
    status: OutcomeStatus = "changed"
    diff: str | None = None
    redacted: bool = False


class Outcome(Struct, kw_only=True):
    """What became of one resource."""

    ref: str
    type: str = ""
    """In lower case."""
    title: str = ""
    file: str | None = None
    line: int | None = None
    path: list[str] = []
    """Its containers, from the outermost."""
    status: OutcomeStatus
    cause: Cause | None = None
    """A refresh alone has no cause of its own."""
    refreshed: bool = False
    seconds: float = 0.0
    message: str | None = None
    events: list[Event] = []

    @property
    def changed(self) -> bool:
        """True also of a resource that changed in part and then failed."""
        return self.refreshed or any(event.status == "changed" for event in self.events)

    @property
    def is_corrective(self) -> bool:
        """Whether it needed a change that the catalog did not ask for anew."""
        return self.cause in ("drift", "flapping")

    def without(self, secrets: Secrets) -> Self:
        # The old value of a secret is a secret too, though nothing marks it as one.
        events = [
            replace(event, previous=secrets.mask, desired=secrets.mask, diff=None, redacted=True)
            if any(map(secrets.within, (event.previous, event.desired, event.diff or "")))
            else event
            for event in self.events
        ]
        return replace(
            self,
            ref=secrets.blank(self.ref),
            title=secrets.blank(self.title),
            path=[secrets.blank(container) for container in self.path],
            message=self.message and secrets.blank(self.message),
            events=events,
        )


class Counts(Struct, frozen=True):
    """How many resources a run had, by status and by cause."""

    total: Count = 0
    changed: Count = 0
    failed: Count = 0
    skipped: Count = 0
    pending: Count = 0
    refreshed: Count = 0
    drift: Count = 0
    intended: Count = 0
    flapping: Count = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome], total: int) -> Self:
        counts = dict.fromkeys(cls.__struct_fields__, 0) | {"total": total}
        for outcome in outcomes:
            counts["refreshed"] += outcome.refreshed
            if outcome.status != "unchanged":
                counts[outcome.status] += 1
            if outcome.cause:
                counts[outcome.cause] += 1
        return cls(**counts)


class RunReport(Struct, frozen=True, kw_only=True):
    """A finished run. One that got no catalog has only the defaults."""

    version: Literal[1] = FORMAT
    started: str | None = None
    seconds: Seconds | None = None
    status: str | None = None
    noop: bool = False
    error: str | None = None
    counts: Counts = Counts()
    resources: list[Outcome] = []
    """Those that were not plainly unchanged."""
    flapping: list[str] = []
    logs: list[Log] = []
    timings: dict[str, Seconds] = {}

    def with_outcomes(self, outcomes: list[Outcome]) -> Self:
        """The report with other outcomes, and with all that is derived from them."""
        return replace(
            self,
            resources=outcomes,
            counts=Counts.of(outcomes, self.counts.total),
            flapping=[outcome.ref for outcome in outcomes if outcome.cause == "flapping"],
        )

    def without(self, secrets: Secrets) -> Self:
        """For a report whose agent did not know all of its catalog's secrets."""
        hidden = replace(
            self,
            error=self.error and secrets.blank(self.error),
            logs=[_log_without(log, secrets) for log in self.logs],
        )
        return hidden.with_outcomes([outcome.without(secrets) for outcome in self.resources])


def _log_without(log: Log, secrets: Secrets) -> Log:
    """A diff or a note of a change has the old value beside the new, so it goes whole. A fault must stay readable."""
    message = secrets.blank(log.message) if log.level == "err" else secrets.hide(log.message)
    return Log(level=log.level, source=secrets.blank(log.source or ""), message=message)


def value_text(value: object) -> str:
    """A property's value, as an event shows it."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "absent" if value is None else str(value)


def printable(text: str) -> str:
    """File names and output can hold any bytes, which JSON and databases cannot."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
