"""Serves the mounts from this machine's disk, as they are at each request.

"Nothing is there" makes an agent take its next `source`, or purge a file. So it is said only where the mount itself is
in order. A mount that is unknown, missing or unreadable here is `Unavailable`, and the caller tries another replica.
"""

import os
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Final, Literal

from cachetools import LRUCache

from muster_model.checksums import file_checksum
from muster_model.contents import BATCH_BYTES, SMALL_BYTES
from muster_model.mounts import MountEntry, MountQuery, mount_name
from muster_orchestrator.mounts.config import Mount, read_conf
from muster_orchestrator.mounts.folder import MountFolder, open_plain
from muster_proto.errors import FleetError, Forbidden, Refused, Unavailable

CHUNK_BYTES: Final = 2**18
REMEMBERED_CHECKSUMS: Final = 100_000
SETTLED_SECONDS: Final = 2
"""A file that changed more lately than this may change again with the same times, so its checksum is not kept."""
_KINDS: Final[dict[int, Literal["file", "directory", "link"]]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "link",
}


class FileServer:
    """The mounts of one `fileserver.conf`, or of none. Safe to share among threads."""

    def __init__(self, conf: Path | None) -> None:
        self._conf = conf
        self._checksums: LRUCache[tuple[object, ...], str] = LRUCache(REMEMBERED_CHECKSUMS)
        self._lock = threading.Lock()

    def describe(self, node: str, query: MountQuery) -> list[MountEntry]:
        with self._opened(node, query.path) as (folder, below):
            entries = [self._entry(*found, query.checksum) for found in folder.walk(below, query)]
        return sorted(entries, key=lambda entry: entry.relative)

    def open(self, node: str, path: str) -> BinaryIO:
        with self._opened(node, path) as (folder, below):
            return folder.open(below)

    def small_contents(self, node: str, paths: Sequence[str]) -> list[bytes | None]:
        """The batch ends before the first path in another mount, so that the configuration is read once."""
        contents: list[bytes | None] = []
        name, total = mount_name(paths[0]) if paths else "", 0
        with self._opened(node, name) as (folder, _):
            for path in paths:
                if mount_name(path) != name or total >= BATCH_BYTES:
                    break
                contents.append(content := _read_if_small(folder, path))
                total += len(content or b"")
        return contents

    @contextmanager
    def _opened(self, node: str, path: str) -> Iterator[tuple[MountFolder, str]]:
        """The node's folder, and the path below it. No error names a place on this machine's disk."""
        name, below = mount_name(path), _below_mount(path)
        mount = self._mount(name)
        own_part = mount.own_part(node)
        try:
            shared = os.path.realpath(mount.parts[0])
            if not os.path.isdir(shared):
                raise Unavailable(f"The folder of the mount {name} is missing")
            root = os.path.normpath(os.path.join(shared, own_part))
            if os.path.realpath(root) != root:
                raise Forbidden(f"The folder of {node} in the mount {name} is a link, which could lead to another's")
            yield MountFolder(name, root), below
        except OSError as error:
            raise Unavailable(f"Cannot read {path[:500]}: {error.strerror}") from None

    def _mount(self, name: str) -> Mount:
        if self._conf is None:
            raise Unavailable(f"There is no mount {name[:100]!r}, since the setting `fileserver_conf` is not set")
        try:
            mounts = read_conf(self._conf).mounts
        except Refused as error:
            raise Unavailable(str(error).replace(str(self._conf), self._conf.name)) from None
        if name not in mounts:
            raise Unavailable(f"There is no mount {name[:100]!r} in {self._conf.name}")
        return mounts[name]

    def _entry(self, relative: str, place: str, status: os.stat_result, checksum: str) -> MountEntry:
        kind = _KINDS[stat.S_IFMT(status.st_mode)]
        target = os.readlink(place) if kind == "link" else ""
        if not target.isprintable():
            raise Refused(f"The target of the link {os.path.basename(place)} is not printable UTF-8")
        return MountEntry(
            relative=relative,
            kind=kind,
            checksum=self._checksum(place, status, checksum) if kind == "file" and checksum != "none" else "",
            target=target,
            mode=stat.S_IMODE(status.st_mode),
            owner=status.st_uid,
            group=status.st_gid,
            mtime=int(status.st_mtime),
            ctime=int(status.st_ctime),
        )

    def _checksum(self, place: str, status: os.stat_result, kind: str) -> str:
        key = (kind, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        with self._lock:
            known = self._checksums.get(key)
        if known is not None:
            return known
        is_settled = status.st_ctime < time.time() - SETTLED_SECONDS
        with open_plain(place) as file:
            checksum = file_checksum(file, kind)
        if is_settled:
            with self._lock:
                self._checksums[key] = checksum
        return checksum


@dataclass(frozen=True)
class NodeMounts:
    """A `MountReader` for one node. A refusal is raised before any content is given."""

    server: FileServer
    node: str

    def describe(self, query: MountQuery) -> list[MountEntry]:
        return self.server.describe(self.node, query)

    def content(self, path: str) -> Iterator[bytes]:
        return _chunks_of(self.server.open(self.node, path))

    def small_contents(self, paths: Sequence[str]) -> list[bytes | None]:
        return self.server.small_contents(self.node, paths)


def _below_mount(path: str) -> str:
    _, *steps = path.split("/")
    if ".." in steps or "\0" in path:
        raise Forbidden(f"{path[:500]!r} is not a plain path")
    return "/".join(step for step in steps if step not in ("", "."))


def _read_if_small(folder: MountFolder, path: str) -> bytes | None:
    """Whoever then asks for the file alone is told what is wrong with it."""
    with suppress(FleetError, OSError), folder.open(_below_mount(path)) as file:
        if os.fstat(file.fileno()).st_size <= SMALL_BYTES:
            return file.read(SMALL_BYTES)
    return None


def _chunks_of(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
