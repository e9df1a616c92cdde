"""The routes for nodes and workers. All but enrolment take a signed envelope."""

from typing import Annotated, Final

import msgspec
from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response, StreamingResponse
from google.protobuf.message import Message

from muster_orchestrator.api.access import raw_body
from muster_orchestrator.usecases import fleet
from muster_orchestrator.usecases.access import from_member
from muster_orchestrator.web import Service
from muster_proto import messages
from muster_proto.wire.envelope import parse

PROTOBUF: Final = "application/x-protobuf"
Content = Annotated[bytes, raw_body(2**20)]
router = APIRouter()


def _answer(message: Message) -> Response:
    return Response(message.SerializeToString(), media_type=PROTOBUF)


@router.get("/ca")
def ca(service: Service) -> Response:
    return Response(service.context.authority.ca, media_type="application/x-pem-file")


@router.post("/enrol")
def enrol_member(service: Service, body: Content) -> Response:
    return _answer(fleet.enrol(service, parse(messages.EnrolRequest, body)))


@router.post("/renew")
def renew(service: Service, body: Content) -> Response:
    return _answer(fleet.renew(service, service.codec.read(body, messages.RenewRequest).sender))


@router.post("/keys")
def keys(service: Service, body: Content) -> Response:
    return _answer(fleet.current_keys(service, body))


@router.post("/state")
def state(service: Service, body: Content) -> Response:
    from_member(service, body, messages.StateRequest)
    return Response(fleet.signed_state(service), media_type=PROTOBUF)


@router.post("/manifest")
def manifest(service: Service, body: Content) -> Response:
    request = from_member(service, body, messages.ManifestRequest).message
    return Response(fleet.snapshot_index(service, request.version).encode(), media_type="application/json")


@router.post("/groups")
def groups(service: Service, body: Content) -> Response:
    request = from_member(service, body, messages.GroupsRequest).message
    return JSONResponse(fleet.node_groups(service, request.version).to_json())


@router.post("/blobs")
def blobs(service: Service, body: Content) -> Response:
    verified = from_member(service, body, messages.BlobRequest)
    contents = fleet.fetch_blobs(service, verified.sender, verified.message)
    return StreamingResponse(contents, media_type="application/octet-stream")


@router.post("/bundles")
def bundles(service: Service, body: Content) -> Response:
    request = from_member(service, body, messages.BundleDigests).message
    return _answer(fleet.held_bundles(service, request))


@router.post("/small-blobs")
def small_blobs(service: Service, body: Content) -> Response:
    verified = from_member(service, body, messages.BlobRequest)
    contents = fleet.fetch_small_blobs(service, verified.sender, verified.message)
    return Response(msgspec.msgpack.encode(contents), media_type="application/msgpack")


@router.post("/inventory")
def inventory(service: Service, body: Content) -> Response:
    request = from_member(service, body, messages.InventoryRequest).message
    return _answer(fleet.query_inventory(service, request))
