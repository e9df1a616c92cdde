"""Keeps the files that nodes back up, and shows them to operators."""

from msgspec.structs import replace

from muster_model.filebucket import BackupName
from muster_orchestrator.filebucket.backups import Backup, BackupPage, Backups
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.puppet.runs import has_held_secret
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases.access import Admin, Operator, acting_node, from_member
from muster_proto.errors import Refused
from muster_proto.messages import BucketRequest


def read_request(service: Orchestrator, envelope: bytes) -> tuple[str, BucketRequest]:
    """The node that makes a request, itself or through a gateway, and the request."""
    verified = from_member(service, envelope, BucketRequest)
    return acting_node(service, verified.sender, verified.message.node_certificate), verified.message


def answer_node(service: Orchestrator, node: str, request: BucketRequest, content: bytes) -> bytes:
    context = service.context
    try:
        name = BackupName(request.algorithm, request.checksum, request.path, request.secret)
    except ValueError as error:
        raise Refused(str(error)) from None
    with context.database.write() as connection:
        bucket = NodeBucket(connection, context.cipher, node)
        match request.action:
            case BucketRequest.HOLDS:
                return b"yes" if bucket.holds(name) else b""
            case BucketRequest.FETCH:
                return bucket.fetch(name)
            case BucketRequest.STORE:
                if request.node_certificate and has_held_secret(connection, context.cipher, node, name.path):
                    name = replace(name, secret=True)
                bucket.store(name, content, context.settings.filebucket.node_mb << 20)
                return b""
    raise Refused("The request is from a newer muster")


def list_backups(
    service: Orchestrator, caller: Operator, paging: PageRequest, node: str | None, path: str | None
) -> BackupPage:
    with service.context.database.write() as connection:
        return Backups(connection, service.context.cipher, caller.name).page(node, path, paging)


def fetch_backup(service: Orchestrator, caller: Admin, number: int) -> bytes:
    with service.context.database.write() as connection:
        return Backups(connection, service.context.cipher, caller.name).content(number)


def delete_backup(service: Orchestrator, caller: Admin, number: int) -> Backup:
    with service.context.database.write() as connection:
        return Backups(connection, service.context.cipher, caller.name).remove(number)
