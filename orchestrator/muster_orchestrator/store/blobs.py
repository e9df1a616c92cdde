"""File content by digest. It lives in the database, so replicas and backups need no shared disk."""

import sys
import time
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, select, update

from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, insert_missing
from muster_orchestrator.store.tables import blobs


def missing_blobs(connection: Connection, digests: Iterable[str]) -> list[str]:
    """It also marks the others as wanted, so that retention spares them until their snapshot is made."""
    missing = set(digests)
    for part in chunks(sorted(missing)):
        wanted = update(blobs).where(blobs.c.digest.in_(part)).values(wanted_at=time.time())
        missing.difference_update(connection.scalars(wanted.returning(blobs.c.digest)))
    return sorted(missing)


def store_blobs(connection: Connection, cipher: ColumnCipher, contents: Mapping[str, bytes]) -> None:
    """`contents` is by digest."""
    rows = [
        {
            "digest": digest,
            "size": len(content),
            "wanted_at": time.time(),
            "sealed": cipher.seal_bytes(content, f"file {digest}"),
        }
        for digest, content in sorted(contents.items())
    ]
    insert_missing(connection, blobs, rows)


def read_blob(connection: Connection, cipher: ColumnCipher, digest: str, limit: int = sys.maxsize) -> bytes | None:
    """None when it is absent or larger than the limit."""
    sealed = connection.scalar(select(blobs.c.sealed).where(blobs.c.digest == digest, blobs.c.size <= limit))
    return None if sealed is None else cipher.open_bytes(sealed, f"file {digest}")


def read_blobs(connection: Connection, cipher: ColumnCipher, digests: Iterable[str]) -> dict[str, bytes]:
    """Those that are present, by digest."""
    return {
        digest: cipher.open_bytes(sealed, f"file {digest}")
        for part in chunks(set(digests))
        for digest, sealed in connection.execute(select(blobs.c.digest, blobs.c.sealed).where(blobs.c.digest.in_(part)))
    }


def blob_sizes(connection: Connection, digests: Iterable[str]) -> dict[str, int]:
    """Of those that are present, by digest."""
    return {
        digest: size
        for part in chunks(set(digests))
        for digest, size in connection.execute(select(blobs.c.digest, blobs.c.size).where(blobs.c.digest.in_(part)))
    }
