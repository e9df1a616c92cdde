"""The routes by which nodes and gateways read the mounts of `fileserver.conf`."""

from typing import Annotated

import msgspec
from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse

from muster_orchestrator.api.access import raw_body
from muster_orchestrator.usecases import mounts
from muster_orchestrator.web import Service

Envelope = Annotated[bytes, raw_body(2**16)]
fleet_router = APIRouter()


@fleet_router.post("/mount-metadata")
def mount_metadata(service: Service, envelope: Envelope) -> Response:
    return Response(msgspec.json.encode(mounts.describe(service, envelope)), media_type="application/json")


@fleet_router.post("/mount-content")
def mount_content(service: Service, envelope: Envelope) -> Response:
    return StreamingResponse(mounts.content(service, envelope), media_type="application/octet-stream")


@fleet_router.post("/small-mount-contents")
def small_mount_contents(service: Service, envelope: Annotated[bytes, raw_body(2**20)]) -> Response:
    return Response(msgspec.msgpack.encode(mounts.small_contents(service, envelope)), media_type="application/msgpack")
