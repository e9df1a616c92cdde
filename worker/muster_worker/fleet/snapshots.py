"""The versions of the code that a worker has open."""

import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Final, Protocol

import structlog

from muster_language import SnapshotTree
from muster_model.reads import CodeChange, replay
from muster_model.snapshot import SnapshotIndex, check_digest
from muster_proto.errors import Refused, Unavailable
from muster_worker.fleet.folders import Folders

REPLAYED_LIMIT: Final = 20_000
IN_USE_SECONDS: Final = 900

log = structlog.get_logger()


class CodeSource(Protocol):
    """Where a worker gets code: the orchestrator."""

    def index(self, version: str) -> SnapshotIndex: ...

    def stream_blobs(self, digests: Sequence[str]) -> Iterator[tuple[str, Iterator[bytes]]]: ...


class Snapshot:
    """One open version of the code. Its folder stays as it is for as long as anything refers to this object."""

    def __init__(self, version: str, folder: Path, index: SnapshotIndex) -> None:
        self.version = version
        self.folder = folder
        self.index = index
        self.tree = SnapshotTree.of(folder / "code", index)
        self.replay = lru_cache(REPLAYED_LIMIT)(partial(replay, self.tree))
        self.used = time.monotonic()

    @cached_property
    def digests(self) -> set[str]:
        return {entry.digest for entry in self.index.files.values()}


class Snapshots:
    """A worker's versions of the code, which it fetches, lays out on disk and keeps open while they are in use."""

    def __init__(self, folder: Path, source: CodeSource, current: Callable[[], Collection[str]]) -> None:
        """`current` gives the versions that are deployed, or that a node is pinned to."""
        self._folders = Folders(folder, source.stream_blobs)
        self._source = source
        self._current = current
        self._open: dict[str, Snapshot] = {}
        self._converted: SnapshotIndex | None = None
        """The last version whose folder went to another. Most nodes' receipts may still be for it."""
        self._lock = threading.Lock()
        self.change = lru_cache(4)(self._change)

    def held(self, version: str) -> Snapshot | None:
        """The version, if it is open already. It never waits."""
        snapshot = self._open.get(version)
        if snapshot is not None:
            snapshot.used = time.monotonic()
        return snapshot

    def get(self, version: str) -> Snapshot:
        if snapshot := self.held(version):
            return snapshot
        with self._lock:
            snapshot = self._open[version] = self.held(version) or self._load(check_digest(version))
        return snapshot

    def prune(self) -> None:
        """Keeps the current versions, those that a compile may be using, and one to make the next version from."""
        with self._lock:
            recent = time.monotonic() - IN_USE_SECONDS
            kept = {version for version, snapshot in self._open.items() if snapshot.used > recent}
            kept.update(self._current(), self._retired()[-1:])
            self._open = {version: snapshot for version, snapshot in self._open.items() if version in kept}
            self._folders.prune(kept)

    def _change(self, old_version: str, new_version: str) -> CodeChange:
        return CodeChange(self._index(old_version), self._index(new_version))

    def _index(self, version: str) -> SnapshotIndex:
        if snapshot := self._open.get(version):
            return snapshot.index
        if (converted := self._converted) and converted.version == version:
            return converted
        return self._folders.index(check_digest(version)) or self._source.index(version)

    def _retired(self) -> list[str]:
        """The open versions that are not current, the one used longest ago first."""
        return sorted(self._open.keys() - self._current(), key=lambda version: self._open[version].used)

    def _load(self, version: str) -> Snapshot:
        folders = self._folders
        try:
            stored = folders.index(version)
            index = stored or self._source.index(version)
            if not (stored and folders.is_whole(stored)):
                self._lay_out(index)
                log.info("snapshot_ready", version=version, files=len(index.files))
        except OSError as error:
            raise Unavailable(f"The worker can't store version {version[:12]} of the code: {error.strerror}") from None
        except Refused as error:
            raise Unavailable(f"The worker can't get version {version[:12]} of the code: {error}") from None
        return Snapshot(version, folders.path(version), index)

    def _lay_out(self, index: SnapshotIndex) -> None:
        retired = filter(self._folders.may_convert, self._retired())
        if spare := next(filter(None, map(self._close_if_unused, retired)), None):
            self._converted = spare
            with suppress(OSError):
                self._folders.convert(spare, index)
                return
        self._folders.lay_out(index)

    def _close_if_unused(self, version: str) -> SnapshotIndex | None:
        """A request that comes for it afterwards waits for the lock, and then has it laid out again."""
        index = self._open[version].index
        watched = weakref.ref(self._open.pop(version))
        if in_use := watched():
            self._open[version] = in_use
            return None
        # A confined process may have started on it just before it closed.
        return index if self._folders.may_convert(version) else None
