"""The times at which a resource may have its turn."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Resource
from muster_agent.types.markers import Marker

_SECONDS = {"hourly": 3600, "daily": 86400, "weekly": 604800, "monthly": 2592000}
_PERIODS = (*_SECONDS, "never")
_DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TIME = r"(\d+)(?::(\d+))?(?::(\d+))?"


class Timetable(NamedTuple):
    """A schedule resource's parameters."""

    period: str = ""
    repeat: int = 1
    by_number: bool = False
    ranges: tuple[tuple[int, int], ...] = ()
    """In seconds since midnight."""
    weekdays: frozenset[int] = frozenset(range(7))
    """Sunday is 0."""

    def is_due(self, checked: float, now: datetime) -> bool:
        return self._in_range(now) and self._period_passed(checked, now)

    def _in_range(self, now: datetime) -> bool:
        today, second = now.isoweekday() % 7, now.hour * 3600 + now.minute * 60 + now.second
        for start, end in self.ranges or ((0, 86400),):
            if second >= start and (second <= end or end <= start) and today in self.weekdays:
                return True
            # A range that runs past midnight belongs to the day on which it starts.
            if second <= end <= start and (today - 1) % 7 in self.weekdays:
                return True
        return False

    def _period_passed(self, checked: float, now: datetime) -> bool:
        if self.period not in _SECONDS:
            return self.period != "never"
        if not self.by_number:
            return now.timestamp() - checked >= _SECONDS[self.period] // self.repeat
        unit = {"hourly": "%Y %j %H", "daily": "%Y %j", "weekly": "%Y %U", "monthly": "%Y %m"}[self.period]
        return datetime.fromtimestamp(checked).strftime(unit) != now.strftime(unit)


class Schedule(Marker[Timetable]):
    """A timetable, which other resources name in `schedule`."""

    parameters = ("period", "periodmatch", "range", "repeat", "weekday")
    resolves_early = True

    def parse(self, resource: Resource) -> Timetable:
        return timetable(resource)


def find_schedule(name: str, find: Callable[[str, str], Resource | None]) -> Timetable | None:
    if (resource := find("schedule", name)) is not None:
        return timetable(resource)
    if name == "puppet":
        return Timetable("hourly", 2)
    return Timetable(name) if name in _PERIODS else None


def timetable(resource: Resource) -> Timetable:
    by_number = resource.choice("periodmatch", ("distance", "number"), "distance") == "number"
    repeat = int(resource.number("repeat", 1))
    if repeat < 1 or (by_number and repeat != 1):
        raise ResourceError("repeat must be at least 1, and just 1 with periodmatch => number")
    ranges = tuple(map(_range, resource.texts("range")))
    weekdays = frozenset(map(_weekday, resource.texts("weekday"))) or frozenset(range(7))
    return Timetable(resource.choice("period", _PERIODS, ""), repeat, by_number, ranges, weekdays)


def _range(text: str) -> tuple[int, int]:
    found = re.fullmatch(rf"\s*{_TIME}\s*-\s*{_TIME}\s*", text)
    numbers = [int(part or 0) for part in found.groups()] if found else []
    if not numbers or max(numbers[0::3]) > 23 or max(numbers[1::3]) > 59:
        raise ResourceError(f"{text!r} is not a range of times such as '22:00 - 04:30'")
    return numbers[0] * 3600 + numbers[1] * 60 + numbers[2], numbers[3] * 3600 + numbers[4] * 60 + numbers[5]


def _weekday(text: str) -> int:
    for number, day in enumerate(_DAYS):
        if text == str(number) or (len(text) >= 3 and day.startswith(text.lower())):
            return number
    raise ResourceError(f"{text!r} is not a day of the week")
