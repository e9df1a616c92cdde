"""What has been worked out from a tree's files, kept from one compile to the next and across deploys.

`Inputs.remembered` works a value out once, and keeps it here with the file reads that went into it. A later compile
that takes the value adds those reads to its own read set, so a hit hides nothing from the catalog cache.

After a deploy, the new version's `MemoCache` inherits from the last one on demand: it replays an entry's reads on both
trees, and takes the entry over if every answer is the same.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, Final, NamedTuple

from cachetools import LRUCache

from muster_language.code.probes import Answered
from muster_language.code.tree import Tree
from muster_model.reads import FileRead, replay

REMEMBERED_LIMIT: Final = 50_000
PARSED_LIMIT: Final = 20_000


class ParsedFiles(LRUCache[Hashable, Any]):
    """What parsing gave for each file's digest, shared by all versions of the code."""

    def __init__(self) -> None:
        super().__init__(PARSED_LIMIT)


class Dependencies:
    """The file reads that made a value: its own, and those of the remembered values that it used."""

    __slots__ = ("files", "parts")

    def __init__(self, files: Iterable[FileRead], parts: Iterable[Dependencies]) -> None:
        self.files = tuple(files)
        self.parts = tuple(parts)

    def all_files(self) -> frozenset[FileRead]:
        files = set(self.files)
        seen = set(self.parts)
        waiting = list(self.parts)
        for dependencies in waiting:
            files.update(dependencies.files)
            for part in dependencies.parts:
                if part not in seen:
                    seen.add(part)
                    waiting.append(part)
        return frozenset(files)


class Remembered(NamedTuple):
    """One entry of the memo cache: a value, and the reads that it follows from."""

    value: Any
    dependencies: Dependencies
    lasting: bool
    """Whether another tree may take it over."""
    looks: tuple[Answered, ...]
    """Its reads outside the code, which each use must repeat."""


class MemoCache:
    """Values that follow from files alone. `remembered` belongs to one tree, and `parsed` is shared by all of them."""

    def __init__(self, tree: Tree, parsed: ParsedFiles | None = None, earlier: MemoCache | None = None) -> None:
        """`earlier` is the cache of another version of the code, with the same settings."""
        self.remembered: dict[Hashable, Remembered] = {}
        self.parsed = ParsedFiles() if parsed is None else parsed
        self._tree = tree
        self._earlier_tree: Tree = earlier._tree if earlier else tree
        self._earlier: dict[Hashable, Remembered] = earlier.remembered if earlier else {}
        self._verdicts: dict[Dependencies | FileRead, bool] = {}

    def keep(self, key: Hashable, entry: Remembered) -> None:
        if len(self.remembered) >= REMEMBERED_LIMIT:
            self.forget()
        self.remembered[key] = entry

    def forget(self) -> None:
        self.remembered.clear()
        self._earlier = {}
        self._verdicts = {}

    def inherit(self, key: Hashable) -> Remembered | None:
        """What the earlier version remembered, if this one gives the same answer to all that it read."""
        entry = self._earlier.get(key)
        if entry is None or not entry.lasting or not self._holds(entry.dependencies):
            return None
        self.keep(key, entry)
        return entry

    def _holds(self, subject: Dependencies | FileRead) -> bool:
        verdict = self._verdicts.get(subject)
        if verdict is None:
            if isinstance(subject, Dependencies):
                verdict = all(map(self._holds, subject.files)) and all(map(self._holds, subject.parts))
            else:
                verdict = replay(self._tree, subject) == replay(self._earlier_tree, subject)
            self._verdicts[subject] = verdict
        return verdict
