"""The trees that agents may read. Nothing else in a snapshot has a name here, so no path can lead to it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Final

from muster_model.contents import BATCH_FILES, small_batch
from muster_model.mounts import mount_name
from muster_model.snapshot import Entry, SnapshotIndex
from muster_model.sources import is_meant_for_nodes
from muster_proto.errors import NotFound


@dataclass(frozen=True)
class Link:
    """A symbolic link, with what it leads to if the snapshot holds that."""

    target: str
    followed: "Entry | Folder | None"


Folder = dict[str, "Entry | Folder | Link"]
Item = Entry | Folder | Link
Plugins = tuple[tuple[str, Entry], ...]
"""The gateway's own, with their paths in the mount."""

MERGED: Final = {"lib": "plugins", "facts.d": "pluginfacts", "locales": "locales"}
"""For a module's folder, the mount that holds those of all modules. The first module with a path wins."""
OPEN_VERSIONS: Final = 32


class Mounts:
    """What Puppet's built-in mounts hold in one version of the code."""

    def __init__(self, index: SnapshotIndex, modules: Sequence[str], plugins: Plugins = ()) -> None:
        self._root: Folder = {mount: {} for mount in ("modules", *MERGED.values())}
        for path, entry in plugins:
            _place(self._root, ["plugins", *path.split("/")], entry)
        snapshot: Folder = {}
        for path, entry in sorted(index.files.items()):
            _place(snapshot, path.split("/"), entry)
        for path in sorted(index.extras.empty_folders):
            _place(snapshot, path.split("/"), {})
        # The deepest first, since no place can be made below a link.
        for path, target in sorted(index.extras.links.items(), reverse=True):
            steps = path.split("/")
            _place(snapshot, steps, Link(target, followed(_descend(snapshot, steps))))
        for module in modules:
            found = followed(_descend(snapshot, module.split("/")))
            entries = found.items() if isinstance(found, dict) else ()
            for name, content in entries:
                if name == "files" and isinstance(followed(content), dict):
                    _place(self._root, ["modules", module.rpartition("/")[2]], content)
                elif name in MERGED and isinstance(content, dict):
                    _merge(self._root, MERGED[name], content)

    def find(self, path: str) -> Item | None:
        """A path starts with its mount: `modules/ntp/ntp.conf`."""
        steps = [step for step in path.split("/") if step not in ("", ".")]
        found = None if steps in ([], ["modules"]) else _descend(self._root, steps)
        if isinstance(found, Link) and found.followed is None and not is_meant_for_nodes(found.target):
            return None
        return found

    def small_neighbours(self, path: str) -> list[str]:
        """The digests of one batch of the small files in a file's folder, from that file on."""
        above, _, name = path.rpartition("/")
        folder = followed(self.find(above))
        entries = sorted(folder.items()) if isinstance(folder, dict) else []
        files = [entry for each, entry in entries if each >= name and isinstance(entry, Entry)][:BATCH_FILES]
        batch = zip(files, small_batch(entry.size for entry in files), strict=False)
        return [entry.digest for entry, is_small in batch if is_small]

    def require(self, path: str) -> Item:
        found = self.find(path)
        if found is None:
            mounts = ", ".join(self._root)
            hint = "" if mount_name(path) in self._root else f". The mounts of the code are: {mounts}"
            raise NotFound(f"There is no file {path[:500]}{hint}")
        return found


def followed(item: Item | None) -> Entry | Folder | None:
    return item.followed if isinstance(item, Link) else item


def _descend(folder: Folder, steps: list[str]) -> Item | None:
    found: Item | None = folder
    for step in steps:
        above = followed(found)
        found = above.get(step) if isinstance(above, dict) else None
    return found


def _place(folder: Folder, steps: list[str], content: Item) -> None:
    for step in steps[:-1]:
        below = folder.setdefault(step, {})
        if not isinstance(below, dict):
            return
        folder = below
    folder[steps[-1]] = content


def _merge(folder: Folder, name: str, content: Item) -> None:
    held = folder.setdefault(name, {} if isinstance(content, dict) else content)
    if isinstance(held, dict) and isinstance(content, dict):
        for inner, below in content.items():
            _merge(held, inner, below)


class MountsCache:
    """The mounts of the versions in recent use."""

    def __init__(
        self,
        index: Callable[[str], SnapshotIndex],
        modules: Callable[[str, str], Sequence[str]],
        plugins: Callable[[], Plugins] = tuple,
    ) -> None:
        self._plugins = plugins
        self._index = index
        self._modules = modules
        self._turn = lru_cache(OPEN_VERSIONS)(lambda environment, version: threading.Lock())
        self._opened = lru_cache(OPEN_VERSIONS)(self._open)

    def mounts(self, environment: str, version: str) -> Mounts:
        # After a deploy every agent wants the new version at once, and one of them fetches it.
        with self._turn(environment, version):
            return self._opened(environment, version, self._plugins())

    def _open(self, environment: str, version: str, plugins: Plugins) -> Mounts:
        return Mounts(self._index(version), self._modules(environment, version), plugins)
