"""`to_string`, which takes the formats of PostgreSQL's `to_char`. A pattern that it lacks is refused."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Final

from muster_model.errors import Refused

_MONTHS: Final = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NUMBERS: Final[dict[str, tuple[int, Callable[[datetime], int]]]] = {
    "YYYY": (4, lambda at: at.year),
    "IYYY": (4, lambda at: at.isocalendar().year),
    "YYY": (3, lambda at: at.year % 1000),
    "YY": (2, lambda at: at.year % 100),
    "Y": (1, lambda at: at.year % 10),
    "Q": (1, lambda at: (at.month + 2) // 3),
    "MM": (2, lambda at: at.month),
    "IW": (2, lambda at: at.isocalendar().week),
    "WW": (2, lambda at: (at.timetuple().tm_yday + 6) // 7),
    "W": (1, lambda at: (at.day + 6) // 7),
    "DDD": (3, lambda at: at.timetuple().tm_yday),
    "DD": (2, lambda at: at.day),
    "ID": (1, lambda at: at.isoweekday()),
    "D": (1, lambda at: at.isoweekday() % 7 + 1),
    "HH24": (2, lambda at: at.hour),
    "HH12": (2, lambda at: at.hour % 12 or 12),
    "HH": (2, lambda at: at.hour % 12 or 12),
    "MI": (2, lambda at: at.minute),
    "SSSS": (1, lambda at: at.hour * 3600 + at.minute * 60 + at.second),
    "SS": (2, lambda at: at.second),
    "MS": (3, lambda at: at.microsecond // 1000),
    "US": (6, lambda at: at.microsecond),
}
_WORDS: Final[dict[str, tuple[int, Callable[[datetime], str]]]] = {
    "MONTH": (9, lambda at: _MONTHS[at.month - 1]),
    "MON": (3, lambda at: _MONTHS[at.month - 1][:3]),
    "DAY": (9, lambda at: _DAYS[at.weekday()]),
    "DY": (3, lambda at: _DAYS[at.weekday()][:3]),
    "AM": (2, lambda at: "AM" if at.hour < 12 else "PM"),
    "PM": (2, lambda at: "AM" if at.hour < 12 else "PM"),
    "TZ": (3, lambda _: "UTC"),
}
_PATTERNS: Final = "|".join(sorted([*_NUMBERS, *_WORDS], key=len, reverse=True))
_TIME_PART: Final = re.compile(rf'"([^"]*)"|(FM)?({_PATTERNS})|([^\WT\d_])', re.IGNORECASE | re.ASCII)
_NUMBER_FORMAT: Final = re.compile(r"(FM)?([90]{1,40})(?:[.D]([90]{1,40}))?", re.IGNORECASE)


def format_time(at: datetime, form: str) -> str:
    def written(part: re.Match[str]) -> str:
        quoted, unpadded, pattern, other = part.groups()
        if other:
            raise Refused(
                f"to_string has no pattern at {form[part.start() :][:20]!r}. Put plain text in double quotes."
            )
        if pattern is None:
            return str(quoted)
        if pattern.upper() in _NUMBERS:
            width, number = _NUMBERS[pattern.upper()]
            return str(number(at)).zfill(0 if unpadded and pattern.upper() not in ("MS", "US") else width)
        width, word = _WORDS[pattern.upper()]
        cased = word(at).upper() if pattern.isupper() else word(at).lower() if pattern.islower() else word(at)
        return cased.ljust(0 if unpadded else width)

    return _TIME_PART.sub(written, form)


def format_number(number: float, form: str) -> str:
    parts = _NUMBER_FORMAT.fullmatch(form)
    if parts is None:
        raise Refused(f"to_string takes 9, 0, a point and FM for a number, and not {form[:100]!r}")
    unpadded, whole_form, fraction_form = parts[1], parts[2], parts[3] or ""
    rounded = Decimal(str(number)).quantize(Decimal(10) ** -len(fraction_form), ROUND_HALF_UP, Context(prec=400))
    whole, _, fraction = f"{rounded.copy_abs():f}".partition(".")
    whole = whole.lstrip("0") if fraction_form else whole
    if len(whole) > len(whole_form):
        whole, fraction = "#" * len(whole_form), "#" * len(fraction_form)
    whole = whole.zfill(len(whole_form.lstrip("9")))
    if unpadded:
        fraction = fraction.rstrip("0").ljust(len(fraction_form.rstrip("9")), "0")
    signed = f"-{whole}" if rounded < 0 else whole
    return signed.rjust(0 if unpadded else len(whole_form) + 1) + (f".{fraction}" if fraction_form else "")
