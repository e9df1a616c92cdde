"""`versioncmp`, which orders version strings of any shape."""

import re
from functools import lru_cache
from typing import Final

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin

_PART: Final = re.compile(r"[-.]|[0-9]+|[^-.0-9]+")


@builtin("versioncmp", "String", "String", "Boolean?")
@lru_cache(maxsize=1024)
def versioncmp(left: str, right: str, ignore_trailing_zeroes: bool = False) -> int:
    if ignore_trailing_zeroes:
        left, right = _without_zeroes(left), _without_zeroes(right)
    for ours, theirs in zip(_PART.findall(left), _PART.findall(right), strict=False):
        if ours == theirs:
            continue
        for separator in "-.":
            if separator in (ours, theirs):
                return -1 if ours == separator else 1
        if "1" <= ours[0] <= "9" and "1" <= theirs[0] <= "9" and len(ours) != len(theirs):
            return 1 if len(ours) > len(theirs) else -1
        left, right = ours.upper(), theirs.upper()
        break
    return (left > right) - (left < right)


def _without_zeroes(version: str) -> str:
    """As in Puppet, the zero of a last part such as 10 goes too."""
    if not version.strip("-"):
        raise PuppetError("versioncmp() can't drop the trailing zeroes of an empty version")
    release, dash, rest = version.rstrip("-").partition("-")
    return release.rstrip(".0") + dash + rest
