"""The filebucket's routes: one for nodes and gateways, and those of operators."""

from typing import Annotated, Final

from fastapi import APIRouter, Depends, Header
from fastapi.responses import Response
from pydantic import Base64Bytes

from muster_model.filebucket import MAX_BACKUP_BYTES
from muster_orchestrator.api.access import (
    LimitedAdmin,
    LimitedOperator,
    Paged,
    raw_body,
)
from muster_orchestrator.filebucket.backups import Backup, BackupPage
from muster_orchestrator.usecases import filebucket
from muster_orchestrator.web import Number, Service
from muster_proto.fleet.https import ENVELOPE_HEADER
from muster_proto.messages import BucketRequest

BINARY: Final = "application/octet-stream"
OWN_LIMITS: Final = ("/filebucket",)
fleet_router = APIRouter()
router = APIRouter(tags=["filebucket"])


def _node_request(
    service: Service, envelope: Annotated[Base64Bytes, Header(alias=ENVELOPE_HEADER)]
) -> tuple[str, BucketRequest]:
    """The request, and the node that makes it, itself or through a gateway."""
    return filebucket.read_request(service, envelope)


@fleet_router.post("/filebucket")
def use_bucket(
    service: Service,
    asked: Annotated[tuple[str, BucketRequest], Depends(_node_request)],
    content: Annotated[bytes, raw_body(MAX_BACKUP_BYTES)],
) -> Response:
    return Response(filebucket.answer_node(service, *asked, content), media_type=BINARY)


@router.get("/filebucket")
def list_backups(
    service: Service, caller: LimitedOperator, paging: Paged, node: str | None = None, path: str | None = None
) -> BackupPage:
    """The files that nodes have backed up, newest first."""
    return filebucket.list_backups(service, caller, paging, node, path)


@router.get("/filebucket/{number}/content", response_class=Response, responses={200: {"content": {BINARY: {}}}})
def fetch_backup(service: Service, caller: LimitedAdmin, number: Number) -> Response:
    """The file as it was, with nothing hidden."""
    content = filebucket.fetch_backup(service, caller, number)
    headers = {"Cache-Control": "no-store", "Content-Disposition": "attachment", "X-Content-Type-Options": "nosniff"}
    return Response(content, media_type=BINARY, headers=headers)


@router.delete("/filebucket/{number}")
def delete_backup(service: Service, caller: LimitedAdmin, number: Number) -> Backup:
    return filebucket.delete_backup(service, caller, number)
