"""A snapshot's index: the files of one version of an environment, by digest.

The index lists regular files, as they are seen by following every link. Which paths were links, and which folders are
empty, is in one of those files, `EXTRAS_FILE`. So the version covers them, and a worker that knows nothing of them
still reads the index and arrives at the same version.
"""

import hashlib
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, NamedTuple, Self

import orjson

from muster_model.errors import Refused
from muster_model.puppet_version import chosen_version

FORMAT: Final = 2
"""It adds `puppet`, which a worker must not overlook. An index without one is written as format 1."""
DIGEST: Final = re.compile(r"[0-9a-f]{64}")
EXTRAS_FILE: Final = ".muster-extras.json"
IGNORE_FILE: Final = ".muster-validate-ignore"
IGNORE_HINT: Final = f"To pass over a file that nothing uses, list it in {IGNORE_FILE} or give --ignore PATTERN."
_MALFORMED: Final = (ValueError, TypeError, KeyError, AttributeError)


class Entry(NamedTuple):
    """A regular file."""

    digest: str
    size: int
    executable: bool = False


def check_digest(digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise Refused(f"{digest[:80]!r} is not a SHA-256 digest")
    return digest


def check_path(path: str) -> str:
    if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
        raise Refused(f"{path[:200]!r} is not a plain relative path")
    return path


def _check_paths(paths: Collection[str]) -> None:
    """One search of them all tells whether there is a bad one to name."""
    joined = f"/{'/'.join(paths)}/"
    if any(fault in joined for fault in ("\0", "//", "/./", "/../")):
        for path in paths:
            check_path(path)


@dataclass(frozen=True)
class Extras:
    """What a snapshot holds beside regular files."""

    links: Mapping[str, str] = field(default_factory=dict)
    """Each link's target, as it was written. What it leads to, if anything, is in the snapshot at the same path."""
    empty_folders: frozenset[str] = frozenset()
    """Those with no file or folder in them."""

    def __bool__(self) -> bool:
        return bool(self.links or self.empty_folders)

    def encode(self) -> bytes:
        document = {"links": self.links, "empty_folders": sorted(self.empty_folders)}
        return orjson.dumps(document, option=orjson.OPT_SORT_KEYS)

    @classmethod
    def decode(cls, content: bytes) -> Self:
        try:
            document = orjson.loads(content)
            links = {check_path(path): str(target) for path, target in document["links"].items()}
            return cls(links, frozenset(map(check_path, document["empty_folders"])))
        except _MALFORMED:
            raise Refused(f"The snapshot's {EXTRAS_FILE} is malformed") from None


@dataclass(frozen=True)
class SnapshotIndex:
    """All that one version of an environment holds, without the files' content."""

    files: Mapping[str, Entry]
    basemodulepath: tuple[str, ...] = ()
    """The folders in it that hold modules from outside the environment."""
    extras: Extras = field(default_factory=Extras)
    """Empty after `decode`, until `with_extras` has read them."""
    puppet: int | None = None
    """The version of Puppet that the code is for. Without one, the worker's `strict` setting decides."""

    def encode(self) -> bytes:
        return self._encoded

    @cached_property
    def _encoded(self) -> bytes:
        files = {path: tuple(entry) for path, entry in self.files.items()}
        document = {"format": 1, "basemodulepath": self.basemodulepath, "files": files}
        if self.puppet is not None:
            document |= {"format": FORMAT, "puppet": self.puppet}
        return orjson.dumps(document, option=orjson.OPT_SORT_KEYS)

    @cached_property
    def version(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()

    @classmethod
    def decode(cls, content: bytes) -> Self:
        try:
            document = orjson.loads(content)
            if document["format"] > FORMAT:
                raise Refused(f"The snapshot has format {document['format']}, from a newer muster")
            rows = document["files"]
            _check_paths(rows)
            files = {
                path: Entry(check_digest(digest), int(size), bool(executable))
                for path, (digest, size, executable) in rows.items()
            }
            puppet = chosen_version(document["puppet"], strict=False) if "puppet" in document else None
            return cls(files, tuple(map(check_path, document["basemodulepath"])), puppet=puppet)
        except _MALFORMED:
            raise Refused("The snapshot's manifest is malformed") from None

    def with_extras(self, read: Callable[[str], bytes | None]) -> Self:
        """`read` gives the content that has a digest."""
        entry = self.files.get(EXTRAS_FILE)
        if entry is None:
            return self
        content = read(entry.digest)
        if content is None or hashlib.sha256(content).hexdigest() != entry.digest:
            raise Refused(f"The snapshot's {EXTRAS_FILE} is missing or damaged")
        return replace(self, extras=Extras.decode(content))

    def check_layout(self) -> None:
        """Refuses an index that no folder could hold."""
        for path in (*self.files, *(f"{folder}/" for folder in self.extras.empty_folders)):
            folder = path
            while folder := folder.rpartition("/")[0]:
                if folder in self.files:
                    raise Refused(f"{folder[:200]!r} is both a file and a folder in the snapshot")


class SnapshotListing:
    """A snapshot's folders and digests, by which a read set is checked against a version that was never fetched."""

    def __init__(self, root: str | os.PathLike[str], digests: Mapping[str, str], extras: Extras | None = None) -> None:
        extras = extras or Extras()
        self.root = os.path.abspath(root)
        self._digests = digests
        folders: dict[str, list[str]] = {".": []}
        for path in (*digests, *(f"{folder}/" for folder in extras.empty_folders)):
            folder, _, name = path.rpartition("/")
            while (folder or ".") not in folders:
                folders[folder] = [name]
                folder, _, name = folder.rpartition("/")
                name += "/"
            folders[folder or "."].append(name)
        self._folders = {folder: tuple(sorted(filter(None, names))) for folder, names in folders.items()}
        self._links: dict[str, dict[str, str]] = {}
        for path, target in sorted(extras.links.items()):
            folder, _, name = path.rpartition("/")
            self._links.setdefault(folder or ".", {})[name] = target

    @classmethod
    def of(cls, root: str | os.PathLike[str], index: SnapshotIndex) -> Self:
        return cls(root, {path: entry.digest for path, entry in index.files.items()}, index.extras)

    def digest(self, path: str) -> str | None:
        return self._digests.get(path)

    def listing(self, path: str) -> tuple[str, ...] | None:
        return self._folders.get(path)

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def links(self, path: str) -> Mapping[str, str]:
        return self._links.get(path, {})
