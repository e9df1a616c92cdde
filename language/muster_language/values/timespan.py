"""Lengths of time, and their formats."""

import re
from collections.abc import Sequence
from functools import total_ordering
from typing import Final, NamedTuple

from muster_language.errors import PuppetError

SECOND: Final = 10**9
DEFAULT_FORMATS: Final = (
    *("%D-%H:%M:%S.%-N", "%H:%M:%S.%-N", "%M:%S.%-N", "%S.%-N"),
    *("%D-%H:%M:%S", "%H:%M:%S", "%D-%H:%M", "%S"),
)
# For each directive: its nanoseconds, how many make the next unit, and its usual width.
_UNITS: Final = {
    "D": (86_400 * SECOND, 1, 1),
    "H": (3_600 * SECOND, 24, 2),
    "M": (60 * SECOND, 60, 2),
    "S": (SECOND, 60, 2),
    "L": (10**6, 1_000, 3),
    "N": (1, SECOND, 9),
}


@total_ordering
class TimeValue:
    """What a Timespan and a Timestamp share: a count of nanoseconds."""

    __slots__ = ("nanoseconds",)

    def __init__(self, nanoseconds: int) -> None:
        self.nanoseconds = nanoseconds

    @property
    def seconds(self) -> float:
        return self.nanoseconds / SECOND

    def __hash__(self) -> int:
        return hash(self.nanoseconds)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.nanoseconds == other.nanoseconds

    def __lt__(self, other: "TimeValue") -> bool:
        return self.nanoseconds < other.nanoseconds

    def __repr__(self) -> str:
        return f"{type(self).__name__}('{self}')"


def to_nanoseconds(seconds: float) -> int:
    try:
        return int(seconds * SECOND)
    except (OverflowError, ValueError):
        raise PuppetError(f"{seconds} seconds is too long a time") from None


class _Field(NamedTuple):
    """One directive of a Timespan's format, such as `%H`."""

    letter: str
    padding: str
    width: int | None
    total: bool
    """The largest unit of a format takes all that is above it too."""

    def show(self, nanoseconds: int) -> str:
        size, limit, width = _UNITS[self.letter]
        width = self.width or width
        if self.letter == "N" and width < 9:
            size = 10 ** (9 - width)
            limit = 10**width
        digits = str(nanoseconds // size if self.total or self.letter == "D" else nanoseconds // size % limit)
        if self.letter not in "LN":
            filler = " " if self.padding == "_" else "0"
            return digits if self.padding == "-" else digits.rjust(width, filler)
        if not self.total and self.padding != "0":
            digits = digits.rstrip("0") or "0"
        return digits if self.padding == "-" else digits.ljust(width)

    def pattern(self) -> str:
        digit = r"[0-9\s]" if self.padding == "_" else "[0-9]"
        if self.width is not None:
            return f"({digit}{{{1 if self.padding == '-' else self.width},{self.width}}})"
        return f"({digit}+)" if self.total else f"({digit}{{1,{_UNITS[self.letter][2]}}})"

    def read(self, digits: str) -> int:
        if self.letter in "LN":
            return int(digits) * int(10 ** max(0, 9 - len(digits)))
        return int(digits) * _UNITS[self.letter][0]


def _segments(template: str) -> list[str | _Field]:
    found = list(re.finditer(r"(?s)%([-_0]?)([0-9]{0,3})(.?)|[^%]+", template))
    letters = [match[3] for match in found]
    largest = next((letters.index(letter) for letter in _UNITS if letter in letters), None)
    segments: list[str | _Field] = []
    for index, match in enumerate(found):
        if match[3] is None or match[3] == "%":
            segments.append(match[3] or match[0])
        elif match[3] in _UNITS:
            segments.append(_Field(match[3], match[1] or "0", int(match[2] or 0) or None, index == largest))
        else:
            raise PuppetError(f"'{match[0]}' in '{template}' is not one of a Timespan's %D, %H, %M, %S, %L and %N")
    return segments


class Timespan(TimeValue):
    """A duration, in nanoseconds."""

    __slots__ = ()

    @staticmethod
    def parse(text: str, formats: str | Sequence[str] | None = None) -> "Timespan":
        formats = [formats] if isinstance(formats, str) else formats or DEFAULT_FORMATS
        for template in formats:
            segments = _segments(template)
            fields = [segment for segment in segments if isinstance(segment, _Field)]
            pattern = "".join(re.escape(part) if isinstance(part, str) else part.pattern() for part in segments)
            match = re.fullmatch("-?" + pattern, text) if len(text) < 1_000 else None
            if match is None or any(field.total and field.letter in "LN" for field in fields):
                continue
            groups = [group.lstrip() for group in match.groups()]
            if all(group.isdigit() for group in groups):
                total = sum(field.read(group) for field, group in zip(fields, groups, strict=True))
                return Timespan(-total if text.startswith("-") else total)
        raise PuppetError(f"'{text}' is not a Timespan in the form {' or '.join(formats)}")

    def format(self, template: str) -> str:
        length = abs(self.nanoseconds)
        text = "".join(part if isinstance(part, str) else part.show(length) for part in _segments(template))
        return "-" + text if self.nanoseconds < 0 else text

    def __str__(self) -> str:
        return self.format(DEFAULT_FORMATS[0])
