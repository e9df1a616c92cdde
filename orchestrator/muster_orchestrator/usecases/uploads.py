"""Takes code in: the content of files, and then the snapshot that names them."""

import hashlib
from collections.abc import Iterable

from typing_extensions import TypedDict

from muster_model.snapshot import SnapshotIndex
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.blobs import missing_blobs, store_blobs
from muster_orchestrator.usecases.access import Operator


class MissingFiles(TypedDict):
    """The digests whose content has yet to be uploaded."""

    digests: list[str]


class StoredFiles(TypedDict):
    """How many distinct files an upload held."""

    stored: int


class StoredSnapshot(TypedDict):
    """The version by which a snapshot is planned and deployed."""

    version: str


def find_missing(service: Orchestrator, _: Operator, digests: list[str]) -> MissingFiles:
    with service.context.database.write() as connection:
        return {"digests": missing_blobs(connection, digests)}


def store_files(service: Orchestrator, _: Operator, files: Iterable[bytes]) -> StoredFiles:
    contents = {hashlib.sha256(content).hexdigest(): content for content in files}
    with service.context.database.write() as connection:
        store_blobs(connection, service.context.cipher, contents)
    return {"stored": len(contents)}


def store_snapshot(service: Orchestrator, _: Operator, index: SnapshotIndex) -> StoredSnapshot:
    with service.context.database.write() as connection:
        service.context.snapshots.store(connection, index)
    return {"version": index.version}
