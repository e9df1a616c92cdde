"""The filebucket's routes: one for nodes and gateways, and those of operators."""

from typing import Annotated, Final

from fastapi import APIRouter, Depends, Header
from fastapi.responses import Response
from pydantic import Base64Bytes

from muster_model.filebucket import MAX_BACKUP_BYTES, BackupName
from muster_orchestrator.api.access import Admin, Number, Operator, Paged, Service, from_member, raw_body
from muster_orchestrator.filebucket.backups import Backup, BackupPage, Backups
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.trust.members import require_member
from muster_proto.errors import Refused
from muster_proto.fleet.client import ENVELOPE_HEADER
from muster_proto.messages import BucketRequest
from muster_proto.pki.identity import Role

BINARY: Final = "application/octet-stream"
OWN_LIMITS: Final = ("/filebucket",)
fleet_router = APIRouter()
router = APIRouter(tags=["filebucket"])


def _node_request(
    service: Service, envelope: Annotated[Base64Bytes, Header(alias=ENVELOPE_HEADER)]
) -> tuple[str, BucketRequest]:
    """The request, and the node that makes it, itself or through a gateway."""
    verified = from_member(service, envelope, BucketRequest)
    if verified.sender.role is Role.NODE:
        return verified.sender.name, verified.message
    node = service.codec.trust.puppet_node(verified.message.node_certificate)
    with service.context.database.read() as connection:
        require_member(connection, node)
    return node.name, verified.message


@fleet_router.post("/filebucket")
def use_bucket(
    service: Service,
    asked: Annotated[tuple[str, BucketRequest], Depends(_node_request)],
    content: Annotated[bytes, raw_body(MAX_BACKUP_BYTES)],
) -> Response:
    context, (node, request) = service.context, asked
    try:
        name = BackupName(request.algorithm, request.checksum, request.path)
    except ValueError as error:
        raise Refused(str(error)) from None
    with context.database.write() as connection:
        bucket = NodeBucket(connection, context.cipher, node)
        match request.action:
            case BucketRequest.HOLDS:
                return Response("yes" if bucket.holds(name) else "")
            case BucketRequest.FETCH:
                return Response(bucket.fetch(name), media_type=BINARY)
            case BucketRequest.STORE:
                bucket.store(name, content, context.settings.filebucket.node_mb << 20)
                return Response()
    raise Refused("The request is from a newer muster")


@router.get("/filebucket")
def list_backups(
    service: Service, caller: Operator, paging: Paged, node: str | None = None, path: str | None = None
) -> BackupPage:
    """The files that nodes have backed up, newest first."""
    with service.context.database.write() as connection:
        return Backups(connection, service.context.cipher, caller.name).page(node, path, paging)


@router.get("/filebucket/{number}/content", response_class=Response)
def fetch_backup(service: Service, caller: Admin, number: Number) -> Response:
    """The file as it was, with nothing hidden."""
    with service.context.database.write() as connection:
        content = Backups(connection, service.context.cipher, caller.name).content(number)
    headers = {"Cache-Control": "no-store", "Content-Disposition": "attachment", "X-Content-Type-Options": "nosniff"}
    return Response(content, media_type=BINARY, headers=headers)


@router.delete("/filebucket/{number}")
def delete_backup(service: Service, caller: Admin, number: Number) -> Backup:
    with service.context.database.write() as connection:
        return Backups(connection, service.context.cipher, caller.name).remove(number)
