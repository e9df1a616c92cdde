"""Answers the fleet's own members: their enrolments, and their requests for state, code and exports."""

from collections.abc import Iterator, Sequence

from muster_model.groups import NEWER_RELEASE_NEEDED
from muster_model.groups.hierarchy import Hierarchy
from muster_model.snapshot import SnapshotIndex, check_digest
from muster_orchestrator import enrolment
from muster_orchestrator.catalogs.bundles import held_digests
from muster_orchestrator.catalogs.views import HeldCatalogs, collect_for
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.residents import sight_of_queries
from muster_orchestrator.puppet.handover import check_may_collect
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.puppetdb.watching import answer_and_watch
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.broker_users import hide_queue, queue_secret
from muster_orchestrator.store.certificates import has_revoked_certificate
from muster_orchestrator.store.database import counter, storable
from muster_orchestrator.store.groups import read_groups
from muster_orchestrator.store.sight import narrowed
from muster_orchestrator.trust import following, members
from muster_orchestrator.trust.keyring import KeyKind
from muster_proto import messages
from muster_proto.errors import Conflict, Forbidden, TooLarge
from muster_proto.fleet.client import BLOBS_A_CALL
from muster_proto.pki.identity import Identity, Role
from muster_proto.schema.envelope_pb2 import Envelope
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import pack
from muster_proto.wire.sealing import Grants, SealKey


def enrol(service: Orchestrator, request: messages.EnrolRequest) -> messages.Enrolment:
    context = service.context
    admission = enrolment.enrol(context, enrolment.read_csr(request.csr), request.token)
    if admission is None:
        return messages.Enrolment(pending=True)
    join_broker(service, admission.name, may_hide_queue=request.takes_queue_secret and admission.role is Role.NODE)
    return enrolment_of(context, admission.name, admission.role, admission.certificate)


def join_broker(service: Orchestrator, name: str, *, may_hide_queue: bool) -> None:
    """Returns once the broker knows the member. A node's queue is hidden from any earlier holder of its name."""
    if may_hide_queue:
        with service.context.database.write() as connection:
            if has_revoked_certificate(connection, name):
                hide_queue(connection, name)
    service.broker_admin.sync_users(name)


def enrolment_of(context: AppContext, name: str, role: Role, certificate: bytes) -> messages.Enrolment:
    answer = context.authority.enrolment(certificate, role, context.settings.broker)
    with context.database.read() as connection:
        answer.queue_secret = queue_secret(connection, name)
    return answer


def renew(service: Orchestrator, holder: Identity) -> messages.Enrolment:
    context = service.context
    with context.database.write() as connection:
        certificate = members.renew(connection, context.authority, holder, context.settings.certificate_days)
    return enrolment_of(context, holder.name, holder.role, certificate)


def current_keys(service: Orchestrator, envelope: bytes) -> messages.KeysAnswer:
    context = service.context
    verified = service.keys.latecomers.read(envelope, messages.KeysRequest)
    holder, request, days = verified.sender, verified.message, context.settings.certificate_days
    context.keys.refresh()
    authority = context.authority
    # One that claims a later revision has it from before a restore.
    revision = request.revision if request.revision <= authority.ring.revision else 0
    with context.database.write() as connection:
        der, instance = parse(Envelope, envelope).certificate, storable(request.instance, 64)
        certificate = following.follow(connection, authority, der, revision, days=days, instance=instance)
        answer = authority.enrolment(certificate, holder.role, context.settings.broker)
        answer.queue_secret = queue_secret(connection, holder.name)
        if holder.role is Role.GATEWAY:
            answer.served_certificate = following.gateway_certificate(connection, authority, holder, days)
    sender = SealKey()
    sealed = sender.seal(verified.header.reply_key, answer.SerializeToString(), b"enrolment")
    return messages.KeysAnswer(seal_key=sender.public, enrolment=sealed)


def signed_state(service: Orchestrator) -> bytes:
    return service.sender.state_envelope(service.sender.state())


def node_groups(service: Orchestrator, version: str) -> Hierarchy:
    with service.context.database.read() as connection:
        return read_groups(connection, service.context.cipher, check_digest(version))


def snapshot_index(service: Orchestrator, version: str) -> SnapshotIndex:
    if version == NEWER_RELEASE_NEEDED:
        raise Conflict(
            "This fleet has node groups, pins to a branch or confined environments, "
            "so its workers and gateways must be upgraded"
        )
    with service.context.database.read() as connection:
        return service.context.snapshots.require(connection, check_digest(version))


def fetch_blobs(service: Orchestrator, member: Identity, request: messages.BlobRequest) -> Iterator[bytes]:
    return service.blob_server.stream(_allowed_digests(service.context, member, request))


def fetch_small_blobs(service: Orchestrator, member: Identity, request: messages.BlobRequest) -> list[bytes | None]:
    return service.blob_server.small_contents(_allowed_digests(service.context, member, request))


def _allowed_digests(context: AppContext, member: Identity, request: messages.BlobRequest) -> list[str]:
    digests = [check_digest(digest) for digest in request.digests]
    if len(digests) > BLOBS_A_CALL:
        raise TooLarge(f"One call may ask for {BLOBS_A_CALL} files at most")
    if member.role is Role.NODE and not _are_granted(context, member.name, digests, request.grants):
        raise Forbidden(f"{member.name} may fetch only the files that its catalog or its plugins name")
    return digests


def _are_granted(context: AppContext, node: str, digests: Sequence[str], shown: Sequence[str]) -> bool:
    if len(shown) != len(digests):
        return False
    givers = [Grants(secret) for secret in context.authority.ring.secrets_of(KeyKind.POOL)]
    pairs = zip(digests, shown, strict=True)
    return all(any(giver.allows(node, digest, grant) for giver in givers) for digest, grant in pairs)


def held_bundles(service: Orchestrator, request: messages.BundleDigests) -> messages.BundleDigests:
    with service.context.database.write() as connection:
        return messages.BundleDigests(digests=held_digests(connection, service.context.cipher, request.digests))


def query_inventory(service: Orchestrator, request: messages.InventoryRequest) -> messages.InventoryAnswer:
    """The exports of one type, or the rows of a `puppetdb_query`."""
    database, cipher = service.context.database, service.context.cipher
    with database.read() as connection:
        check_may_collect(connection)
        revision = counter(connection, "exports")
        overlay = HeldCatalogs.of(connection, cipher, request.pin.replace("\0", ""))
        if request.HasField("exported"):
            rows = pack(collect_for(connection, cipher, request.confined, request.exported.replace("\0", ""), overlay))
            return messages.InventoryAnswer(exports_revision=revision, rows=rows)
        sight = sight_of_queries(connection, request.confined)
        with narrowed(connection, sight):
            own = answer_query(connection, cipher, request.query, overlay) if request.pin or sight else None
    # Such a query is watched too, over the whole fleet, so that its nodes are run when its answer may have changed.
    answer = answer_and_watch(database, cipher, request.query)
    if own is not None:
        return messages.InventoryAnswer(exports_revision=revision, rows=pack(own))
    return messages.InventoryAnswer(exports_revision=revision, rows=pack(answer.rows), topics=answer.holds_while)
