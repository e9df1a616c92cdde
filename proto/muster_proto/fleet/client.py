"""The orchestrator's HTTPS routes, as nodes and workers call them."""

import hashlib
import http.client
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Final

import msgspec
from google.protobuf.message import Message

from muster_model.snapshot import SnapshotIndex
from muster_proto import messages
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.https import ConnectionPool
from muster_proto.wire.envelope import ORCHESTRATOR, EnvelopeCodec, parse
from muster_proto.wire.packing import DOCUMENT_LIMIT

BLOBS_A_CALL: Final = 2000
CHUNK_BYTES: Final = 2**18


class OrchestratorClient:
    """A member's HTTPS client of the orchestrator.

    Each method raises `Unavailable` or `Refused`. Safe to share among threads.
    """

    def __init__(self, urls: Sequence[str], codec: EnvelopeCodec, orchestrator_key: bytes) -> None:
        self._pool = ConnectionPool(urls, lambda: codec.credentials.client_context())
        self._codec = codec
        self._key = orchestrator_key

    def renew(self, csr: bytes) -> messages.Enrolment:
        return parse(messages.Enrolment, self._ask("renew", messages.RenewRequest(csr=csr)))

    def state(self) -> bytes:
        """The envelope of the newest fleet state."""
        return self._ask("state", messages.StateRequest())

    def index(self, version: str) -> SnapshotIndex:
        index = SnapshotIndex.decode(self._ask("manifest", messages.ManifestRequest(version=version)))
        if index.version != version:
            raise Refused(f"The orchestrator's manifest for version {version[:12]} has another digest")
        return index.with_extras(lambda digest: dict(self.blobs([digest]))[digest])

    def inventory(self, request: messages.InventoryRequest) -> messages.InventoryAnswer:
        return parse(messages.InventoryAnswer, self._ask("inventory", request))

    def held_bundles(self, digests: Sequence[str]) -> list[str]:
        answer = self._ask("bundles", messages.BundleDigests(digests=digests))
        return list(parse(messages.BundleDigests, answer).digests)

    def groups(self, version: str) -> bytes:
        return self._ask("groups", messages.GroupsRequest(version=version))

    def runbooks(self, request: messages.RunbookCall) -> bytes:
        return self._ask("runbooks", request)

    def puppet_ca(self, request: messages.PuppetCaRequest) -> bytes:
        return self._ask("puppet-ca", request)

    def filebucket(self, request: messages.BucketRequest, content: bytes) -> bytes:
        with self._pool.call("filebucket", content, self._envelope(request)) as response:
            return response.read(DOCUMENT_LIMIT)

    def mount_metadata(self, request: messages.MountRequest) -> bytes:
        return self._ask("mount-metadata", request)

    def mount_content(self, request: messages.MountRequest) -> Iterator[bytes]:
        with self._call("mount-content", request) as response:
            while chunk := response.read(CHUNK_BYTES):
                yield chunk

    def small_mount_contents(self, request: messages.MountRequest) -> list[bytes | None]:
        return self._ask_for_batch("small-mount-contents", request)

    def small_blobs(self, digests: Sequence[str], grants: Mapping[str, str] | None = None) -> list[bytes | None]:
        """As `ContentReader.small_contents`. The caller checks the digests."""
        return self._ask_for_batch("small-blobs", _blob_request(digests, grants))

    def blobs(self, digests: Sequence[str], grants: Mapping[str, str] | None = None) -> Iterator[tuple[str, bytes]]:
        """Each digest with its whole content, checked."""
        for digest, chunks in self.stream_blobs(digests, grants):
            yield digest, b"".join(chunks)

    def stream_blobs(
        self, digests: Sequence[str], grants: Mapping[str, str] | None = None
    ) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Each digest with its content in pieces. Read each to its end, where it is checked, before the next."""
        for start in range(0, len(digests), BLOBS_A_CALL):
            batch = digests[start : start + BLOBS_A_CALL]
            with self._call("blobs", _blob_request(batch, grants)) as response:
                for digest in batch:
                    yield digest, _checked_chunks(response, digest)
                response.read(1)

    def _ask_for_batch(self, route: str, message: Message) -> list[bytes | None]:
        try:
            return msgspec.msgpack.decode(self._ask(route, message), type=list[bytes | None])
        except msgspec.DecodeError:
            raise Unavailable("A batch of files arrived damaged or cut short") from None

    def _ask(self, route: str, message: Message) -> bytes:
        with self._call(route, message) as response:
            return response.read(DOCUMENT_LIMIT)

    def _call(self, route: str, message: Message) -> AbstractContextManager[http.client.HTTPResponse]:
        return self._pool.call(route, self._envelope(message))

    def _envelope(self, message: Message) -> bytes:
        return self._codec.write(message, ORCHESTRATOR, seal_to=self._key, lifetime=300)


def _blob_request(digests: Sequence[str], grants: Mapping[str, str] | None) -> messages.BlobRequest:
    shown = [grants.get(digest, "") for digest in digests] if grants is not None else []
    return messages.BlobRequest(digests=digests, grants=shown)


def _checked_chunks(response: http.client.HTTPResponse, digest: str) -> Iterator[bytes]:
    """The response holds each file's size in 8 bytes, and then its content."""
    found = hashlib.sha256()
    try:
        left = int.from_bytes(response.read(8))
        while left and (chunk := response.read(min(left, CHUNK_BYTES))):
            left -= len(chunk)
            found.update(chunk)
            yield chunk
    except (OSError, http.client.HTTPException) as error:
        raise Unavailable(f"The orchestrator is not available (it stopped within a file: {error!r})") from None
    if found.hexdigest() != digest:
        raise Unavailable(f"The content with digest {digest[:12]} arrived damaged or cut short")
