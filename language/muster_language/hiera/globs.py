"""Finds the files that a glob names, in the order that Ruby gives them."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from muster_language.code.inputs import Inputs
from muster_language.errors import PuppetError
from muster_model.globs import matches_any

STEP_LIMIT: Final = 200_000
_FOLDER_DEPTH_LIMIT: Final = 30
_STEPS_OF_A_BRACE: Final = 20
_LENGTH_LIMIT: Final = 1_000


def expand_glob(inputs: Inputs, pattern: str) -> list[str]:
    if len(pattern) > _LENGTH_LIMIT:
        raise PuppetError(f"A glob is longer than {_LENGTH_LIMIT:,} characters")
    return list(_Walk(inputs, pattern).files("/" if pattern.startswith("/") else ".", pattern.lstrip("/")))


class _Walk:
    """One glob's walk through the folders, within a limit of steps."""

    def __init__(self, inputs: Inputs, pattern: str) -> None:
        self._inputs = inputs
        self._pattern = pattern
        self._steps = 0

    def files(self, folder: str, pattern: str) -> Iterator[str]:
        self._step()
        head, _, rest = pattern.partition("/")
        if "{" in head and (choices := _brace_choices(pattern)):
            self._step(_STEPS_OF_A_BRACE)
            for choice in choices:
                yield from self.files(folder, choice)
        elif head == "**" and rest:
            found = {path for below in self._folders(folder, 0) for path in self.files(below, rest)}
            yield from sorted(found, key=lambda path: path.split("/"))
        else:
            for name in self._names(folder, head):
                path = self._join(folder, name)
                if rest:
                    yield from self.files(path, rest.lstrip("/"))
                elif self._inputs.is_file(path):
                    yield path

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > STEP_LIMIT:
            raise PuppetError(f"The glob {self._pattern} takes more than {STEP_LIMIT:,} steps to expand")

    def _join(self, folder: str, name: str) -> str:
        return self._inputs.path(posixpath.join(folder, name))

    def _names(self, folder: str, pattern: str) -> list[str]:
        if not re.search(r"[*?\[]", pattern):
            return [re.sub(r"\\(.)", r"\1", pattern)]
        names = sorted(name.rstrip("/") for name in self._inputs.listing(folder) or ())
        return [name for name in names if matches_any([pattern], name)]

    def _folders(self, folder: str, depth: int) -> Iterator[str]:
        self._step()
        if depth > _FOLDER_DEPTH_LIMIT:
            raise PuppetError(f"The glob {self._pattern} goes more than {_FOLDER_DEPTH_LIMIT} folders deep")
        yield folder
        for name in self._inputs.listing(folder) or ():
            if name.endswith("/") and name[0] != ".":
                yield from self._folders(self._join(folder, name), depth + 1)


def _brace_choices(pattern: str) -> list[str]:
    """The pattern once for each choice in its first pair of braces."""
    marks: list[int] = []
    depth = 0
    for match in re.finditer(r"\\.|[{},]", pattern):
        if match[0] == "{":
            depth += 1
        if depth == 1 and len(match[0]) == 1:
            marks.append(match.start())
        if match[0] == "}" and depth:
            depth -= 1
            if depth == 0:
                before, after = pattern[: marks[0]], pattern[marks[-1] + 1 :]
                return [before + pattern[start + 1 : end] + after for start, end in pairwise(marks)]
    return []
