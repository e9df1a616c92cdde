"""Finds a heredoc's options and its text."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from typing import Final

from muster_language.syntax.tokens import BLANKS, ScanError

_OPENING: Final = re.compile(
    r"@\(([^:/\r\n)]++)(?::[ \t]*+([a-z][a-zA-Z0-9_+]++)[ \t]*+)?(?:/([\w$]*+)[ \t]*+)?\)", re.ASCII
)
_ESCAPES: Final = "trnsuL$"


@dataclass(frozen=True, slots=True)
class Opening:
    """What stands between `@(` and `)`."""

    tag: str
    interpolates: bool
    syntax: str
    escapes: str
    end: int


@dataclass(frozen=True, slots=True)
class Body:
    """A heredoc's text less its margin. Each line has a start in that text, and an origin in the file."""

    text: str
    starts: list[int]
    origins: list[int]
    end: int

    def origin(self, offset: int) -> int:
        line = bisect_right(self.starts, offset) - 1
        return self.origins[line] + offset - self.starts[line]


def read_opening(text: str, start: int) -> Opening:
    found = _OPENING.match(text, start)
    if found is None:
        raise ScanError("A heredoc opens with @(TAG), @(TAG:syntax) or @(TAG/escapes)", start)
    tag = found[1].strip(" \t\f\v\0")
    interpolates = len(tag) > 1 and tag[0] == tag[-1] == '"'
    if interpolates:
        tag = tag[1:-1].strip(" \t\f\v\0")
    if not tag:
        raise ScanError("This heredoc's tag is empty", start)
    flags = found[3]
    if flags and (len(set(flags)) < len(flags) or not set(flags) <= set(_ESCAPES)):
        raise ScanError(f"A heredoc's escapes are some of {_ESCAPES}, each at most once", start)
    escapes = "" if flags is None else "\\" + (flags or _ESCAPES)
    return Opening(tag, interpolates, found[2] or "", escapes, found.end())


def read_body(text: str, start: int, tag: str) -> Body:
    """Reads lines from `start`. As in Puppet, any line that ends with the tag closes the heredoc."""
    lines: list[tuple[int, str]] = []
    position = start
    while position < len(text):
        end = text.find("\n", position) + 1 or len(text)
        line = text[position:end]
        bare = line.removesuffix("\n").removesuffix("\r").rstrip(BLANKS)
        if bare.endswith(tag):
            return _trim(lines or [(start, "")], bare[: -len(tag)].rstrip(BLANKS), end)
        lines.append((position, line))
        position = end
    raise ScanError(f"No line closes this heredoc with {tag}", start)


def _trim(lines: list[tuple[int, str]], marks: str, end: int) -> Body:
    drops_break = marks.endswith("-")
    marks = marks.removesuffix("-").rstrip(BLANKS)
    margin = marks[len(marks[:-1].rstrip(BLANKS)) : -1] if marks.endswith("|") else ""
    kept = []
    starts = []
    origins = []
    length = 0
    for origin, line in lines:
        rest = line.removeprefix(margin)
        kept.append(rest)
        starts.append(length)
        origins.append(origin + len(line) - len(rest))
        length += len(rest)
    text = "".join(kept)
    if drops_break and text.endswith("\n"):
        text = text[:-1].removesuffix("\r")
    return Body(text, starts, origins, end)
