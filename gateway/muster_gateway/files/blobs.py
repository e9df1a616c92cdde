"""File contents by digest, fetched from the orchestrator once and kept on disk."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Final

from muster_model.checksums import file_checksum
from muster_model.snapshot import Entry
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.runtime.storage import write_file

REMEMBERED_CHECKSUMS: Final = 100_000


class Blobs:
    """The gateway's copies of files' content on disk, by digest."""

    def __init__(self, folder: Path, client: OrchestratorClient) -> None:
        folder.mkdir(0o700, exist_ok=True)
        self._folder = folder
        self._client = client
        self._own: dict[str, bytes] = {}
        self.checksum = lru_cache(REMEMBERED_CHECKSUMS)(self._checksum)

    def add(self, content: bytes) -> Entry:
        """For a file of the gateway's own, which the orchestrator lacks."""
        digest = hashlib.sha256(content).hexdigest()
        self._own[digest] = content
        return Entry(digest, len(content))

    def fetch(self, digests: Iterable[str]) -> None:
        missing = {digest for digest in digests if not self.holds(digest)}
        for digest in missing & self._own.keys():
            write_file(self._folder / digest, self._own[digest])
        for digest, chunks in self._client.stream_blobs(list(missing - self._own.keys())):
            write_file(self._folder / digest, chunks)

    def holds(self, digest: str) -> bool:
        return (self._folder / digest).exists()

    def path(self, digest: str) -> Path:
        path = self._folder / digest
        try:
            os.utime(path)
        except FileNotFoundError:
            self.fetch([digest])
        return path

    def prune(self, limit: int) -> None:
        """Removes the least recently used, down to a number of bytes."""
        with suppress(FileNotFoundError):
            files = [(entry.stat(), entry.path) for entry in os.scandir(self._folder) if entry.name[0] != "."]
            for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
                limit -= status.st_size
                if limit < 0:
                    os.unlink(path)

    def _checksum(self, digest: str, kind: str) -> str:
        with self.path(digest).open("rb") as file:
            return file_checksum(file, kind)
