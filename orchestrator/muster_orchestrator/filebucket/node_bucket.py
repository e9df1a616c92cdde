"""A node's share of the filebucket, which no other node can read or learn of."""

import time
from dataclasses import dataclass
from typing import Final

import msgspec
from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from muster_model.filebucket import BackupName
from muster_orchestrator.filebucket.backups import content_place, name_place
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, lock
from muster_orchestrator.store.tables import bucket_files, nodes
from muster_proto.errors import NotFound, Refused, TooLarge

SMALLEST_CHARGE: Final = 4096
"""What a smaller backup counts as, so that the quota bounds the number of rows too."""
PROTECTED_SECONDS: Final = 86_400.0
"""A backup this young never makes way for another. A folder that is backed up must not push out its own files."""


@dataclass(frozen=True)
class NodeBucket:
    """The backups of one node, within one transaction."""

    connection: Connection
    cipher: ColumnCipher
    node: str

    def holds(self, name: BackupName) -> bool:
        """An agent that is told yes replaces its file without sending it, so with a path the backup counts as new."""
        if not name.path:
            return self.connection.scalar(select(bucket_files.c.id).where(self._readable(name)).limit(1)) is not None
        renewal = update(bucket_files).where(self._readable(name)).values(at=time.time())
        return bool(self.connection.execute(renewal).rowcount)

    def fetch(self, name: BackupName) -> bytes:
        sealed = self.connection.scalar(select(bucket_files.c.sealed).where(self._readable(name)).limit(1))
        if sealed is None:
            raise NotFound(f"The filebucket has no file of {self.node} with the checksum {name.checksum}")
        return self.cipher.open_bytes(sealed, content_place(self.node, name))

    def store(self, name: BackupName, content: bytes, quota: int) -> None:
        """`quota` is in bytes, and 0 for none."""
        if not name.matches(content):
            raise Refused(f"The content does not have the checksum {name.checksum}. Did the file change meanwhile?")
        lock(self.connection, f"filebucket {self.node}")
        keys = {"node": self.node, "checksum_key": self._checksum_key(name), "path_key": self.cipher.digest(name.path)}
        self.connection.execute(delete(bucket_files).filter_by(**keys))
        if quota:
            self._make_room(max(len(content), SMALLEST_CHARGE), quota)
        row = {
            "size": len(content),
            "at": time.time(),
            "sealed_name": self.cipher.seal_bytes(msgspec.json.encode(name), name_place(self.node)),
            "sealed": self.cipher.seal_bytes(content, content_place(self.node, name)),
        }
        self.connection.execute(insert(bucket_files), keys | row)

    def _make_room(self, needed: int, quota: int) -> None:
        own = select(bucket_files.c.id, bucket_files.c.size, bucket_files.c.at).where(bucket_files.c.node == self.node)
        stored = self.connection.execute(own.order_by(bucket_files.c.at)).all()
        excess = needed + sum(max(row.size, SMALLEST_CHARGE) for row in stored) - quota
        dropped = []
        for row in stored:
            if excess <= 0 or row.at > time.time() - PROTECTED_SECONDS:
                break
            dropped.append(row.id)
            excess -= max(row.size, SMALLEST_CHARGE)
        if excess > 0:
            raise TooLarge(
                f"With the last day's backups of {self.node}, this one would pass the {quota // 2**20:,} MiB "
                "of the setting filebucket.node_mb"
            )
        for numbers in chunks(dropped):
            self.connection.execute(delete(bucket_files).where(bucket_files.c.id.in_(numbers)))

    def _checksum_key(self, name: BackupName) -> str:
        return self.cipher.digest([self.node, name.algorithm, name.checksum])

    def _readable(self, name: BackupName) -> ColumnElement[bool]:
        """A node that takes the name of a retired one inherits none of its backups."""
        enrolled = select(nodes.c.enrolled_at).where(nodes.c.name == self.node).scalar_subquery()
        own = (bucket_files.c.node == self.node) & (bucket_files.c.at >= enrolled)
        found = own & (bucket_files.c.checksum_key == self._checksum_key(name))
        return found & (bucket_files.c.path_key == self.cipher.digest(name.path)) if name.path else found
