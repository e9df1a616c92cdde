"""The trees that agents may read. Nothing else in a snapshot has a name here, so no path can lead to it."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Final

from muster_proto.errors import NotFound
from muster_proto.snapshot import Entry, Manifest

Folder = dict[str, "Entry | Folder"]

MERGED: Final = {"lib": "plugins", "facts.d": "pluginfacts", "locales": "locales"}
"""For a module's folder, the mount that holds those of all modules. The first module with a path wins."""
OPEN_VERSIONS: Final = 32


class Mounts:
    def __init__(self, manifest: Manifest, modules: Sequence[str]) -> None:
        self._root: Folder = {mount: {} for mount in ("modules", *MERGED.values())}
        snapshot: Folder = {}
        for path, entry in sorted(manifest.files.items()):
            _place(snapshot, path.split("/"), entry)
        for module in modules:
            found = _descend(snapshot, module.split("/"))
            for name, content in found.items() if isinstance(found, dict) else ():
                if name == "files" and isinstance(content, dict):
                    _place(self._root, ["modules", module.rpartition("/")[2]], content)
                elif name in MERGED and isinstance(content, dict):
                    _merge(self._root, MERGED[name], content)

    def find(self, path: str) -> Entry | Folder | None:
        """A path starts with its mount: `modules/ntp/ntp.conf`."""
        steps = [step for step in path.split("/") if step not in ("", ".")]
        return None if steps in ([], ["modules"]) else _descend(self._root, steps)

    def require(self, path: str) -> Entry | Folder:
        found = self.find(path)
        if found is None:
            mounts = ", ".join(self._root)
            hint = "" if path.partition("/")[0] in self._root else f". The mounts are: {mounts}"
            raise NotFound(f"There is no file {path[:500]}{hint}")
        return found


def _descend(folder: Folder, steps: list[str]) -> Entry | Folder | None:
    found: Entry | Folder | None = folder
    for step in steps:
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _place(folder: Folder, steps: list[str], content: Entry | Folder) -> None:
    for step in steps[:-1]:
        below = folder.setdefault(step, {})
        if not isinstance(below, dict):
            return
        folder = below
    folder[steps[-1]] = content


def _merge(folder: Folder, name: str, content: Entry | Folder) -> None:
    held = folder.setdefault(name, {} if isinstance(content, dict) else content)
    if isinstance(held, dict) and isinstance(content, dict):
        for inner, below in content.items():
            _merge(held, inner, below)


class Library:
    """The mounts of the versions in recent use."""

    def __init__(self, manifest: Callable[[str], Manifest], modules: Callable[[str, str], Sequence[str]]) -> None:
        self._manifest = manifest
        self._modules = modules
        self._turn = lru_cache(OPEN_VERSIONS)(lambda environment, version: threading.Lock())
        self._opened = lru_cache(OPEN_VERSIONS)(self._open)

    def mounts(self, environment: str, version: str) -> Mounts:
        # After a deploy every agent wants the new version at once, and one of them fetches it.
        with self._turn(environment, version):
            return self._opened(environment, version)

    def _open(self, environment: str, version: str) -> Mounts:
        return Mounts(self._manifest(version), self._modules(environment, version))
