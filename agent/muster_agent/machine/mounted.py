"""Sources in the mounts of `fileserver.conf`, which are asked for in each run."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from muster_agent.errors import ResourceError
from muster_agent.machine.read_ahead import ReadAhead
from muster_agent.machine.sources import Source
from muster_model.errors import FleetError
from muster_model.mounts import MountEntry, MountQuery, MountReader


class MountedSources:
    """One run's view of the mounts. The listing of a folder also answers for each file in it, once."""

    def __init__(self, reader: MountReader) -> None:
        self._reader = reader
        self._listed: dict[tuple[str, bool], MountEntry] = {}
        self._read_ahead = ReadAhead(reader)

    def expect(self, path: str, follow: bool, is_lacking: Callable[[str], bool]) -> None:
        entry = self._listed.get((path, follow))
        if entry and entry.kind == "file":
            self._read_ahead.expect(path, path, partial(is_lacking, entry.checksum))

    def find(self, path: str, follow: bool) -> Source | None:
        entry = self._listed.pop((path, follow), None)
        if entry is None:
            entry = next(iter(self._describe(MountQuery(path, follow))), None)
        if entry is None:
            return None
        status = os.stat_result((entry.mode, 0, 0, 1, entry.owner, entry.group, 0, 0, entry.mtime, entry.ctime))
        if entry.kind != "file":
            return Source(entry.kind, target=entry.target, stat=status)
        return Source("file", lambda: entry.checksum, partial(self._chunks, path, entry.checksum), stat=status)

    def below(self, path: str, depth: int | None, ignore: Sequence[str], follow: bool) -> dict[str, str]:
        entries = self._describe(MountQuery(path, follow, depth, ignore))
        if not entries:
            raise ResourceError(f"the source puppet:///{path} is gone")
        for entry in entries[1:]:
            if not {"", ".", ".."}.isdisjoint(entry.relative.split("/")):
                raise ResourceError(f"the listing of puppet:///{path} has a path that is not below it")
            self._listed[f"{path}/{entry.relative}", follow] = entry
        return {entry.relative: entry.target for entry in entries[1:]}

    def _describe(self, query: MountQuery) -> list[MountEntry]:
        with _reading(query.path):
            return self._reader.describe(query)

    def _chunks(self, path: str, checksum: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        with _reading(path):
            for chunk in self._read_ahead.content(path, path, checksum):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != checksum:
            raise ResourceError(f"the source puppet:///{path} changed while it was read, or differs among replicas")


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except FleetError as error:
        raise ResourceError(f"cannot read the source puppet:///{path}: {error}") from None
