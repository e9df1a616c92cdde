"""One line of a file that is otherwise left alone, as stdlib's file_line declares it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.lines import split_lines, terminated
from muster_agent.resource import Change, Name, Resource
from muster_agent.types.file.spec import absolute_path
from muster_agent.types.native import NativeType, names, strict_flag
from muster_language import Regexp, Value

_RAW_BYTES = ("ascii-8bit", "binary", "us-ascii", "ascii")
"""Under these, Ruby passes every byte through, as UTF-8 with escapes does here."""
_PREVIEWS_A_MISSING_FILE = (8, 3, 0)


class LineSpec(NamedTuple):
    """A file_line resource's parameters. Its patterns are compiled when they are used, as in Puppet."""

    path: str
    present: bool
    line: str
    match: Value
    after: Value
    multiple: bool
    replace: bool
    replace_all: bool
    append: bool
    match_for_absence: bool
    encoding: str

    def is_line(self, line: str) -> bool:
        return line.removesuffix("\n").removesuffix("\r") == self.line


class FileText(NamedTuple):
    """A file's lines, and the encoding in which they were read."""

    lines: list[str]
    encoding: str


class FileLine(NativeType[LineSpec, FileText]):
    """A line that a file must have, or must not."""

    parameters = names(
        """after append_on_no_match encoding ensure line match match_for_absence multiple path provider replace
        replace_all_matches_not_matching_line"""
    )

    def parse(self, resource: Resource) -> LineSpec:
        spec = LineSpec(
            path=absolute_path(resource),
            present=resource.choice("ensure", ("present", "absent"), "present") == "present",
            line=resource.text("line") or "",
            match=resource.parameters.get("match"),
            after=resource.parameters.get("after"),
            multiple=strict_flag(resource, "multiple"),
            replace=strict_flag(resource, "replace", True),
            replace_all=strict_flag(resource, "replace_all_matches_not_matching_line"),
            append=strict_flag(resource, "append_on_no_match", True),
            match_for_absence=strict_flag(resource, "match_for_absence"),
            encoding=resource.text("encoding") or "utf-8",
        )
        removes_by_match = not spec.present and spec.match is not None and spec.match_for_absence
        if "line" not in resource.parameters and not removes_by_match:
            raise ResourceError("line is needed, unless lines are removed by match and match_for_absence")
        if spec.replace_all and not (spec.replace and strict_flag(resource, "multiple", True)):
            raise ResourceError("replace_all_matches_not_matching_line needs both replace and multiple")
        return spec

    def relations(self, spec: LineSpec) -> Iterator[tuple[str, Name]]:
        yield "require", ("file", spec.path)

    def watched(self, spec: LineSpec) -> Iterator[str]:
        yield spec.path

    def observe(self, spec: LineSpec) -> FileText:
        content = self.system.read(spec.path)
        if content is None and not (self.context.noop and self.release >= _PREVIEWS_A_MISSING_FILE):
            raise ResourceError(f"there is no file {spec.path}")
        encoding = self._encoding(spec)
        try:
            return FileText(split_lines((content or b"").decode(encoding, "surrogateescape")), encoding)
        except UnicodeDecodeError:
            raise ResourceError(f"{spec.path} is not in the encoding {spec.encoding}") from None

    def _encoding(self, spec: LineSpec) -> str:
        if spec.encoding.lower() in _RAW_BYTES:
            return "utf-8"
        try:
            "a".encode(spec.encoding)
        except LookupError:
            self.context.log("warning", f"the encoding {spec.encoding} is unknown, so UTF-8 is used")
            return "utf-8"
        return spec.encoding

    def plan(self, spec: LineSpec, state: FileText) -> Iterator[Change]:
        if spec.present:
            edit, states = _addition(spec, state.lines), ("absent", "present")
        else:
            edit, states = _removal(spec, state.lines), ("present", "absent")
        if edit is not None:
            # The rest of the file is not the catalog's, and may be secret, so there is no diff.
            yield Change("ensure", *states, lambda: self._write(spec, state, edit()))

    def _write(self, spec: LineSpec, old: FileText, lines: list[str]) -> None:
        try:
            content = "".join(lines).encode(old.encoding, "surrogateescape")
        except UnicodeEncodeError:
            raise ResourceError(f"the line cannot be written in the encoding {spec.encoding}") from None
        if lines != old.lines:
            self.system.edit(spec.path, content)


Edit = Callable[[], list[str]]
"""Gives the lines as they should be, or raises `ResourceError` if it is unclear which to change."""


def _matching(spec: LineSpec, parameter: str, lines: list[str]) -> list[int]:
    """The numbers of the lines that fit `match` or `after`."""
    pattern = spec.match if parameter == "match" else spec.after
    if pattern is None:
        return []
    if type(pattern) not in (str, Regexp):
        raise ResourceError(f"{parameter} must be a string or a regular expression")
    regexp = pattern if type(pattern) is Regexp else Regexp(pattern)
    return [number for number, line in enumerate(lines) if regexp.test(line)]


def _at_most_one(spec: LineSpec, count: int, parameter: str) -> None:
    if count > 1 and not spec.multiple:
        raise ResourceError(f"{count} lines of {spec.path} fit `{parameter}`; multiple => true allows more than one")


def _addition(spec: LineSpec, lines: list[str]) -> Edit | None:
    """None if the lines will do."""
    is_there = any(map(spec.is_line, lines))
    matches = _matching(spec, "match", lines)
    if spec.replace_all:
        matches = [number for number in matches if not spec.is_line(lines[number])]
    if matches:
        if not spec.replace or (is_there and not spec.replace_all):
            return None
        return lambda: _replaced(spec, lines, matches)
    if is_there or (spec.match is not None and not spec.append):
        return None
    return lambda: _inserted(spec, lines)


def _replaced(spec: LineSpec, lines: list[str], matches: list[int]) -> list[str]:
    _at_most_one(spec, len(matches), "match")
    return [terminated(spec.line if number in matches else line) for number, line in enumerate(lines)]


def _inserted(spec: LineSpec, lines: list[str]) -> list[str]:
    anchors = _matching(spec, "after", lines)
    if spec.match is not None:
        del anchors[1:]
    _at_most_one(spec, len(anchors), "after")
    edited = [terminated(line) for line in lines]
    for number in reversed(anchors or [len(lines)]):
        edited.insert(number + 1, terminated(spec.line))
    return edited


def _removal(spec: LineSpec, lines: list[str]) -> Edit | None:
    """None if the lines will do."""
    matches = _matching(spec, "match", lines)
    by_match = spec.match is not None and spec.match_for_absence
    unwanted = matches if by_match else [number for number, line in enumerate(lines) if spec.is_line(line)]

    def removed() -> list[str]:
        if by_match:
            _at_most_one(spec, len(unwanted), "match")
        return [line for number, line in enumerate(lines) if number not in unwanted]

    return removed if unwanted else None
