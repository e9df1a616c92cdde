"""Stores the indexes of snapshots, and keeps the last few at hand."""

import threading
import time
from collections import OrderedDict
from typing import Final

from sqlalchemy import Connection, select

from muster_model.snapshot import SnapshotIndex
from muster_orchestrator.store.blobs import missing_blobs, read_blob
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.tables import snapshots
from muster_proto.errors import Conflict, NotFound

AT_HAND: Final = 8


class SnapshotStore:
    def __init__(self, cipher: ColumnCipher) -> None:
        self._cipher = cipher
        self._at_hand: OrderedDict[str, SnapshotIndex] = OrderedDict()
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
            if version not in self._at_hand:
                sealed = connection.execute(select(snapshots.c.sealed).where(wanted)).scalar_one()
                index = SnapshotIndex.decode(self._cipher.open_bytes(sealed, f"snapshot {version}"))
                self._at_hand[version] = self._with_extras(connection, index)
                if len(self._at_hand) > AT_HAND:
                    self._at_hand.popitem(last=False)
            self._at_hand.move_to_end(version)
            return self._at_hand[version]

    def require(self, connection: Connection, version: str) -> SnapshotIndex:
        index = self.find(connection, version)
        if index is None:
            raise NotFound(f"There is no snapshot {version[:64]!r}")
        return index

    def _with_extras(self, connection: Connection, index: SnapshotIndex) -> SnapshotIndex:
        return index.with_extras(lambda digest: read_blob(connection, self._cipher, digest))
