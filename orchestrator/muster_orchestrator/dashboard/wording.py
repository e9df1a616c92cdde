"""Puts times, numbers, values and diffs into the words that pages show."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from muster_model.targets.syntax import quoted
from muster_model.text import visible

_UNITS: Final = ((86_400, "d"), (3600, "h"), (60, "min"))
_DIFF_MARKS: Final = {"+": "added", "-": "removed", "@": "place", "\\": "place"}


def duration(seconds: object) -> str:
    """A node may have sent anything in place of a number."""
    if not isinstance(seconds, int | float) or seconds < 0:
        return "n/a"
    for size, unit in _UNITS:
        if seconds >= 2 * size:
            return f"{seconds // size:,.0f} {unit}"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"


def ago(at: float) -> str:
    seconds = time.time() - at
    return "just now" if seconds < 10 else f"{duration(seconds)} ago"


def clock(at: float, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return time.strftime(form, time.gmtime(at))


def percent(part: float, whole: float) -> str:
    """Rounded down, so that one bad node in ten thousand never reads as 100%."""
    return f"{math.floor(part * 1000 / whole) / 10:g}%" if whole else "n/a"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def value_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def diff_lines(diff: object) -> Iterator[tuple[str, str]]:
    """Each line of a unified diff, after its kind."""
    for line in str(diff).removesuffix("\n").split("\n"):
        yield _DIFF_MARKS.get(line[:1], "same"), line


def anchor(value: Any) -> str:
    """An element's id that follows from its content, so that an update finds the same element again."""
    return hashlib.sha256(value_text(value).encode(errors="replace")).hexdigest()[:16]


FILTERS: Final[dict[str, Callable[..., Any]]] = {
    "number": "{:,}".format,
    "anchor": anchor,
    **{
        each.__name__: each
        for each in (duration, ago, clock, percent, counted, value_text, diff_lines, quoted, visible)
    },
}
