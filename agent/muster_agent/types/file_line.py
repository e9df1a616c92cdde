"""One line of a file that is otherwise left alone, as stdlib's file_line declares it."""

import codecs
from collections.abc import Callable, Iterator
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.lines import split_lines, terminated
from muster_agent.resource import Change, Name, Resource, ResourceType
from muster_agent.types.file.spec import absolute_path

Test = Callable[[str], bool]


class LineSpec(NamedTuple):
    path: str
    present: bool
    line: str
    match: Test | None
    after: Test | None
    multiple: bool
    replace: bool
    replace_all: bool
    append: bool
    match_for_absence: bool
    encoding: str

    def is_line(self, line: str) -> bool:
        return line.removesuffix("\n").removesuffix("\r") == self.line


class FileLine(ResourceType[LineSpec, list[str]]):
    def parse(self, resource: Resource) -> LineSpec:
        resource.choice("provider", ("ruby",), "ruby")
        spec = LineSpec(
            absolute_path(resource),
            resource.choice("ensure", ("present", "absent"), "present") == "present",
            resource.text("line") or "",
            _pattern(resource.text("match")),
            _pattern(resource.text("after")),
            resource.flag("multiple"),
            resource.flag("replace", True),
            resource.flag("replace_all_matches_not_matching_line"),
            resource.flag("append_on_no_match", True),
            resource.flag("match_for_absence"),
            resource.text("encoding") or "utf-8",
        )
        if "line" not in resource.parameters and (spec.present or not spec.match or not spec.match_for_absence):
            raise ResourceError("line is needed, unless lines are removed by match and match_for_absence")
        if spec.replace_all and not (spec.replace and resource.flag("multiple", True)):
            raise ResourceError("replace_all_matches_not_matching_line needs both replace and multiple")
        try:
            codecs.lookup(spec.encoding)
        except LookupError:
            raise ResourceError(f"{spec.encoding!r} is not an encoding") from None
        return spec

    def relations(self, spec: LineSpec) -> Iterator[tuple[str, Name]]:
        yield "require", ("file", spec.path)

    def watched(self, spec: LineSpec) -> Iterator[str]:
        yield spec.path

    def observe(self, spec: LineSpec) -> list[str]:
        content = self.system.read(spec.path)
        if content is None and not self.context.noop:
            raise ResourceError(f"there is no file {spec.path}")
        return split_lines((content or b"").decode(spec.encoding, "surrogateescape"))

    def plan(self, spec: LineSpec, state: list[str]) -> Iterator[Change]:
        edited = _added(spec, state) if spec.present else _removed(spec, state)
        if edited is not None:
            old, new = ("".join(lines).encode(spec.encoding, "surrogateescape") for lines in (state, edited))
            states = ("absent", "present") if spec.present else ("present", "absent")
            # The rest of the file is not the catalog's, and may be secret, so there is no diff.
            yield Change("ensure", *states, lambda: None if new == old else self.system.write(spec.path, new))


def _pattern(source: str | None) -> Test | None:
    if source is None:
        return None
    from muster_language.regexp import Regexp

    return Regexp(source).test


def _at_most_one(spec: LineSpec, count: int, parameter: str) -> None:
    if count > 1 and not spec.multiple:
        raise ResourceError(f"{count} lines of {spec.path} fit `{parameter}`; multiple => true allows more than one")


def _added(spec: LineSpec, lines: list[str]) -> list[str] | None:
    """The lines as they should be, or None if they will do."""
    there, new = any(map(spec.is_line, lines)), terminated(spec.line)
    if spec.match:
        count = sum(spec.match(line) and not (spec.replace_all and spec.is_line(line)) for line in lines)
        if count:
            if not spec.replace or (there and not spec.replace_all):
                return None
            _at_most_one(spec, count, "match")
            return [new if spec.match(line) else terminated(line) for line in lines]
        if not spec.append:
            return None
    if there:
        return None
    anchors = [number for number, line in enumerate(lines) if spec.after and spec.after(line)]
    if spec.match:
        del anchors[1:]
    _at_most_one(spec, len(anchors), "after")
    edited = [terminated(line) + new * (number in anchors) for number, line in enumerate(lines)]
    return edited if anchors else [*edited, new]


def _removed(spec: LineSpec, lines: list[str]) -> list[str] | None:
    by_match = spec.match if spec.match_for_absence else None
    kept = [line for line in lines if not (by_match or spec.is_line)(line)]
    if by_match:
        _at_most_one(spec, len(lines) - len(kept), "match")
    return kept if len(kept) < len(lines) else None
