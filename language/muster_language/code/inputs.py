"""The one door through which a compile reads the outside world, and which keeps its read set."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from muster_language.code.facts import fact_at, with_nulls_as_text
from muster_language.code.memo import Dependencies, MemoCache, Remembered
from muster_language.code.node import Inventory
from muster_language.code.probes import Probes, Results, digest
from muster_language.code.puppet_settings import ENVIRONMENT_PATH
from muster_language.code.secrets import CompileSecrets
from muster_language.code.tree import Tree, tree_path
from muster_language.errors import PuppetError
from muster_language.values import Value
from muster_model.catalog import CollectedResource
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.reads import FactPath, FileRead, ReadSet, holders

T = TypeVar("T")


class Reads(NamedTuple):
    """The reads of facts and of the code that some part of a compile made."""

    facts: set[FactPath]
    fact_hashes: set[FactPath]
    files: set[FileRead]
    used: set[Dependencies]


class Inputs:
    """Paths given to it are in the tree's form; `path` makes one from text that a user wrote."""

    def __init__(
        self,
        tree: Tree,
        memory: MemoCache,
        facts: Mapping[str, Value],
        inventory: Inventory | None = None,
        environment: str = DEFAULT_ENVIRONMENT,
        results: Results | None = None,
        secrets: CompileSecrets | None = None,
    ) -> None:
        self._tree = tree
        self._server_folder = f"{ENVIRONMENT_PATH}/{environment}"
        self._memory = memory
        self._remembered = memory.remembered
        self._parsed = memory.parsed
        self._inventory = inventory
        self._facts = with_nulls_as_text(facts)
        self._fact_paths: set[FactPath] = set()
        self._fact_hashes: set[FactPath] = set()
        self._files: set[FileRead] = set()
        self._used: set[Dependencies] = set()
        self._exports: set[str] = set()
        self._queries: set[str] = set()
        self._uncacheable: list[str] = []
        self.probes = Probes(results)
        self.secrets = CompileSecrets() if secrets is None else secrets
        self.unsteady_reads = 0
        """Counts those of the fleet, the clock and chance, whose answers another compile can't take over."""

    @property
    def all_facts(self) -> Mapping[str, Value]:
        """Counts as no read, so it is only for comparing nodes."""
        return self._facts

    def take_reads(self) -> Reads | None:
        """Those made since the last call. They leave the read set until `add_reads` puts them back."""
        if not (self._used or self._fact_paths or self._fact_hashes or self._files):
            return None
        reads = Reads(self._fact_paths, self._fact_hashes, self._files, self._used)
        self._fact_paths, self._fact_hashes, self._files, self._used = set(), set(), set(), set()
        return reads

    def add_reads(self, reads: Reads) -> None:
        self._fact_paths |= reads.facts
        self._fact_hashes |= reads.fact_hashes
        self._files |= reads.files
        self._used |= reads.used

    def fact(self, path: FactPath) -> Value:
        """The whole value at a path, or MISSING."""
        self._fact_paths.add(path)
        return fact_at(self._facts, path)

    def note_fact(self, path: FactPath) -> None:
        """Counts a fact as read, where the caller knows its value already."""
        self._fact_paths.add(path)

    def fact_or_view(self, path: FactPath) -> Value:
        """Like `fact`, but a hash comes as a `FactView`, so that only the entries that are used count as read."""
        value = fact_at(self._facts, path)
        if type(value) is dict:
            self._fact_hashes.add(path)
            return FactView(self, path)
        self._fact_paths.add(path)
        return value

    def path(self, text: str) -> str:
        """The folder in which a Puppet Server would hold this environment stands for the code."""
        path = tree_path(self._tree, text)
        return "." if path == self._server_folder else path.removeprefix(f"{self._server_folder}/")

    def real_path(self, path: str) -> str:
        """Where a path is on disk, when that text itself can reach the catalog."""
        if not path.startswith("/"):
            self._files.add(("root", "."))
        return os.path.normpath(os.path.join(self._tree.root, path))

    def _holds(self, kind: str, path: str) -> bool:
        if self._tree.holds(path):
            self._files.add((kind, path))
            return True
        return False

    def _holds_code(self, kind: str, path: str) -> bool:
        """For the digests of plugins and served files, which no probe stands for."""
        within = self._holds(kind, path)
        if not within:
            self.uncacheable(f"it uses {path}, which is outside the code")
        return within

    def file(self, path: str) -> bytes | None:
        return self._tree.read(path) if self._holds("file", path) else self.probes.content(path)

    def digest(self, path: str) -> str | None:
        """The SHA-256 of a file of the code. None for an absent one, and for any outside it."""
        return self._tree.digest(path) if self._holds_code("file", path) else None

    def is_file(self, path: str) -> bool:
        if self._holds("file", path):
            return self._tree.digest(path) is not None
        return self.probes.look("entry", path) == "file"

    def is_folder(self, path: str) -> bool:
        if self._holds("folder", path):
            return self._tree.is_folder(path)
        return self.probes.look("entry", path) == "folder"

    def listing(self, path: str) -> tuple[str, ...] | None:
        return self._tree.listing(path) if self._holds("listing", path) else self.probes.listing(path)

    def links(self, folder: str) -> Mapping[str, str]:
        return self._tree.links(folder) if self._holds_code("links", folder) else {}

    @property
    def is_snapshot(self) -> bool:
        return self._tree.is_snapshot

    def holders(self, folder: str, file: str) -> list[str]:
        """The folders in `folder` that have `file`: one read, which other files and folders there don't disturb."""
        pattern = f"{folder}/*/{file}"
        if not self._holds("holders", pattern) and holders(self.probes.listing, pattern):
            self.uncacheable(f"it uses {pattern}, which is outside the code")
        return holders(self._tree.listing, pattern)

    def parsed(self, path: str, parse: Callable[[str, bytes], T]) -> T | None:
        """`parse(path, content)`, or None for an absent file. It runs once for each digest, across deploys.

        So `parse` must be a module's own function, and depend on nothing but its arguments.
        """
        within = self._holds("file", path)
        key = (parse, path, self._tree.digest(path) if within else self.probes.look("file", path))
        if key in self._parsed:
            known: T = self._parsed[key]
            return known
        content = self.file(path)
        if content is None:
            return None
        # A file outside the code may have changed since the look.
        value = self._parsed[key if within else (parse, path, digest(content))] = parse(path, content)
        return value

    def remembered(self, key: Hashable, make: Callable[..., T], *arguments: Any, lasting: bool = True) -> T:
        """`make(*arguments)`, kept under `key`. Each later use counts as the same file reads.

        `make` may depend on files and settings, never on the node, and must not take short cuts past this door. A
        value that is `lasting` also serves later versions of the code in which those reads are unchanged. One that
        looked outside the code serves while those looks give the same answers.
        """
        entry = self._remembered.get(key) or self._memory.inherit(key)
        if entry is None or (entry[3] and not self.probes.hold(entry[3])):
            entry = self._remember(key, make, arguments, lasting)
        self._used.add(entry[1])
        value: T = entry[0]
        return value

    def forget(self, key: Hashable) -> None:
        self._remembered.pop(key, None)

    def _remember(self, key: Hashable, make: Callable[..., Any], arguments: Iterable[Any], lasting: bool) -> Remembered:
        files, used, reasons_before = self._files, self._used, len(self._uncacheable)
        self._files, self._used = set(), set()
        try:
            with self.probes.traced() as asked:
                value = make(*arguments)
        finally:
            dependencies = Dependencies(self._files, self._used)
            self._files, self._used = files, used
            used.add(dependencies)
        entry = Remembered(value, dependencies, lasting, tuple(asked))
        if len(self._uncacheable) == reasons_before and not any(probe.runs_code for probe, _ in asked):
            self._memory.keep(key, entry)
        return entry

    def exported(self, type_name: str) -> list[CollectedResource]:
        """Without a fleet there are no other nodes, so none of them exports anything."""
        self._exports.add(type_name)
        self.unsteady_reads += 1
        exports = self._inventory.exported(type_name) if self._inventory else []
        for export in exports:
            self.secrets.update(export.get("secrets") or ())
        return exports

    def query(self, query: str) -> list[Any]:
        if self._inventory is None:
            hint = "muster compile can answer it from --saved-facts and --saved-catalogs."
            raise PuppetError("puppetdb_query needs a fleet to ask, and this compile has none", hint=hint)
        self._queries.add(query)
        self.unsteady_reads += 1
        return self._inventory.query(query)

    def uncacheable(self, reason: str) -> None:
        self._uncacheable.append(reason)
        self.unsteady_reads += 1
        self.probes.look_afresh()

    def read_set(self) -> ReadSet:
        for probe in self.probes.changed_meanwhile():
            self.uncacheable(f"{probe} changed during the compile")
        return ReadSet(
            frozenset(self._fact_paths),
            frozenset(self._fact_hashes),
            Dependencies(self._files, self._used).all_files(),
            frozenset(self._exports),
            frozenset(self._queries),
            tuple(dict.fromkeys(map(self.secrets.blank, self._uncacheable))),
            tuple(map(self.secrets.blank, dict.fromkeys(map(str, self.probes.answers)))),
        )


class FactView:
    """A hash of facts that has not been read yet.

    It is not a Puppet value. It lives in variables, and only code that asks for views ever gets one.
    """

    __slots__ = ("inputs", "path")

    def __init__(self, inputs: Inputs, path: FactPath) -> None:
        self.inputs = inputs
        self.path = path

    def entry(self, key: str) -> Value:
        """The entry's value, a view of it, or MISSING."""
        return self.inputs.fact_or_view((*self.path, key))

    def whole(self) -> Value:
        return self.inputs.fact(self.path)


def unviewed(value: Value) -> Value:
    return value.whole() if type(value) is FactView else value
