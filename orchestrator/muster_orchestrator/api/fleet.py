"""The routes for nodes and workers. All but enrolment take a signed envelope."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Final

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from google.protobuf.message import Message

from muster_model.snapshot import check_digest
from muster_orchestrator.api.access import raw_body
from muster_orchestrator.context import AppContext
from muster_orchestrator.enrolment import enrol, read_csr
from muster_orchestrator.inventory.exports import read_exports
from muster_orchestrator.puppet.handover import check_may_collect
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.store.blobs import blob_sizes, read_blobs
from muster_orchestrator.store.database import counter
from muster_orchestrator.trust import members
from muster_orchestrator.usecases.access import from_member
from muster_orchestrator.web import Service
from muster_proto import messages
from muster_proto.errors import Forbidden, NotFound, TooLarge
from muster_proto.fleet.client import BLOBS_A_CALL
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import pack
from muster_proto.wire.sealing import Grants

PROTOBUF: Final = "application/x-protobuf"
CHUNK_BYTES: Final = 2**20
Content = Annotated[bytes, raw_body(2**20)]
router = APIRouter()


def _answer(message: Message) -> Response:
    return Response(message.SerializeToString(), media_type=PROTOBUF)


@router.get("/ca")
def ca(service: Service) -> Response:
    return Response(service.context.authority.ca, media_type="application/x-pem-file")


@router.post("/enrol")
def enrol_member(service: Service, body: Content) -> Response:
    context, request = service.context, parse(messages.EnrolRequest, body)
    admission = enrol(context, read_csr(request.csr), request.token)
    if admission is None:
        return _answer(messages.Enrolment(pending=True))
    service.broker_admin.sync_users(admission.name)
    return _answer(context.authority.enrolment(admission.certificate, admission.role, context.settings.broker))


@router.post("/renew")
def renew(service: Service, body: Content) -> Response:
    context, holder = service.context, service.codec.read(body, messages.RenewRequest).sender
    with context.database.write() as connection:
        certificate = members.renew(connection, context.authority, holder, context.settings.certificate_days)
    return _answer(context.authority.enrolment(certificate, holder.role, context.settings.broker))


@router.post("/state")
def state(service: Service, body: Content) -> Response:
    from_member(service, body, messages.StateRequest)
    return Response(service.sender.state_envelope(service.sender.state()), media_type=PROTOBUF)


@router.post("/manifest")
def manifest(service: Service, body: Content) -> Response:
    version = check_digest(from_member(service, body, messages.ManifestRequest).message.version)
    with service.context.database.read() as connection:
        return Response(service.context.snapshots.require(connection, version).encode(), media_type="application/json")


@router.post("/blobs")
def blobs(service: Service, body: Content) -> Response:
    verified = from_member(service, body, messages.BlobRequest)
    digests, shown = [check_digest(digest) for digest in verified.message.digests], verified.message.grants
    if len(digests) > BLOBS_A_CALL:
        raise TooLarge(f"One call may ask for {BLOBS_A_CALL} files at most")
    if verified.sender.role is Role.NODE:
        grants, name = Grants(service.context.authority.pool_secret), verified.sender.name
        if len(shown) != len(digests) or not all(map(grants.allows, [name] * len(digests), digests, shown)):
            raise Forbidden(f"{name} may fetch only the files that its catalog or its plugins name")
    with service.context.database.read() as connection:
        sizes = blob_sizes(connection, digests)
    if absent := set(digests) - sizes.keys():
        raise NotFound(f"There is no file with the digest {min(absent)}")
    return StreamingResponse(_contents(service.context, digests, sizes), media_type="application/octet-stream")


def _contents(context: AppContext, digests: Sequence[str], sizes: dict[str, int]) -> Iterator[bytes]:
    """No transaction stays open while a slow client reads."""
    waiting = list(reversed(digests))
    while waiting:
        batch, size = [], 0
        while waiting and size < CHUNK_BYTES:
            batch.append(waiting.pop())
            size += sizes[batch[-1]]
        with context.database.read() as connection:
            found = read_blobs(connection, context.cipher, batch)
        contents = [found.get(digest, b"") for digest in batch]
        yield b"".join(len(content).to_bytes(8) + content for content in contents)


@router.post("/inventory")
def inventory(service: Service, body: Content) -> Response:
    context, request = service.context, from_member(service, body, messages.InventoryRequest).message
    with context.database.read() as connection:
        check_may_collect(connection)
        revision = counter(connection, "exports")
        if request.HasField("exported"):
            rows = read_exports(connection, context.cipher, request.exported.replace("\0", ""))
        else:
            rows = answer_query(connection, context.cipher, request.query)
    return _answer(messages.InventoryAnswer(exports_revision=revision, rows=pack(rows)))
