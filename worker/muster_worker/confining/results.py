"""Checks what a confined process says that it compiled, since its code can make it say anything."""

import hashlib

import msgspec

from muster_model.sources import content_digests
from muster_proto.messages import Failure
from muster_proto.wire.packing import expand
from muster_worker.compiling.protocol import Compiled
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.snapshots import Snapshot


class _Document(msgspec.Struct):
    sources: dict[str, dict[str, str | None] | None]


def check_compiled(compiled: Compiled, snapshot: Snapshot) -> None:
    """Whoever has a catalog may fetch the files that it names, so each must be of the environment's own code."""
    document = expand(compiled.document)
    try:
        named = content_digests(msgspec.json.decode(document, type=_Document).sources).union(compiled.blobs)
    except (msgspec.DecodeError, RecursionError):
        raise RequestFailed(Failure.CODE, "The catalog is malformed") from None
    if compiled.digest != hashlib.sha256(document).hexdigest():
        raise RequestFailed(Failure.CODE, "The catalog does not have the digest that its compile gave")
    if not named <= snapshot.digests:
        raise RequestFailed(Failure.CODE, "The environment is confined, so its catalogs may name only its own files")
