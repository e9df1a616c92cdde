"""File content by digest. It lives in the database, so replicas and backups need no shared disk.

A file is sealed in pieces, so that it can be served without being held whole. The first piece is in the file's own
row, and any others are in `blob_pieces`. The first release sealed each file whole; `split_blob` converts one.
"""

import math
import sys
import time
from collections.abc import Iterable, Mapping
from io import BytesIO
from typing import BinaryIO, Final

from sqlalchemy import Connection, bindparam, delete, select, update

from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, insert_missing
from muster_orchestrator.store.tables import blob_pieces, blobs

PIECE_BYTES: Final = 2**18
_PIECE: Final = select(blob_pieces.c.sealed).where(
    blob_pieces.c.digest == bindparam("digest"), blob_pieces.c.number == bindparam("number")
)


def missing_blobs(connection: Connection, digests: Iterable[str]) -> list[str]:
    """It also marks the others as wanted, so that retention spares them until their snapshot is made."""
    missing = set(digests)
    for part in chunks(sorted(missing)):
        wanted = update(blobs).where(blobs.c.digest.in_(part)).values(wanted_at=time.time())
        missing.difference_update(connection.scalars(wanted.returning(blobs.c.digest)))
    return sorted(missing)


def store_blobs(connection: Connection, cipher: ColumnCipher, contents: Mapping[str, bytes]) -> None:
    """`contents` is by digest."""
    small = {digest: content for digest, content in sorted(contents.items()) if len(content) <= PIECE_BYTES}
    insert_missing(connection, blobs, [_row(cipher, digest, len(whole), whole) for digest, whole in small.items()])
    for digest in sorted(contents.keys() - small.keys()):
        store_blob(connection, cipher, digest, len(contents[digest]), BytesIO(contents[digest]))


def store_blob(connection: Connection, cipher: ColumnCipher, digest: str, size: int, file: BinaryIO) -> None:
    """The content is the next `size` bytes of the file."""
    if not missing_blobs(connection, [digest]):
        return
    insert_missing(connection, blobs, [_row(cipher, digest, size, file.read(min(size, PIECE_BYTES)))])
    _store_later_pieces(connection, cipher, digest, size, file)


def is_in_pieces(connection: Connection, digest: str) -> bool:
    return connection.scalar(select(blob_pieces.c.number).where(blob_pieces.c.digest == digest).limit(1)) is not None


def split_blob(connection: Connection, cipher: ColumnCipher, digest: str) -> None:
    """Does nothing to one that is in pieces already."""
    whole = read_piece(connection, cipher, digest, 0)
    if len(whole) > PIECE_BYTES:
        file = BytesIO(whole)
        first = cipher.seal_bytes(file.read(PIECE_BYTES), _place(digest, 0))
        connection.execute(update(blobs).where(blobs.c.digest == digest).values(sealed=first))
        _store_later_pieces(connection, cipher, digest, len(whole), file)


def _row(cipher: ColumnCipher, digest: str, size: int, first: bytes) -> dict[str, object]:
    sealed = cipher.seal_bytes(first, _place(digest, 0))
    return {"digest": digest, "size": size, "wanted_at": time.time(), "sealed": sealed}


def _store_later_pieces(connection: Connection, cipher: ColumnCipher, digest: str, size: int, file: BinaryIO) -> None:
    for number in range(1, count_pieces(size)):
        sealed = cipher.seal_bytes(file.read(min(size - number * PIECE_BYTES, PIECE_BYTES)), _place(digest, number))
        insert_missing(connection, blob_pieces, [{"digest": digest, "number": number, "sealed": sealed}])


def _place(digest: str, number: int) -> str:
    return f"file {digest}, piece {number}" if number else f"file {digest}"


def count_pieces(size: int) -> int:
    return max(math.ceil(size / PIECE_BYTES), 1)


def read_piece(connection: Connection, cipher: ColumnCipher, digest: str, number: int) -> bytes:
    """Empty if it is absent."""
    if number:
        sealed = connection.scalar(_PIECE, {"digest": digest, "number": number})
    else:
        sealed = connection.scalar(select(blobs.c.sealed).where(blobs.c.digest == digest))
    return b"" if sealed is None else cipher.open_bytes(sealed, _place(digest, number))


def read_blob(connection: Connection, cipher: ColumnCipher, digest: str, limit: int = sys.maxsize) -> bytes | None:
    """None when it is absent or larger than the limit."""
    return read_blobs(connection, cipher, [digest], limit).get(digest)


def read_blobs(
    connection: Connection, cipher: ColumnCipher, digests: Iterable[str], limit: int = sys.maxsize
) -> dict[str, bytes]:
    """Those that are present and no larger than the limit, by digest."""
    found = {}
    within_limit = select(blobs.c.digest, blobs.c.size, blobs.c.sealed).where(blobs.c.size <= limit)
    for part in chunks(set(digests)):
        for digest, size, sealed in connection.execute(within_limit.where(blobs.c.digest.in_(part))).all():
            pieces = [cipher.open_bytes(sealed, _place(digest, 0))]
            if len(pieces[0]) < size:
                pieces += (read_piece(connection, cipher, digest, number) for number in range(1, count_pieces(size)))
            found[digest] = b"".join(pieces)
    return found


def delete_blobs(connection: Connection, digests: Iterable[str], wanted_before: float) -> None:
    idle = delete(blobs).where(blobs.c.digest.in_(digests), blobs.c.wanted_at < wanted_before)
    deleted = connection.scalars(idle.returning(blobs.c.digest)).all()
    connection.execute(delete(blob_pieces).where(blob_pieces.c.digest.in_(deleted)))


def blob_sizes(connection: Connection, digests: Iterable[str]) -> dict[str, int]:
    """Of those that are present, by digest."""
    return {
        digest: size
        for part in chunks(set(digests))
        for digest, size in connection.execute(select(blobs.c.digest, blobs.c.size).where(blobs.c.digest.in_(part)))
    }
