"""Semantic versions, and ranges of them in npm's notation."""

import re
from functools import reduce, total_ordering
from typing import Any, Final, NamedTuple

from muster_language.errors import PuppetError

_NUMBER: Final = "0|[1-9][0-9]{0,99}"
_PARTS: Final = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_QUALIFIERS: Final = rf"(?:-({_PARTS}))?(?:\+({_PARTS}))?"
_VERSION: Final = rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER}){_QUALIFIERS}\n?"
_PARTIAL: Final = rf"([xX*]|{_NUMBER})(?:\.([xX*]|{_NUMBER})(?:\.([xX*]|{_NUMBER}){_QUALIFIERS})?)?"


@total_ordering
class SemVer:
    """A semantic version. `order` sorts versions by their precedence."""

    __slots__ = ("build", "major", "minor", "order", "patch", "prerelease")

    def __init__(
        self, major: int, minor: int, patch: int, prerelease: str | None = None, build: str | None = None
    ) -> None:
        self.major, self.minor, self.patch = major, minor, patch
        self.prerelease = prerelease
        self.build = build
        parts = prerelease.split(".") if prerelease else []
        ranked = [(0, len(part), part) if part.isdigit() else (1, 0, part) for part in parts]
        self.order: tuple[Any, ...] = (major, minor, patch, prerelease is None, ranked)

    @staticmethod
    def parse(text: str) -> "SemVer":
        version = SemVer.read(text)
        if version is None:
            raise PuppetError(f"'{text}' is not a semantic version, such as 1.2.3")
        return version

    @staticmethod
    def read(text: str) -> "SemVer | None":
        match = re.fullmatch(_VERSION, text)
        if match is None or re.search(r"(?:^|\.)0[0-9]+(?:\.|$)", match[4] or ""):
            return None
        return SemVer(int(match[1]), int(match[2]), int(match[3]), match[4], match[5])

    def __hash__(self) -> int:
        return hash(self.order[:3])

    def __eq__(self, other: object) -> bool:
        return type(other) is SemVer and self.order == other.order and self.build == other.build

    def __lt__(self, other: "SemVer") -> bool:
        return self.order < other.order

    def __str__(self) -> str:
        prerelease = "" if self.prerelease is None else f"-{self.prerelease}"
        return f"{self.major}.{self.minor}.{self.patch}{prerelease}" + (f"+{self.build}" if self.build else "")

    __repr__ = __str__


LOWEST: Final = SemVer(0, 0, 0, "")
HIGHEST: Final = SemVer(10**100, 0, 0)


class Interval(NamedTuple):
    """The versions between two bounds, either of which may be left out."""

    low: SemVer = LOWEST
    high: SemVer = HIGHEST
    without_low: bool = False
    without_high: bool = False

    def start(self) -> tuple[Any, ...]:
        return self.low.order, self.without_low

    def end(self) -> tuple[Any, ...]:
        return self.high.order, not self.without_high

    def includes(self, version: SemVer) -> bool:
        if self.low is self.high:
            return version == self.low
        if not self.start() < (version.order, 0.5) < self.end():
            return False
        # A prerelease counts only where a bound names a prerelease of the same version.
        named = any(bound.prerelease and bound.order[:3] == version.order[:3] for bound in (self.low, self.high))
        return not version.prerelease or named or self == Interval()

    def covers(self, other: "Interval") -> bool:
        return self.start() <= other.start() and other.end() <= self.end()

    def __str__(self) -> str:
        if self.low == self.high:
            return str(self.low)
        bounds = []
        if self.low != LOWEST:
            bounds.append(f">{self.low}" if self.without_low else f">={self.low}")
        if self.high != HIGHEST:
            bounds.append(f"<{self.high}" if self.without_high else f"<={self.high}")
        return " ".join(bounds) or "*"


def _between(start: Interval, end: Interval) -> Interval:
    return Interval(start.low, end.high, start.without_low, end.without_high)


def _overlap(one: Interval, other: Interval) -> Interval:
    return _between(max(one, other, key=Interval.start), min(one, other, key=Interval.end))


def _comparison(operator: str, partial: str) -> Interval:
    match = re.fullmatch(_PARTIAL, partial)
    if match is None:
        raise ValueError(partial)
    major, minor, patch = (int(part) if part and part.isdigit() else None for part in match.groups()[:3])
    floor = SemVer(major or 0, minor or 0, patch or 0, match[4], match[5])
    if operator == ">=":
        return Interval(floor)
    if operator == "<":
        return Interval(LOWEST, floor, False, True)
    if major is None:
        return Interval(HIGHEST, LOWEST) if operator == ">" else Interval()
    whole = minor is not None and patch is not None
    ceiling = SemVer(major + 1, 0, 0) if minor is None or (operator == "^" and major) else SemVer(major, minor + 1, 0)
    if operator == ">":
        return Interval(floor, HIGHEST, True) if whole else Interval(ceiling)
    if operator == "<=":
        return Interval(LOWEST, floor) if whole else Interval(LOWEST, ceiling, False, True)
    return Interval(floor, floor) if whole and operator in ("", "=") else Interval(floor, ceiling, False, True)


def _interval(text: str) -> Interval:
    words = re.split(r"\s+", text.rstrip()) if text else []
    if len(words) == 3 and words[1] == "-":
        return Interval(_comparison(">=", words[0]).low, _comparison(">=", words[2]).low)
    splits = [re.split(r"^(<=|>=|~>|~=|[<>=~^]?)", word, maxsplit=1) for word in words]
    return reduce(_overlap, [_comparison(operator, partial) for _, operator, partial in splits], Interval())


def merged(intervals: list[Interval]) -> tuple[Interval, ...]:
    """The same versions in as few intervals as can hold them, in order."""
    result: list[Interval] = []
    for interval in sorted(intervals, key=Interval.start):
        if interval.start() >= interval.end():
            continue
        if result and interval.start() <= result[-1].end():
            result[-1] = _between(result[-1], max(result[-1], interval, key=Interval.end))
        else:
            result.append(interval)
    return tuple(result)


class SemVerRange:
    """A set of versions, as intervals that don't overlap."""

    __slots__ = ("intervals", "text")

    def __init__(self, intervals: list[Interval], text: str | None = None) -> None:
        self.intervals = merged(intervals)
        self.text = text or " || ".join(map(str, self.intervals))

    @staticmethod
    def parse(text: str) -> "SemVerRange":
        try:
            options = re.split(r"\s*\|\|\s*", re.sub(r"([><=~^])(?:\s+|v)", r"\1", text))
            return SemVerRange([_interval(option) for option in options if option or not any(options)], text)
        except ValueError:
            raise PuppetError(f"'{text}' is not a range of versions, such as '>=1.2.0 <2.0.0' or '1.x'") from None

    def includes(self, version: object) -> bool:
        """Whether `version`, a SemVer or its text, is in the range."""
        if type(version) is str:
            version = SemVer.read(version)
        return type(version) is SemVer and any(interval.includes(version) for interval in self.intervals)

    def __hash__(self) -> int:
        return hash(self.intervals)

    def __eq__(self, other: object) -> bool:
        return type(other) is SemVerRange and self.intervals == other.intervals

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return " || ".join(map(str, self.intervals)) or "<0.0.0"
