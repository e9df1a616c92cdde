"""Stores the indexes of snapshots, and caches the last few that were read."""

import threading
import time
from typing import Final

from cachetools import LRUCache
from sqlalchemy import Connection, select

from muster_model.snapshot import SnapshotIndex
from muster_orchestrator.store.blobs import missing_blobs, read_blob
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.tables import snapshots
from muster_proto.errors import Conflict, NotFound

CACHED_INDEXES: Final = 8


class SnapshotStore:
    """The index of each uploaded snapshot, by version."""

    def __init__(self, cipher: ColumnCipher) -> None:
        self._cipher = cipher
        self._cached: LRUCache[str, SnapshotIndex] = LRUCache(CACHED_INDEXES)
        self._lock = threading.Lock()

    def store(self, connection: Connection, index: SnapshotIndex) -> None:
        if missing := missing_blobs(connection, (entry.digest for entry in index.files.values())):
            raise Conflict(f"The content of {len(missing)} of the snapshot's files has not been uploaded")
        self._with_extras(connection, index).check_layout()
        sealed = self._cipher.seal_bytes(index.encode(), f"snapshot {index.version}")
        row = {"version": index.version, "wanted_at": time.time(), "sealed": sealed, "puppet": index.puppet}
        upsert(connection, snapshots, [row])

    def find(self, connection: Connection, version: str) -> SnapshotIndex | None:
        wanted = snapshots.c.version == version
        if connection.scalar(select(snapshots.c.version).where(wanted)) is None:
            return None
        with self._lock:
            if version not in self._cached:
                sealed = connection.execute(select(snapshots.c.sealed).where(wanted)).scalar_one()
                index = SnapshotIndex.decode(self._cipher.open_bytes(sealed, f"snapshot {version}"))
                self._cached[version] = self._with_extras(connection, index)
            return self._cached[version]

    def require(self, connection: Connection, version: str) -> SnapshotIndex:
        index = self.find(connection, version)
        if index is None:
            raise NotFound(f"There is no snapshot {version[:64]!r}")
        return index

    def _with_extras(self, connection: Connection, index: SnapshotIndex) -> SnapshotIndex:
        return index.with_extras(lambda digest: read_blob(connection, self._cipher, digest))
