"""Moves a fleet from Puppet: the CA's answers to gateways, adopting and reverting nodes, and PuppetDB's data."""

from typing import cast

from typing_extensions import TypedDict

from muster_model.catalog import ResourceDocument
from muster_orchestrator.puppet import certificates, handover
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Admin
from muster_orchestrator.usecases.broadcast import MemberDelivered, broadcast_state
from muster_orchestrator.usecases.fleet import enrolment_of, join_broker
from muster_orchestrator.usecases.requests import SavedNode
from muster_proto import messages
from muster_proto.errors import Forbidden, Refused
from muster_proto.pki.identity import NAME, Identity, Role
from muster_proto.wire.packing import pack, unpack_facts


class ImportedBatch(TypedDict):
    """`passed_over` names the nodes of which muster knows better than PuppetDB."""

    passed_over: list[str]


class CompletedImport(TypedDict):
    """`withdrawn` names the nodes of an earlier import whose exports were dropped, since PuppetDB lacks them."""

    withdrawn: list[str]


def answer_ca_request(service: Orchestrator, request: messages.PuppetCaRequest) -> bytes:
    """PEM, or nothing where the question has no answer."""
    context, trust = service.context, service.codec.trust
    match request.WhichOneof("question"):
        case "csr":
            certificates.submit(context, request.name, request.csr)
            return b""
        case "certificate":
            if not NAME.fullmatch(request.name):
                return b""
            return certificates.current_certificate(context, request.name)
        case "trust":
            holder = trust.puppet_node(request.trust.certificate)
            return certificates.lacking_files(context, holder, request.trust).SerializeToString()
        case "revocations":
            return certificates.revocation_lists(context)
        case "renewal":
            with context.database.write() as connection:
                return certificates.renew(context, connection, trust.puppet_node(request.renewal))
        case "introduction":
            holder = trust.puppet_node(request.introduction)
            with context.database.write() as connection:
                certificates.introduce(connection, holder, request.introduction)
            return b""
    raise Refused("The request is from a newer muster")


def adopt(service: Orchestrator, holder: Identity, der: bytes, request: messages.RenewRequest) -> messages.Enrolment:
    context = service.context
    if not holder.from_puppet:
        raise Forbidden(f"The certificate of {holder.name} is not one of Puppet's")
    with context.database.write() as connection:
        certificate = certificates.adopt(connection, holder, der)
    join_broker(service, holder.name, may_hide_queue=request.takes_queue_secret)
    service.wake()
    return enrolment_of(context, holder.name, Role.NODE, certificate)


def revert(service: Orchestrator, caller: Admin, name: str) -> MemberDelivered:
    with service.context.database.write() as connection:
        certificates.revert(connection, name)
        audit.record(connection, caller.name, "revert", name)
    return {"name": name, "delivered": broadcast_state(service)}


def import_nodes(service: Orchestrator, _: Admin, nodes: list[SavedNode]) -> ImportedBatch:
    passed_over = []
    with service.context.database.write() as connection:
        for node in sorted(nodes, key=lambda node: node.name):
            facts = None if node.facts is None else unpack_facts(pack(node.facts))
            exports = [cast(ResourceDocument, {**export.model_dump(), "exported": True}) for export in node.exports]
            saved = handover.ImportedNode(node.name, node.at, node.environment, facts, node.extensions, exports)
            if not handover.import_node(connection, service.context.cipher, saved):
                passed_over.append(node.name)
    return {"passed_over": passed_over}


def complete_import(service: Orchestrator, caller: Admin, listed: list[str] | None) -> CompletedImport:
    """`listed` is every node that PuppetDB has, or None to waive the import."""
    with service.context.database.write() as connection:
        gone = [] if listed is None else handover.withdraw_others(connection, service.context.cipher, listed)
        handover.release_collecting(connection)
        action = "waive import" if listed is None else "import"
        audit.record(connection, caller.name, action, "PuppetDB", nodes=len(listed or ()))
    broadcast_state(service)
    return {"withdrawn": gone}
