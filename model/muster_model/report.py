"""What one run did on a node, whichever agent made it. In JSON these records are what is sent, stored and shown."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Final, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import replace

from muster_model.redaction import Secrets

FORMAT: Final = 1
LEVELS: Final = ("debug", "info", "notice", "warning", "err", "alert", "emerg", "crit")
LONGEST_VALUE: Final = 1000
"""How much of a property's value an event shows."""

PLAIN_STATES: Final = frozenset({"absent", "present", "file", "directory", "link"})
"""Values of `ensure`, which tell nothing of a secret."""
_CHECKSUM: Final = re.compile(r"\b[0-9a-f]{32,128}\b")
_COMMAND_OUTPUT: Final = re.compile(r"(?<=returned )(\d+): .+", re.DOTALL)
_FAULTS: Final = LEVELS[LEVELS.index("err") :]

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
    edited: bool = False
    """An intended change also found the content edited on the node, which counts as drift."""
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

    def without(self, secrets: Secrets, private: Collection[str] = ()) -> Self:
        """`private` are the parameters that hold a secret, or did."""
        events = [_event_without(event, secrets, private) for event in self.events]
        return replace(
            self,
            ref=secrets.blank(self.ref),
            title=secrets.blank(self.title),
            path=[secrets.blank(container) for container in self.path],
            message=self.message and _fault_without(self.message, secrets, bool(private)),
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
            counts["drift"] += outcome.edited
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

    def without(self, secrets: Secrets, places: Mapping[str, Collection[str]] | None = None) -> Self:
        """For a report whose agent did not know its catalog's secrets, nor the places of those and of former ones."""
        private = {each.ref: places[each.ref] for each in self.resources if places and each.ref in places}
        failed = any(each.status == "failed" and each.ref in private for each in self.resources)
        # A notify logs its message with no source.
        notices = (each for each in self.resources if "message" in private.get(each.ref, ()))
        secrets.update(event.desired for each in notices for event in each.events)
        hidden = replace(
            self,
            error=self.error and _fault_without(self.error, secrets, failed),
            logs=[_log_without(log, secrets, private, failed) for log in self.logs],
        )
        return hidden.with_outcomes([each.without(secrets, private.get(each.ref, ())) for each in self.resources])


def _tells_of(name: str, private: Collection[str]) -> bool:
    """Whether what Puppet says under a property's name may come from one of the private parameters."""
    return name in private or (bool(private) and name in ("", "ensure", "content", "returns", "unless", "onlyif"))


def _event_without(event: Event, secrets: Secrets, private: Collection[str]) -> Event:
    # The old value of a secret is a secret too, though nothing marks it as one.
    plain = event.diff is None and PLAIN_STATES.issuperset((event.previous, event.desired))
    holds_secret = any(map(secrets.within, (event.previous, event.desired, event.diff or "")))
    if plain or not (holds_secret or _tells_of(event.property, private)):
        return event
    return replace(event, previous=secrets.mask, desired=secrets.mask, diff=None, redacted=True)


def _fault_without(message: str, secrets: Secrets, private: bool) -> str:
    """A fault must stay readable. Of a resource with a secret, it loses checksums and what a command printed."""
    if private:
        message = _CHECKSUM.sub(secrets.mask, _COMMAND_OUTPUT.sub(rf"\1: {secrets.mask}", message))
    return secrets.blank(message)


def _log_without(log: Log, secrets: Secrets, private: Mapping[str, Collection[str]], failed: bool) -> Log:
    """A diff or a note of a change has the old value beside the new, so it goes whole."""
    source = log.source or ""
    # Puppet's source is the path of containers, the resource, and then perhaps a property.
    owners = [(names, source.rpartition(ref)[2].removeprefix("/")) for ref, names in private.items() if ref in source]
    is_private = any(_tells_of(name, names) for names, name in owners)
    if log.level in _FAULTS and not (is_private and source.endswith("/returns") and not _is_verdict(log.message)):
        message = _fault_without(log.message, secrets, failed)
    elif is_private:
        message = secrets.mask
    else:
        message = secrets.hide(
            _CHECKSUM.sub(secrets.mask, log.message) if private and source == "Puppet" else log.message
        )
    return Log(level=log.level, source=secrets.blank(source), message=message)


def _is_verdict(message: str) -> bool:
    """Whether a line about an exec is Puppet's own, and not the command's output at `loglevel => err`."""
    return message.startswith("change from ")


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
