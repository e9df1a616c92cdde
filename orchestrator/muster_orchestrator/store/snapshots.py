"""Stores the manifests of snapshots, and keeps the last few at hand."""

import threading
import time
from collections import OrderedDict
from typing import Final

from sqlalchemy import Connection, select

from muster_orchestrator.store.blobs import missing_blobs
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.tables import snapshots
from muster_proto.errors import Conflict, NotFound, Refused
from muster_proto.snapshot import Manifest

AT_HAND: Final = 8


class SnapshotStore:
    def __init__(self, cipher: ColumnCipher) -> None:
        self._cipher = cipher
        self._at_hand: OrderedDict[str, Manifest] = OrderedDict()
        self._lock = threading.Lock()

    def store(self, connection: Connection, manifest: Manifest) -> None:
        for path in manifest.files:
            folder = path
            while folder := folder.rpartition("/")[0]:
                if folder in manifest.files:
                    raise Refused(f"{folder[:200]!r} is both a file and a folder in the snapshot")
        if missing := missing_blobs(connection, (entry.digest for entry in manifest.files.values())):
            raise Conflict(f"The content of {len(missing)} of the snapshot's files has not been uploaded")
        sealed = self._cipher.seal_bytes(manifest.encode(), f"snapshot {manifest.version}")
        upsert(connection, snapshots, [{"version": manifest.version, "wanted_at": time.time(), "sealed": sealed}])

    def find(self, connection: Connection, version: str) -> Manifest | None:
        wanted = snapshots.c.version == version
        if connection.scalar(select(snapshots.c.version).where(wanted)) is None:
            return None
        with self._lock:
            if version not in self._at_hand:
                sealed = connection.execute(select(snapshots.c.sealed).where(wanted)).scalar_one()
                self._at_hand[version] = Manifest.decode(self._cipher.open_bytes(sealed, f"snapshot {version}"))
                if len(self._at_hand) > AT_HAND:
                    self._at_hand.popitem(last=False)
            self._at_hand.move_to_end(version)
            return self._at_hand[version]

    def require(self, connection: Connection, version: str) -> Manifest:
        manifest = self.find(connection, version)
        if manifest is None:
            raise NotFound(f"There is no snapshot {version[:64]!r}")
        return manifest
