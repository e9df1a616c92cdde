"""Faults in users' code and data, and the places that they point at."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class Source:
    """The text of one file, under the name that messages give it."""

    __slots__ = ("_lines", "_starts", "path", "text")

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._starts: list[int] | None = None
        self._lines: dict[int, int] = {}

    def line_at(self, offset: int) -> int:
        line = self._lines.get(offset)
        if line is None:
            line = self._lines[offset] = bisect_right(self.line_starts(), offset)
        return line

    def line_starts(self) -> list[int]:
        if self._starts is None:
            self._starts = [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]
        return self._starts

    def at_line(self, line: int, column: int = 1) -> "Place":
        starts = self.line_starts()
        offset = starts[min(max(line, 1), len(starts)) - 1] + column - 1
        return Place(self, offset, offset + 1)


class Place(NamedTuple):
    """A span of a source, as offsets in characters."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.source.line_at(self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts()[self.line - 1] + 1

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The line of this place, with carets under the span."""
        column = self.column - 1
        text = self.source.text[self.start - column :].partition("\n")[0].rstrip("\r").replace("\t", " ")
        skipped = max(0, column - 80)
        text = text[skipped : skipped + 160]
        column = column - skipped
        carets = "^" * max(1, min(self.end - self.start, len(text) - column))
        return f"{self.line:5} | {text}\n      | {' ' * column}{carets}"


class PuppetError(Exception):
    """Code or data that cannot be compiled.

    Whoever finds the fault gives the cause. The evaluator adds the place when there is none, and the calls that led
    there.
    """

    def __init__(self, message: str, place: Place | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place
        self.hint = hint
        self.trail: list[Place] = []

    def at(self, place: Place | None) -> "PuppetError":
        """Sets the place if there is none yet, and otherwise notes `place` as a step on the way to it."""
        if place is None:
            return self
        if self.place is None:
            self.place = place
            return self
        last = self.trail[-1] if self.trail else self.place
        if len(self.trail) < 12 and (last.source is not place.source or last.line != place.line):
            self.trail.append(place)
        return self

    def __str__(self) -> str:
        lines = [f"{self.place}: {self.message}", self.place.excerpt()] if self.place else [self.message]
        if self.hint:
            lines.append(self.hint)
        lines += [f"  from {place}" for place in dict.fromkeys(map(str, self.trail))]
        return "\n".join(lines)


def closest(name: str, known: Iterable[str]) -> str | None:
    """The one of `known` that a mistyped name most likely meant."""
    import difflib

    close = difflib.get_close_matches(name, [each for each in known if each != name], n=1, cutoff=0.75)
    return close[0] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    meant = closest(name, known)
    return f"Did you mean {meant}?" if meant else None


class CallError(PuppetError):
    """A function is unknown, or cannot take its arguments. Module Ruby can rescue it as an `ArgumentError`."""


class MissingKeyError(PuppetError):
    """A lookup found nothing. Module Ruby can rescue it as a `Puppet::DataBinding::LookupError`."""


class RubyKilledError(PuppetError):
    """Ruby's process was killed, probably by no fault of the code, so another try may succeed."""
