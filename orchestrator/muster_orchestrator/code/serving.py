"""Reads stored files out to members, in bounded memory. No transaction stays open while a slow client reads."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Final

from muster_model.contents import BATCH_BYTES, small_batch
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.blobs import (
    PIECE_BYTES,
    blob_sizes,
    count_pieces,
    is_in_pieces,
    read_blobs,
    read_piece,
    split_blob,
)
from muster_proto.errors import NotFound

RECENT_PIECES: Final = 64
"""The nodes of one wave fetch a new file nearly in step, so most of them find its pieces in memory."""


class BlobServer:
    """The content of the deployed code's files, by digest. Safe to share among threads."""

    def __init__(self, context: AppContext) -> None:
        self._database = context.database
        self._cipher = context.cipher
        self._splitting = threading.Lock()
        self._reading = threading.Lock()
        self._recent_piece = lru_cache(RECENT_PIECES)(self._read_piece)

    def small_contents(self, digests: Sequence[str]) -> list[bytes | None]:
        with self._database.read() as connection:
            sizes = blob_sizes(connection, digests)
            batch = list(zip(digests, small_batch(map(sizes.get, digests)), strict=False))
            found = read_blobs(connection, self._cipher, [digest for digest, is_sent in batch if is_sent])
        return [found.get(digest) for digest, _ in batch]

    def stream(self, digests: Sequence[str]) -> Iterator[bytes]:
        """Each file's size in 8 bytes, and then its content. A refusal comes before the first byte."""
        with self._database.read() as connection:
            sizes = blob_sizes(connection, digests)
        if absent := set(digests) - sizes.keys():
            raise NotFound(f"There is no file with the digest {min(absent)}")
        return self._stream(digests, sizes)

    def _stream(self, digests: Sequence[str], sizes: Mapping[str, int]) -> Iterator[bytes]:
        batch: list[str] = []
        total = 0
        for digest in digests:
            is_large = sizes[digest] > PIECE_BYTES
            if batch and (is_large or total >= BATCH_BYTES):
                yield self._together(batch)
                batch, total = [], 0
            if is_large:
                yield from self._in_pieces(digest, sizes[digest])
            else:
                batch.append(digest)
                total += sizes[digest]
        if batch:
            yield self._together(batch)

    def _together(self, digests: Sequence[str]) -> bytes:
        with self._database.read() as connection:
            found = read_blobs(connection, self._cipher, digests)
        contents = [found.get(digest, b"") for digest in digests]
        return b"".join(len(content).to_bytes(8) + content for content in contents)

    def _in_pieces(self, digest: str, size: int) -> Iterator[bytes]:
        with self._database.read() as connection:
            is_split = is_in_pieces(connection, digest)
        if not is_split:
            # One at a time, since this is the only step that holds a whole file.
            with self._splitting, self._database.write() as connection:
                split_blob(connection, self._cipher, digest)
        yield size.to_bytes(8)
        for number in range(count_pieces(size)):
            with self._reading:
                piece = self._recent_piece(digest, number)
            yield piece

    def _read_piece(self, digest: str, number: int) -> bytes:
        """For one thread at a time, since a piece takes several times its size on its way from the database."""
        with self._database.read() as connection:
            if piece := read_piece(connection, self._cipher, digest, number):
                return piece
        raise NotFound(f"The file with the digest {digest} is gone")
