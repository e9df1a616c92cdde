"""Points in time."""

from collections.abc import Sequence

from muster_language.values.timespan import TimeValue


class Timestamp(TimeValue):
    """Nanoseconds since the start of 1970, in UTC."""

    __slots__ = ()

    @staticmethod
    def parse(text: str, formats: str | Sequence[str] | None = None, timezone: str | None = None) -> "Timestamp":
        from muster_language.values.strptime import parse_time

        return Timestamp(parse_time(text, formats, timezone))

    def format(self, template: str, timezone: str | None = None) -> str:
        from muster_language.values.strftime import format_time

        return format_time(self.nanoseconds, template, timezone)

    def __str__(self) -> str:
        return self.format("%FT%T.%N %Z")
