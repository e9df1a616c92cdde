"""Keeps the files that nodes back up, and shows them to operators."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from muster_model.filebucket import BackupName
from muster_orchestrator.filebucket.backups import Backup, BackupPage, Backups
from muster_orchestrator.filebucket.node_bucket import NodeBucket
from muster_orchestrator.puppet.runs import has_held_secret
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.store.sight import narrowed
from muster_orchestrator.trust.rights import sight_of
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases.access import LimitedAdmin, LimitedOperator, acting_node, from_member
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
    service: Orchestrator, caller: LimitedOperator, paging: PageRequest, node: str | None, path: str | None
) -> BackupPage:
    with _backups(service, caller, "operator") as backups:
        return backups.page(node, path, paging)


def fetch_backup(service: Orchestrator, caller: LimitedAdmin, number: int) -> bytes:
    with _backups(service, caller, "admin") as backups:
        return backups.content(number)


def delete_backup(service: Orchestrator, caller: LimitedAdmin, number: int) -> Backup:
    with _backups(service, caller, "admin") as backups:
        return backups.remove(number)


@contextmanager
def _backups(service: Orchestrator, caller: Caller, level: str) -> Iterator[Backups]:
    """Those of the nodes on which the caller has this level."""
    cipher, roles = service.context.cipher, [role for role in caller.roles if role.has_level(level)]
    with (
        service.context.database.write() as connection,
        narrowed(connection, sight_of(connection, cipher, caller, roles)),
    ):
        yield Backups(connection, cipher, caller.name)
