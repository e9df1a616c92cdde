"""How dpkg, RPM and RubyGems order versions, and ranges such as `>=1.2 <2`."""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from muster_agent.errors import ResourceError

Comparison = Callable[[str, str], int]
_SIGNS = {"=": (0,), "==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1), "~>": (0, 1)}
_BOUND = re.compile(r"(~>|[<>=!]=|[<>=])\s*([^\s,<>=!]+)[\s,]*")


def is_range(text: str) -> bool:
    return text.startswith(("<", ">", "=", "!", "~"))


def in_range(version: str, bounds: str, compare: Comparison) -> bool:
    if _BOUND.sub("", bounds):
        raise ResourceError(f"{bounds!r} is not a range of versions, such as '>=1.2 <2'")
    for operator, bound in _BOUND.findall(bounds):
        if compare(version, bound) not in _SIGNS[operator]:
            return False
        if operator == "~>":
            fixed = bound.split(".")[:-1] or [bound]
            if compare(".".join(version.split(".")[: len(fixed)]), ".".join(fixed)):
                return False
    return True


def _sign(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)


def _split(version: str) -> tuple[int, str, str]:
    """The epoch, the upstream version, and the packager's release."""
    epoch = re.match(r"(\d+):", version)
    rest = version[epoch.end() :] if epoch else version
    upstream, dash, release = rest.rpartition("-")
    return int(epoch[1]) if epoch else 0, upstream if dash else rest, release if dash else ""


def compare_debian(left: str, right: str) -> int:
    first, second = _split(left), _split(right)
    return _sign(first[0], second[0]) or _debian_part(first[1], second[1]) or _debian_part(first[2], second[2])


def _debian_part(left: str, right: str) -> int:
    def runs(text: str) -> list[tuple[list[int], int]]:
        pairs = re.findall(r"(\D*)(\d*)", text)
        return [([*map(_debian_weight, word), 0], int(digits or 0)) for word, digits in pairs]

    return next((_sign(a, b) for a, b in zip_longest(runs(left), runs(right), fillvalue=([0], 0)) if a != b), 0)


def _debian_weight(character: str) -> int:
    """A tilde sorts before the end of the text, and letters before other characters."""
    if character == "~":
        return -1
    return ord(character) if character.isalpha() else ord(character) + 256


def compare_rpm(left: str, right: str) -> int:
    """An epoch or a release that `right` leaves out matches any."""
    first, second = _split(left), _split(right)
    return (
        (_sign(first[0], second[0]) if ":" in right else 0)
        or _sign(_rpm_key(first[1]), _rpm_key(second[1]))
        or (_sign(_rpm_key(first[2]), _rpm_key(second[2])) if second[2] else 0)
    )


def _rpm_key(text: str) -> list[tuple[int, int | str]]:
    marks = {"~": -1, "^": 1}
    parts = re.findall(r"[0-9]+|[a-zA-Z]+|[~^]", text)
    return [*((3, int(part)) if part.isdecimal() else (marks.get(part, 2), part) for part in parts), (0, "")]


def compare_gem(left: str, right: str) -> int:
    def segments(text: str) -> list[tuple[int, int | str]]:
        # A word marks a prerelease, which sorts before any number.
        return [(1, int(part)) if part.isdecimal() else (0, part) for part in re.findall(r"[0-9]+|[a-zA-Z]+", text)]

    return next((_sign(a, b) for a, b in zip_longest(segments(left), segments(right), fillvalue=(1, 0)) if a != b), 0)
