"""When a schedule is due, as pure functions of the time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Final
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from muster_proto.errors import Refused

LATE_SECONDS: Final = 3600.0
"""How late a start may be, after an outage, where no window is set."""


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise Refused(f"There is no time zone {name!r}. Name one such as Europe/Oslo or UTC.") from None


@dataclass(frozen=True)
class Timing:
    """The times of one schedule. Without `cron` it has only its first."""

    cron: str | None
    timezone: str
    window: float | None
    """Seconds from each time, after which nothing more is started."""
    until: float | None

    def first(self, at: float | None, now: float) -> float:
        """With a cron expression, `at` is the earliest that the first may be."""
        if at is not None and at < now - 60:
            raise Refused(f"That time has passed. It was read as in {self.timezone}, unless it has an offset.")
        first = at if self.cron is None else self.after(now if at is None else max(now, at - 1))
        if first is None or (self.until is not None and first > self.until):
            raise Refused("This schedule would never start anything")
        return first

    def after(self, moment: float) -> float | None:
        """Clocks that change for summer are taken as Debian's cron takes them: a fixed time comes once that day."""
        if self.cron is None:
            return None
        try:
            if len(self.cron.split()) != 5:
                raise CronSimError("It needs five fields: minute, hour, day, month and day of the week")
            found = next(CronSim(self.cron, datetime.fromtimestamp(moment, zone_named(self.timezone))), None)
        except CronSimError as error:
            raise Refused(f"{self.cron!r} is not a cron expression. {error}") from None
        if found is None or (self.until is not None and found.timestamp() > self.until):
            return None
        return found.timestamp()

    def latest_start(self, due: float) -> float:
        return due + (self.window or LATE_SECONDS)

    def after_missed(self, due: float, now: float) -> float | None:
        """The next that can still be started, so that a long outage is passed over in one step."""
        return self.after(max(due, now - (self.window or LATE_SECONDS)))
