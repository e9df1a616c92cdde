"""The orchestrator's HTTPS routes, as nodes and workers call them.

It uses the standard library's client, since an idle agent can't spare the memory for a larger one.
"""

import base64
import hashlib
import http.client
import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Final

import orjson
from cryptography import x509
from google.protobuf.message import Message

from muster_model.snapshot import SnapshotIndex
from muster_proto import messages
from muster_proto.amqp.broker import split_address
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.identity import Role, identity_of
from muster_proto.wire.envelope import ORCHESTRATOR, EnvelopeCodec, parse
from muster_proto.wire.packing import DOCUMENT_LIMIT

DEFAULT_PORT: Final = 8143
BLOBS_A_CALL: Final = 2000
CHUNK_BYTES: Final = 2**18
TIMEOUT_SECONDS: Final = 60
ENVELOPE_HEADER: Final = "X-Muster-Envelope"


class OrchestratorRefused(Refused):
    """An orchestrator's refusal, with the HTTP status that it gave."""

    def __init__(self, message: str, answered: int) -> None:
        super().__init__(message)
        self.answered = answered


def orchestrator_address(url: str) -> tuple[str, int]:
    if "://" in url and not url.startswith("https://"):
        raise Refused(f"The orchestrator's address must start with https://, and {url!r} does not")
    return split_address(url.removeprefix("https://").rstrip("/"), DEFAULT_PORT)


@contextmanager
def call(
    urls: Sequence[str], context: ssl.SSLContext, route: str, body: bytes | None, envelope: bytes = b""
) -> Iterator[http.client.HTTPResponse]:
    """The answer of the first orchestrator that gives one. A route with a body is a POST.

    `envelope` goes in a header, for a route whose body is a file's content.
    """
    headers = {"Content-Type": "application/x-protobuf"}
    if envelope:
        headers = {"Content-Type": "application/octet-stream", ENVELOPE_HEADER: base64.b64encode(envelope).decode()}
    trouble = "no address is set"
    for url in urls:
        connection = http.client.HTTPSConnection(*orchestrator_address(url), timeout=TIMEOUT_SECONDS, context=context)
        answered = False
        try:
            connection.connect()
            if context.verify_mode != ssl.CERT_NONE:
                _check_is_orchestrator(connection.sock)
            connection.request("GET" if body is None else "POST", f"/fleet/v1/{route}", body, headers)
            response = connection.getresponse()
            if answered := response.status == 200:
                yield response
                return
            trouble = f"{url} said: {_detail(response)}"
            if response.status < 500 and response.status != 429:
                raise OrchestratorRefused(f"The orchestrator at {trouble}", response.status)
        except (OSError, http.client.HTTPException) as error:
            trouble = f"{url}: {error}"
        finally:
            connection.close()
        if answered:
            break
    raise Unavailable(f"The orchestrator is not available ({trouble})")


def _check_is_orchestrator(peer: socket.socket) -> None:
    """The broker and gateways have certificates from the same CA, and may share the orchestrator's host name."""
    assert isinstance(peer, ssl.SSLSocket)
    holder = identity_of(x509.load_der_x509_certificate(peer.getpeercert(binary_form=True) or b""))
    if holder.role is not Role.ORCHESTRATOR:
        raise ConnectionError(f"the certificate there is that of {holder.name}")


def _detail(response: http.client.HTTPResponse) -> str:
    try:
        return str(orjson.loads(response.read(2**16))["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.status} {response.reason}"


class OrchestratorClient:
    """A member's HTTPS client of the orchestrator.

    Each method raises `Unavailable` or `Refused`. Safe to share among threads.
    """

    def __init__(self, urls: Sequence[str], codec: EnvelopeCodec, orchestrator_key: bytes) -> None:
        self._urls = urls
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

    def puppet_ca(self, request: messages.PuppetCaRequest) -> bytes:
        return self._ask("puppet-ca", request)

    def filebucket(self, request: messages.BucketRequest, content: bytes) -> bytes:
        context = self._codec.credentials.client_context()
        with call(self._urls, context, "filebucket", content, self._envelope(request)) as response:
            return response.read(DOCUMENT_LIMIT)

    def mount_metadata(self, request: messages.MountRequest) -> bytes:
        return self._ask("mount-metadata", request)

    def mount_content(self, request: messages.MountRequest) -> Iterator[bytes]:
        with self._call("mount-content", request) as response:
            while chunk := response.read(CHUNK_BYTES):
                yield chunk

    def blobs(self, digests: Sequence[str], grants: Mapping[str, str] | None = None) -> Iterator[tuple[str, bytes]]:
        """Each digest with its content, checked."""
        for start in range(0, len(digests), BLOBS_A_CALL):
            batch = digests[start : start + BLOBS_A_CALL]
            shown = [grants.get(digest, "") for digest in batch] if grants is not None else []
            with self._call("blobs", messages.BlobRequest(digests=batch, grants=shown)) as response:
                for digest in batch:
                    content = response.read(int.from_bytes(response.read(8)))
                    if hashlib.sha256(content).hexdigest() != digest:
                        raise Unavailable(f"The content with digest {digest[:12]} arrived damaged or cut short")
                    yield digest, content

    def _ask(self, route: str, message: Message) -> bytes:
        with self._call(route, message) as response:
            return response.read(DOCUMENT_LIMIT)

    def _call(self, route: str, message: Message) -> AbstractContextManager[http.client.HTTPResponse]:
        return call(self._urls, self._codec.credentials.client_context(), route, self._envelope(message))

    def _envelope(self, message: Message) -> bytes:
        return self._codec.write(message, ORCHESTRATOR, seal_to=self._key, lifetime=300)
