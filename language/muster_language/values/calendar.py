"""The Gregorian calendar for any year, and the offsets of time zones."""

import re
import time
from datetime import date
from typing import Final

from muster_language.errors import PuppetError

DAY: Final = 86_400
MONTHS: Final = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS: Final = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
SHORTHANDS: Final = {
    "c": "%a %b %e %H:%M:%S %Y",
    "D": "%m/%d/%y",
    "x": "%m/%d/%y",
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "X": "%H:%M:%S",
    "R": "%H:%M",
    "r": "%I:%M:%S %p",
    "v": "%e-%^b-%Y",
}

_EPOCH: Final = date(1970, 1, 1).toordinal()
_CYCLE_DAYS: Final = 146_097
_ZONES: Final = {
    -12: "y idlw",
    -11: "x nt",
    -10: "w hst ahst hast",
    -9: "v akst yst hdt hadt",
    -8: "u pst akdt ydt pacific",
    -7: "t mst pdt mountain",
    -6: "s cst mdt central",
    -5: "r est cdt eastern",
    -4: "q ast edt clt atlantic",
    -3: "p adt art brt clst",
    -2.5: "nst",
    -2: "o brst",
    -1.5: "ndt",
    -1: "n",
    0: "z ut utc gmt wet",
    1: "a bst cet met mez wat west",
    2: "b cest mest mesz eet sast cat",
    3: "c eest msk eat",
    4: "d msd",
    5: "e pkt",
    5.5: "ist",
    6: "f",
    7: "g ict wib",
    8: "h sgt hkt awst pht",
    9: "i jst kst",
    9.5: "acst",
    10: "k aest gst",
    10.5: "acdt",
    11: "l aedt",
    12: "m nzst nzt idle",
    13: "nzdt",
}


def civil(days: int) -> tuple[date, int]:
    """The date so many days after 1970 began, moved by whole cycles of 400 years; and the years to add back."""
    cycles, rest = divmod(days, _CYCLE_DAYS)
    return date.fromordinal(_EPOCH + rest), cycles * 400


def days_since_epoch(year: int, month: int, day: int) -> int:
    """A day past its month's end runs on into the next, as in Ruby."""
    cycles, rest = divmod(year - 2000, 400)
    return date(2000 + rest, month, 1).toordinal() - _EPOCH + day - 1 + cycles * _CYCLE_DAYS


def is_local(zone: object) -> bool:
    """Whether `zone` names the zone of the machine that compiles."""
    return isinstance(zone, str) and zone.lower() == "current"


def zone_offset(zone: str) -> int:
    """Seconds east of UTC."""
    if is_local(zone):
        return time.localtime().tm_gmtoff
    numeric = re.fullmatch(r"(?i)(?:gmt|utc?)?([-+])([0-9]{1,2}?)(?::?([0-9]{2})(?::?([0-9]{2}))?)?", zone)
    if numeric and int(numeric[2]) < 24:
        seconds = int(numeric[2]) * 3600 + int(numeric[3] or 0) * 60 + int(numeric[4] or 0)
        return -seconds if numeric[1] == "-" else seconds
    name = zone.lower().removesuffix(" standard time")
    summer = name.endswith((" daylight time", " dst"))
    for hours, names in _ZONES.items():
        if (name.split()[0] if summer else name) in names.split():
            return int((hours + summer) * 3600)
    raise PuppetError(f"'{zone}' is not a known time zone", hint="Give an offset, such as '+02:00'.")
