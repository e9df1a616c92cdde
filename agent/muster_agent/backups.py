"""Keeps the content of files that are about to be replaced, and puts it back on request."""

import hashlib
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple, Protocol

from muster_agent.errors import ResourceError
from muster_agent.machine.files import Entry
from muster_agent.machine.sources import file_digest
from muster_agent.machine.trees import walk
from muster_model.filebucket import MAX_BACKUP_BYTES, BackupName
from muster_model.report import printable

INDEX_VERSION = 1
CENTRAL = "central"
"""The `bucket` of a backup that the fleet keeps. Any other is an absolute path."""
_CHUNK = 2**20


class RemoteBucket(Protocol):
    """A filebucket that is not on this machine. Its methods raise `ResourceError`."""

    def store(self, name: BackupName, content: bytes) -> None: ...

    def fetch(self, name: BackupName) -> bytes: ...


class Backup(NamedTuple):
    """One version of a file, as the index on this machine lists it."""

    time: str
    path: str
    digest: str
    mode: int
    uid: int
    gid: int
    bucket: str
    alias: str = ""
    """Listed in place of the digest of secret content, with which a reader could test a guess."""

    @property
    def listed_digest(self) -> str:
        return self.alias or self.digest

    @property
    def folder(self) -> str:
        """In the layout of Puppet's file buckets, so its tools can read ours."""
        return os.path.join(self.bucket, *self.digest[:8], self.digest)


def _index(vardir: str) -> str:
    return os.path.join(vardir, "backups.jsonl")


def _chunks(entry: Entry) -> Iterator[bytes]:
    with entry.open() as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def store(entry: Entry, vardir: str, bucket: str | None = None, secret: bool = False) -> Backup | None:
    """Saves a plain file in a bucket, by default the agent's own."""
    found = entry.stat()
    if found is None or not stat.S_ISREG(found.st_mode):
        return None
    digest = hashlib.sha256()
    for chunk in _chunks(entry):
        digest.update(chunk)
    backup = _describe(entry, found, digest.hexdigest(), bucket or os.path.join(vardir, "bucket"), secret)
    _make_folders(backup.folder)

    def check_copy(path: str) -> None:
        if file_digest(path) != backup.digest:
            raise ResourceError(f"{entry.path} changed while it was being backed up")

    with Entry(os.path.join(backup.folder, "contents")) as contents:
        if contents.stat() is None:
            contents.write(_chunks(entry), 0o440, before_commit=check_copy)
    with Entry(os.path.join(backup.folder, "paths")) as paths:
        known = b"".join(_chunks(paths)) if paths.stat() else b""
        if (line := os.fsencode(entry.path) + b"\n") not in known.splitlines(keepends=True):
            paths.write([known, line], 0o640)
    _add_to_index(backup, vardir)
    return backup


def store_centrally(entry: Entry, vardir: str, bucket: RemoteBucket, secret: bool = False) -> Backup | None:
    """Sends a plain file to the fleet. Its mode and owner stay in the index here, and its content does not."""
    found = entry.stat()
    if found is None or not stat.S_ISREG(found.st_mode):
        return None
    with entry.open() as file:
        content = file.read(MAX_BACKUP_BYTES + 1)
    if len(content) > MAX_BACKUP_BYTES:
        raise ResourceError(
            f"cannot back up {entry.path}: the central filebucket takes files of {MAX_BACKUP_BYTES >> 20} MiB at most. "
            "Give it backup => puppet, or backup => false"
        )
    backup = _describe(entry, found, hashlib.sha256(content).hexdigest(), CENTRAL, secret)
    bucket.store(BackupName("sha256", backup.digest, printable(entry.path), secret), content)
    _add_to_index(backup, vardir)
    return backup


def _describe(entry: Entry, found: os.stat_result, digest: str, bucket: str, secret: bool) -> Backup:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    alias = os.urandom(32).hex() if secret else ""
    return Backup(now, entry.path, digest, stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid, bucket, alias)


def _add_to_index(backup: Backup, vardir: str) -> None:
    with open(_index(vardir), "a", opener=partial(os.open, mode=0o600)) as index:
        # The line starts with its own break, so that one cut short by a crash spoils no other.
        index.write("\n" + json.dumps({"version": INDEX_VERSION, **backup._asdict()}))


def _make_folders(path: str) -> None:
    if not os.path.isdir(path):
        _make_folders(os.path.dirname(path))
        with Entry(path) as entry:
            entry.make_folder(0o770)


def copy_beside(path: str, suffix: str) -> None:
    """Copies a file or a folder to its own name plus `suffix`, with its modes, owners and times."""
    with Entry(path + suffix) as copy:
        if (found := copy.stat()) is not None and stat.S_ISDIR(found.st_mode):
            raise ResourceError(f"the folder {copy.path} is in the way of the backup")
        if os.path.isdir(path):
            copy.remove()
    _copy(path, path + suffix, follow=True)
    for relative in sorted(walk(path)):
        _copy(os.path.join(path, relative), os.path.join(path + suffix, relative), follow=False)


def _copy(source: str, destination: str, follow: bool) -> None:
    with Entry(source, follow) as original, Entry(destination) as copy:
        if (found := original.stat()) is None:
            return
        owner = (found.st_uid, found.st_gid) if os.geteuid() == 0 else (None, None)
        if stat.S_ISDIR(found.st_mode):
            copy.make_folder(stat.S_IMODE(found.st_mode), *owner)
        elif stat.S_ISLNK(found.st_mode):
            copy.make_link(os.readlink(original.name, dir_fd=original.folder))
            copy.set_access(None, *owner)
        elif stat.S_ISREG(found.st_mode):
            copy.write(_chunks(original), stat.S_IMODE(found.st_mode), *owner)
            os.utime(copy.name, ns=(found.st_atime_ns, found.st_mtime_ns), dir_fd=copy.folder, follow_symlinks=False)


def list_backups(vardir: str) -> list[Backup]:
    """Oldest first."""
    backups = []
    with suppress(FileNotFoundError), open(_index(vardir), "rb") as index:
        for line in index:
            with suppress(ValueError, LookupError, TypeError):
                fields = json.loads(line)
                if fields["version"] > INDEX_VERSION:
                    raise ResourceError(f"{_index(vardir)} was written by a later release of muster")
                backups.append(Backup(**{name: fields[name] for name in Backup._fields if name in fields}))
    return backups


def restore(backup: Backup, vardir: str, destination: str, central: RemoteBucket | None = None) -> None:
    """The content comes from `central` if that is given. What is at the destination is first backed up here."""
    chunks = [central.fetch(BackupName("sha256", backup.digest))] if central else _saved(backup)
    owner = (backup.uid, backup.gid) if os.geteuid() == 0 else (None, None)
    with Entry(destination) as entry:
        store(entry, vardir, secret=any(each.alias for each in list_backups(vardir) if each.path == entry.path))
        entry.write(chunks, backup.mode, *owner)


def _saved(backup: Backup) -> Iterator[bytes]:
    contents = os.path.join(backup.folder, "contents")
    if not os.path.isfile(contents) or file_digest(contents) != backup.digest:
        raise ResourceError(f"the backup at {contents} is missing or damaged")
    with Entry(contents) as saved:
        yield from _chunks(saved)
