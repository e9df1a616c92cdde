"""The names of all that a compile read, and the one rule for whether a read of the code has changed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Final, NamedTuple, Protocol, Self

from muster_model.snapshot import SnapshotIndex, SnapshotListing

FactPath = tuple[str, ...]
"""Keys down through nested hashes. The empty path is every fact."""

NAMES: Final = "(the names)"
"""At the end of a path: the keys of that hash, without their values."""
ODD_NAMES: Final = "(the names that are not words)"
"""The same, for only the keys that a template would know under another spelling."""

FileRead = tuple[str, str]
"""A kind and a path. The kinds: `file` (content or absence), `listing`, `folder` (whether there is one), `holders`
(for `FOLDER/*/FILE`, which folders have that file), `links` (those in a folder, with their targets) and `root` (where
the snapshot lies on disk)."""


class ReadSet(NamedTuple):
    """The facts, files and queries that one compile read.

    A catalog holds while each of these reads gives the same answer.

    Every compile also depends on its `Settings`, and on all of its `Node` but the facts: name, extensions and
    classification.
    """

    facts: frozenset[FactPath] = frozenset()
    """Read whole: the value at the path, or its absence."""
    fact_hashes: frozenset[FactPath] = frozenset()
    """Only found to be hashes; their entries count where `facts` names them."""
    files: frozenset[FileRead] = frozenset()
    exports: frozenset[str] = frozenset()
    """Type names given to `Inventory.exported`."""
    queries: frozenset[str] = frozenset()
    """Queries given to `Inventory.query`."""
    uncacheable: tuple[str, ...] = ()
    """The reads that cannot be replayed, in words."""
    probes: tuple[str, ...] = ()
    """The reads outside the code, in words. Only a worker can ask them again."""

    def to_json(self) -> dict[str, list[Any]]:
        return {name: list(reads) for name, reads in self._asdict().items()}

    @classmethod
    def from_json(cls, document: Mapping[str, Iterable[Any]]) -> Self:
        """A part that is left out is empty."""
        return cls(
            facts=frozenset(map(tuple, document.get("facts", ()))),
            fact_hashes=frozenset(map(tuple, document.get("fact_hashes", ()))),
            files=frozenset((kind, path) for kind, path in document.get("files", ())),
            exports=frozenset(document.get("exports", ())),
            queries=frozenset(document.get("queries", ())),
            uncacheable=tuple(document.get("uncacheable", ())),
            probes=tuple(document.get("probes", ())),
        )


class Listed(Protocol):
    """An environment's files, as far as names and digests show them."""

    root: str
    """The absolute folder where the files really are, for programs that must open them."""

    def digest(self, path: str) -> str | None:
        """The SHA-256 of a file in hex, or None when there is no such file."""

    def listing(self, path: str) -> tuple[str, ...] | None:
        """The sorted names in a folder, those of folders ending in `/`, or None when there is no such folder."""

    def is_folder(self, path: str) -> bool: ...

    def links(self, path: str) -> Mapping[str, str]:
        """The targets of the links in a folder of served files, by name. Every other method follows links."""


def holders(listing: Callable[[str], tuple[str, ...] | None], pattern: str) -> list[str]:
    """For `modules/*/lib/a.rb`, the names of the folders in `modules` that have `lib/a.rb`."""
    folder, _, file = pattern.partition("/*/")
    inner = file[:-1].rpartition("/")[0]  # A folder's name ends in a slash, as in a listing.
    name = file.removeprefix(inner + "/")
    prefix = "" if folder == "." else folder + "/"
    return [each[:-1] for each in listing(folder) or () if name in (listing((prefix + each + inner).rstrip("/")) or ())]


def replay(tree: Listed, read: FileRead) -> str:
    """The answer that a tree gives to a file read, as text to compare or digest."""
    kind, path = read
    if kind == "file":
        return tree.digest(path) or ""
    if kind == "folder":
        return str(tree.is_folder(path))
    if kind == "listing":
        return repr(tree.listing(path))
    if kind == "links":
        return repr(tree.links(path))
    if kind == "holders":
        return repr(holders(tree.listing, path))
    return tree.root


class CodeChange:
    """The step from one version of an environment to another, and which reads it answers differently."""

    def __init__(self, old: SnapshotIndex, new: SnapshotIndex) -> None:
        self.old = old
        self.new = new
        # Each version lies in a folder of its own.
        self._listings = SnapshotListing.of(old.version, old), SnapshotListing.of(new.version, new)
        self._verdicts: dict[FileRead, bool] = {}

    @property
    def alters_settings(self) -> bool:
        """Whether every catalog is touched, whatever it read."""
        return (self.old.basemodulepath, self.old.puppet) != (self.new.basemodulepath, self.new.puppet)

    def alters(self, read: FileRead) -> bool:
        if read not in self._verdicts:
            before, after = self._listings
            self._verdicts[read] = replay(before, read) != replay(after, read)
        return self._verdicts[read]

    def paths(self) -> set[str]:
        """The files that are added or removed, or have other content or another mode."""
        return {path for path, _ in self.old.files.items() ^ self.new.files.items()}
