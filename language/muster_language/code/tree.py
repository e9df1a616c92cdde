"""An unchanging view of an environment's files.

A path is relative to the tree's root when it lies below it, and absolute otherwise. So the same code has the same
paths in every snapshot, and what was compiled from one serves the next.
"""

import hashlib
import os
import posixpath
from collections.abc import Mapping, Sequence
from typing import Protocol

from muster_language.errors import PuppetError
from muster_model.reads import Listed
from muster_model.snapshot import SnapshotListing


class Tree(Listed, Protocol):
    """The files of one environment, which do not change while it is in use."""

    is_snapshot: bool
    """Whether all that its links lead to is known to be finite and readable."""

    def holds(self, path: str) -> bool:
        """Whether the path, present or not, lies within the code."""

    def read(self, path: str) -> bytes | None: ...


def tree_path(tree: Tree, path: str) -> str:
    """The tree's name for a path that is absolute, or relative to its root. The root itself is `.`."""
    whole = posixpath.normpath(posixpath.join(tree.root, path))
    return "." if whole == tree.root else whole.removeprefix(tree.root + "/")


def read_file(root: str, path: str) -> bytes | None:
    whole = os.path.join(root, path)
    if not os.path.isfile(whole):
        return None
    try:
        with open(whole, "rb") as file:
            return file.read()
    except OSError as error:
        raise PuppetError(f"Cannot read {path}: {error.strerror}") from None


def list_folder(root: str, path: str) -> tuple[str, ...] | None:
    try:
        with os.scandir(os.path.join(root, path)) as entries:
            return tuple(sorted(f"{entry.name}/" if _leads_to_folder(entry) else entry.name for entry in entries))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        raise PuppetError(f"Cannot list {path}: {error.strerror}") from None


def _leads_to_folder(entry: os.DirEntry[str]) -> bool:
    """`is_dir` raises for a link that leads to itself."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


class FolderTree:
    """A working folder, and the module folders beside it. Each file stays as it was when first read."""

    is_snapshot = False

    def __init__(self, root: str | os.PathLike[str], beside: Sequence[str] = ()) -> None:
        self.root = os.path.abspath(root)
        self._beside = tuple(os.path.abspath(folder) + "/" for folder in beside)
        self._contents: dict[str, bytes | None] = {}
        self._digests: dict[str, str | None] = {}
        self._listings: dict[str, tuple[str, ...] | None] = {}

    def holds(self, path: str) -> bool:
        return not path.startswith("/") or (path + "/").startswith(self._beside)

    def digest(self, path: str) -> str | None:
        if path not in self._digests:
            content = self.read(path)
            self._digests[path] = None if content is None else hashlib.sha256(content).hexdigest()
        return self._digests[path]

    def read(self, path: str) -> bytes | None:
        if path not in self._contents:
            self._contents[path] = read_file(self.root, path)
        return self._contents[path]

    def listing(self, path: str) -> tuple[str, ...] | None:
        if path not in self._listings:
            self._listings[path] = list_folder(self.root, path)
        return self._listings[path]

    def is_folder(self, path: str) -> bool:
        return self.listing(path) is not None

    def links(self, path: str) -> Mapping[str, str]:
        places = (os.path.join(self.root, path, name.rstrip("/")) for name in self.listing(path) or ())
        return {os.path.basename(place): os.readlink(place) for place in places if os.path.islink(place)}


class SnapshotTree(SnapshotListing):
    """A deployed snapshot, with its files laid out under `root`. Only `read` touches the disk."""

    is_snapshot = True

    def holds(self, path: str) -> bool:
        return not path.startswith("/")

    def read(self, path: str) -> bytes | None:
        digest = self.digest(path)
        if digest is None:
            return None
        content = read_file(self.root, path)
        if content is None or hashlib.sha256(content).hexdigest() != digest:
            raise PuppetError(f"{path} is missing or damaged in the snapshot at {self.root}")
        return content
