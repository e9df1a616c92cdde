"""Formats a point in time as Ruby's `strftime` does."""

import re
from collections.abc import Callable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.values.calendar import DAY, MONTHS, SHORTHANDS, WEEKDAYS, civil, zone_offset
from muster_language.values.timespan import SECOND

_DIRECTIVE: Final = re.compile(r"(?s)%([-0^#_]*)([0-9]{0,4})(:{1,3}(?=z)|E(?=[cCxXyY])|O(?=[deHkIlmMSuUVwWy])|)(.)")


class _Moment:
    """A timestamp in one time zone, split into the fields that a format can name."""

    def __init__(self, nanoseconds: int, timezone: str | None) -> None:
        self.offset = zone_offset(timezone) // 60 * 60 if timezone else 0
        self.zone = "" if timezone and timezone != "-00:00" else "UTC"
        self.epoch, self.fraction = divmod(nanoseconds, SECOND)
        days, self.seconds = divmod(self.epoch + self.offset, DAY)
        self.date, self.shift = civil(days)
        self.year = self.date.year + self.shift
        self.hour = self.seconds // 3600
        self.day_of_year = self.date.timetuple().tm_yday

    def format(self, template: str) -> str:
        return _DIRECTIVE.sub(self.field, template)

    def field(self, match: re.Match[str]) -> str:
        flags, digits, modifier, letter = match.groups()
        width = int(digits or 0)
        padding = "-" if "-" in flags else next((flag for flag in reversed(flags) if flag in "0_"), "")
        if letter in _NUMBERS:
            read, usual_width, usual_padding = _NUMBERS[letter]
            number = read(self)
            width = width or usual_width + (number < 0 and letter in "YG")
            return _padded(str(number), width, padding or usual_padding)
        if letter in "LN":
            places = width or (3 if letter == "L" else 9)
            return f"{self.fraction:09}"[:places].ljust(places, "0")
        if letter == "z":
            return self.offset_text(len(modifier), width, padding)
        if letter in SHORTHANDS:
            text = self.format(SHORTHANDS[letter])
        elif letter in _WORDS:
            text = _WORDS[letter](self)
            if "#" in flags:
                text = text.lower() if letter in "pZ" else text.upper()
        else:
            return match[0]
        text = text.upper() if "^" in flags else text
        if padding == "-" or not text:
            return text
        return text.rjust(width, "0" if padding == "0" else " ")

    def offset_text(self, colons: int, width: int, padding: str) -> str:
        hours, minutes = divmod(abs(self.offset) // 60, 60)
        by_colons = (f"{minutes:02}", f":{minutes:02}", f":{minutes:02}:00", f":{minutes:02}" if minutes else "")
        rest = by_colons[colons]
        sign = "-" if self.offset < 0 or (padding == "-" and self.zone) else "+"
        return _padded(f"{sign}{hours}", max(3, width - len(rest)), "_" if padding == "_" else "0") + rest


def _padded(number: str, width: int, padding: str) -> str:
    if padding == "-":
        return number
    return number.rjust(width) if padding == "_" else number.zfill(width)


# For each directive: its number, and its usual width and padding.
_NUMBERS: Final[dict[str, tuple[Callable[[_Moment], int], int, str]]] = {
    "Y": (lambda at: at.year, 4, "0"),
    "C": (lambda at: at.year // 100, 2, "0"),
    "y": (lambda at: at.year % 100, 2, "0"),
    "m": (lambda at: at.date.month, 2, "0"),
    "d": (lambda at: at.date.day, 2, "0"),
    "e": (lambda at: at.date.day, 2, "_"),
    "j": (lambda at: at.day_of_year, 3, "0"),
    "H": (lambda at: at.hour, 2, "0"),
    "k": (lambda at: at.hour, 2, "_"),
    "I": (lambda at: at.hour % 12 or 12, 2, "0"),
    "l": (lambda at: at.hour % 12 or 12, 2, "_"),
    "M": (lambda at: at.seconds // 60 % 60, 2, "0"),
    "S": (lambda at: at.seconds % 60, 2, "0"),
    "s": (lambda at: at.epoch, 1, "0"),
    "u": (lambda at: at.date.isoweekday(), 1, "0"),
    "w": (lambda at: at.date.isoweekday() % 7, 1, "0"),
    "G": (lambda at: at.date.isocalendar().year + at.shift, 4, "0"),
    "g": (lambda at: at.date.isocalendar().year % 100, 2, "0"),
    "V": (lambda at: at.date.isocalendar().week, 2, "0"),
    "U": (lambda at: (at.day_of_year + 6 - at.date.isoweekday() % 7) // 7, 2, "0"),
    "W": (lambda at: (at.day_of_year + 6 - at.date.weekday()) // 7, 2, "0"),
}
_WORDS: Final[dict[str, Callable[[_Moment], str]]] = {
    "B": lambda at: MONTHS[at.date.month - 1],
    "b": lambda at: MONTHS[at.date.month - 1][:3],
    "h": lambda at: MONTHS[at.date.month - 1][:3],
    "A": lambda at: WEEKDAYS[at.date.weekday()],
    "a": lambda at: WEEKDAYS[at.date.weekday()][:3],
    "p": lambda at: "AM" if at.hour < 12 else "PM",
    "P": lambda at: "am" if at.hour < 12 else "pm",
    "Z": lambda at: at.zone,
    "n": lambda _: "\n",
    "t": lambda _: "\t",
    "%": lambda _: "%",
}


def format_time(nanoseconds: int, template: str, timezone: str | None) -> str:
    if "" in re.findall(r"(?s)%[-^#_0-9]*+(.?)", template):
        raise PuppetError(f"The format '{template}' ends in the middle of a directive")
    return _Moment(nanoseconds, timezone).format(template)
