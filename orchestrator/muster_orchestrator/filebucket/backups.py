"""The filebucket as operators see it: every node's backups. Each look at them goes in the audit log."""

from dataclasses import dataclass
from typing import Final

import msgspec
from sqlalchemy import Connection, delete, select

from muster_model.filebucket import BackupName
from muster_model.redaction import HIDDEN
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import fetch_row, select_rows, storable
from muster_orchestrator.store.paging import PageRequest, newest_first
from muster_orchestrator.store.rows import BackupRow
from muster_orchestrator.store.tables import bucket_files
from muster_orchestrator.trust import audit
from muster_proto.errors import NotFound

_LISTED: Final = select_rows(bucket_files, BackupRow)


@dataclass(frozen=True)
class Backup:
    """One version of one file of a node."""

    id: int
    node: str
    path: str
    algorithm: str
    checksum: str
    """`[hidden]` for content with a secret."""
    size: int
    at: float
    """When the node last backed it up."""


@dataclass(frozen=True)
class BackupPage:
    """Some backups, and what to pass as `after` for those that follow."""

    items: list[Backup]
    next: str | None


def name_place(node: str) -> str:
    return f"name of a backup of {node}"


def content_place(node: str, name: BackupName) -> str:
    return f"backup {name.checksum} of {node}"


@dataclass(frozen=True)
class Backups:
    """All nodes' backups, as `actor` reaches them within one writing transaction."""

    connection: Connection
    cipher: ColumnCipher
    actor: str

    def page(self, node: str | None, path: str | None, paging: PageRequest) -> BackupPage:
        statement = _LISTED
        if node:
            statement = statement.where(bucket_files.c.node == node)
        if path:
            statement = statement.where(bucket_files.c.path_key == self.cipher.digest(path))
        found = newest_first(self.connection, BackupRow, statement, bucket_files.c.id, paging)
        audit.record(self.connection, self.actor, "list backups", node or "*")
        return BackupPage([self._described(row) for row in found["items"]], found["next"])

    def content(self, number: int) -> bytes:
        row = self._audited("fetch backup", number)
        sealed = self.connection.scalar(select(bucket_files.c.sealed).where(bucket_files.c.id == number))
        if sealed is None:
            raise NotFound(f"Backup {number} has just been removed")
        return self.cipher.open_bytes(sealed, content_place(row["node"], self._name(row)))

    def remove(self, number: int) -> Backup:
        backup = self._described(self._audited("delete backup", number))
        self.connection.execute(delete(bucket_files).where(bucket_files.c.id == number))
        return backup

    def _audited(self, action: str, number: int) -> BackupRow:
        row = fetch_row(self.connection, BackupRow, _LISTED.where(bucket_files.c.id == number))
        if row is None:
            raise NotFound(f"The filebucket has no backup {number}")
        backup = self._described(row)
        audit.record(self.connection, self.actor, action, backup.node, backup=number, path=storable(backup.path))
        return row

    def _name(self, row: BackupRow) -> BackupName:
        return msgspec.json.decode(self.cipher.open_bytes(row["sealed_name"], name_place(row["node"])), type=BackupName)

    def _described(self, row: BackupRow) -> Backup:
        name = self._name(row)
        checksum = HIDDEN if name.secret else name.checksum
        return Backup(row["id"], row["node"], name.path, name.algorithm, checksum, row["size"], row["at"])
