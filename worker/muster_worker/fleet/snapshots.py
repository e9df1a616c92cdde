"""Versions of the code on the worker's disk. Each is a folder of hard links, so a deploy stores only what changed."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Final, Protocol

import structlog

from muster_language.code.reads import replay
from muster_language.code.tree import SnapshotTree
from muster_proto.errors import Refused, Unavailable
from muster_proto.snapshot import Entry, Manifest, check_digest

REPLAYED_LIMIT: Final = 20_000
KEPT_UNUSED: Final = 4
IN_USE_SECONDS: Final = 900

log = structlog.get_logger()


class CodeSource(Protocol):
    def manifest(self, version: str) -> Manifest: ...

    def blobs(self, digests: Sequence[str]) -> Iterator[tuple[str, bytes]]: ...


class Snapshot:
    def __init__(self, version: str, folder: Path, manifest: Manifest) -> None:
        self.version = version
        self.folder = folder
        self.manifest = manifest
        self.tree = SnapshotTree(folder / "code", {path: entry.digest for path, entry in manifest.files.items()})
        self.replay = lru_cache(REPLAYED_LIMIT)(partial(replay, self.tree))
        self.used = time.monotonic()


class Snapshots:
    def __init__(self, folder: Path, source: CodeSource) -> None:
        self._versions = folder / "versions"
        self._blobs = folder / "blobs"
        self._source = source
        self._open: dict[str, Snapshot] = {}
        self._sound_blobs: set[str] = set()
        self._lock = threading.Lock()
        for each in (folder, self._versions, self._blobs):
            _make_folder(str(each))

    def get(self, version: str) -> Snapshot:
        snapshot = self._open.get(version)
        if snapshot is None:
            with self._lock:
                snapshot = self._open[version] = self._open.get(version) or self._load(check_digest(version))
        snapshot.used = time.monotonic()
        return snapshot

    def manifest(self, version: str) -> Manifest:
        """Without fetching the files."""
        if snapshot := self._open.get(version):
            return snapshot.manifest
        return self._stored_manifest(check_digest(version)) or self._source.manifest(version)

    def prune(self, current: Collection[str]) -> None:
        """Removes all but the current versions, those that a compile may be using, and a few for rollbacks."""
        with self._lock:
            recent = time.monotonic() - IN_USE_SECONDS
            kept = {*current, *(version for version, snapshot in self._open.items() if snapshot.used > recent)}
            unused = sorted((each for each in self._versions.iterdir() if each.name not in kept), key=os.path.getmtime)
            self._open = {version: snapshot for version, snapshot in self._open.items() if version in kept}
            for folder in unused[:-KEPT_UNUSED]:
                (folder / "manifest.json").unlink(missing_ok=True)
                shutil.rmtree(folder)
            if unused[:-KEPT_UNUSED]:
                for blob in self._blobs.iterdir():
                    if blob.stat().st_nlink == 1:
                        self._sound_blobs.discard(blob.name)
                        blob.unlink()

    def _stored_manifest(self, version: str) -> Manifest | None:
        try:
            content = (self._versions / version / "manifest.json").read_bytes()
        except FileNotFoundError:
            return None
        return Manifest.decode(content) if hashlib.sha256(content).hexdigest() == version else None

    def _load(self, version: str) -> Snapshot:
        """Nothing here is synced to disk, so what an earlier process left is checked against its digests."""
        folder = self._versions / version
        try:
            stored = self._stored_manifest(version)
            if stored and all(_holds(f"{folder}/code/{path}", entry) for path, entry in stored.files.items()):
                return Snapshot(version, folder, stored)
            manifest = stored or self._source.manifest(version)
            fetched = self._fetch(manifest)
            self._lay_out(folder, manifest)
        except OSError as error:
            raise Unavailable(f"The worker can't store version {version[:12]} of the code: {error.strerror}") from None
        except Refused as error:
            raise Unavailable(f"The worker can't get version {version[:12]} of the code: {error}") from None
        log.info("snapshot_ready", version=version, files=len(manifest.files), fetched=fetched)
        return Snapshot(version, folder, manifest)

    def _fetch(self, manifest: Manifest) -> int:
        lacking: dict[str, set[Entry]] = {}
        on_disk: set[str] | None = None
        for entry in manifest.files.values():
            name = _blob_name(entry)
            if name in self._sound_blobs:
                continue
            on_disk = set(os.listdir(self._blobs)) if on_disk is None else on_disk
            if name in on_disk and _holds(f"{self._blobs}/{name}", entry):
                self._sound_blobs.add(name)
                continue
            if name in on_disk:
                on_disk.remove(name)
                os.unlink(f"{self._blobs}/{name}")
            lacking.setdefault(entry.digest, set()).add(entry)
        for digest, content in self._source.blobs(list(lacking)):
            for entry in lacking[digest]:
                name = _blob_name(entry)
                with open(f"{self._blobs}/{name}", "wb") as blob:
                    blob.write(content)
                    os.fchmod(blob.fileno(), 0o555 if entry.executable else 0o444)
                self._sound_blobs.add(name)
        return len(lacking)

    def _lay_out(self, folder: Path, manifest: Manifest) -> None:
        """The manifest comes last, so a folder that has one is whole."""
        shutil.rmtree(folder, ignore_errors=True)
        code, blobs = f"{folder}/code", str(self._blobs)
        _make_folder(code)
        for parent in {path.rpartition("/")[0] for path in manifest.files}:
            _make_folder(f"{code}/{parent}".rstrip("/"))
        for path, entry in manifest.files.items():
            try:
                os.link(f"{blobs}/{_blob_name(entry)}", f"{code}/{path}")
            except OSError:
                # A file system allows a file only so many links, and some allow none.
                shutil.copy(f"{blobs}/{_blob_name(entry)}", f"{code}/{path}")
        (folder / "manifest.json").write_bytes(manifest.encode())
        (folder / "manifest.json").chmod(0o444)


def _make_folder(path: str) -> None:
    """Readable by the compile user, whatever the umask."""
    try:
        os.mkdir(path)
    except FileExistsError:
        return
    except FileNotFoundError:
        _make_folder(os.path.dirname(path))
        os.mkdir(path)
    os.chmod(path, 0o755)


def _blob_name(entry: Entry) -> str:
    """Links share their mode, so executable content is stored apart."""
    return entry.digest + ".x" * entry.executable


def _holds(path: str, entry: Entry) -> bool:
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest() == entry.digest
    except FileNotFoundError:
        return False
