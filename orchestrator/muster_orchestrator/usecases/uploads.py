"""Takes code in: the content of files, and then the snapshot that names them."""

import hashlib
import os
from collections.abc import Iterator
from typing import BinaryIO

from typing_extensions import TypedDict

from muster_model.snapshot import SnapshotIndex
from muster_model.wording import counted
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.blobs import PIECE_BYTES, missing_blobs, store_blob, store_blobs
from muster_orchestrator.trust.uploads import not_uploaded, note_uploaded
from muster_orchestrator.usecases.access import LimitedOperator
from muster_proto.code.folder import MAX_FILE_BYTES
from muster_proto.errors import Conflict, Forbidden, Refused


class MissingFiles(TypedDict):
    """The digests whose content has yet to be uploaded."""

    digests: list[str]


class StoredFiles(TypedDict):
    """How many distinct files an upload held."""

    stored: int


class StoredSnapshot(TypedDict):
    """The version by which a snapshot is planned and deployed."""

    version: str


def find_missing(service: Orchestrator, caller: LimitedOperator, digests: list[str]) -> MissingFiles:
    _require_deployer(caller)
    with service.context.database.write() as connection:
        missing = missing_blobs(connection, digests)
        others = not_uploaded(connection, caller, digests)
    return {"digests": sorted(others.union(missing)) if others else missing}


def store_files(service: Orchestrator, caller: LimitedOperator, upload: BinaryIO) -> StoredFiles:
    """The upload holds each file's size in 8 bytes, and then its content."""
    _require_deployer(caller)
    files, cipher = dict(_index_upload(upload)), service.context.cipher
    small = {}
    with service.context.database.write() as connection:
        for digest, (start, size) in sorted(files.items()):
            upload.seek(start)
            if size > PIECE_BYTES:
                store_blob(connection, cipher, digest, size, upload)
            else:
                small[digest] = upload.read(size)
        store_blobs(connection, cipher, small)
        note_uploaded(connection, caller, files)
    return {"stored": len(files)}


def _index_upload(upload: BinaryIO) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each file's digest, with where its content starts and its size."""
    end = upload.seek(0, os.SEEK_END)
    upload.seek(0)
    while (at := upload.tell()) < end:
        size = int.from_bytes(upload.read(8))
        if size > MAX_FILE_BYTES or at + 8 + size > end:
            raise Refused(f"The upload is cut short, or holds too large a file, at byte {at}")
        digest = hashlib.sha256()
        for done in range(0, size, PIECE_BYTES):
            digest.update(upload.read(min(size - done, PIECE_BYTES)))
        yield digest.hexdigest(), (at + 8, size)


def store_snapshot(service: Orchestrator, caller: LimitedOperator, index: SnapshotIndex) -> StoredSnapshot:
    _require_deployer(caller)
    digests = [entry.digest for entry in index.files.values()]
    with service.context.database.write() as connection:
        if lacking := not_uploaded(connection, caller, digests):
            raise Conflict(f"The snapshot names {counted(len(lacking), 'file')} that must be uploaded first")
        service.context.snapshots.store(connection, index)
        note_uploaded(connection, caller, [index.version, *digests])
    return {"version": index.version}


def _require_deployer(caller: LimitedOperator) -> None:
    if not any(role.has_level("operator") and (role.environments or not role.is_limited) for role in caller.roles):
        raise Forbidden(f"No role of {caller.name} names an environment, so none may plan or deploy code")
