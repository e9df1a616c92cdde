"""The routes of a move from Puppet: the gateway's, an adopting agent's, and the operator's."""

from typing import Annotated, Any, cast

from fastapi import APIRouter
from fastapi.responses import Response
from pydantic import Field

from muster_model.catalog import ResourceDocument
from muster_orchestrator.api.access import Admin, raw_body, viewer
from muster_orchestrator.puppet import certificates, handover
from muster_orchestrator.store.database import Record
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import from_member
from muster_orchestrator.usecases.broadcast import broadcast_state
from muster_orchestrator.usecases.requests import Body, Environment
from muster_orchestrator.web import Service
from muster_proto import messages
from muster_proto.errors import Forbidden, Refused
from muster_proto.pki.identity import NAME, Role
from muster_proto.schema.envelope_pb2 import Envelope
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import pack, unpack_facts

Content = Annotated[bytes, raw_body(2**17)]
NodeName = Annotated[str, Field(pattern=f"^{NAME.pattern}$")]
fleet_router = APIRouter()
router = APIRouter(tags=["migration"], dependencies=[viewer])


@fleet_router.post("/puppet-ca")
def puppet_ca(service: Service, body: Content) -> Response:
    context, request = service.context, from_member(service, body, messages.PuppetCaRequest).message
    match request.WhichOneof("question"):
        case "csr":
            certificates.submit(context, request.name, request.csr)
            return Response()
        case "certificate":
            with context.database.read() as connection:
                found = NAME.fullmatch(request.name) and certificates.puppet_certificate(connection, request.name)
            return Response(found["pem"] if found else "")
        case "revocations":
            return Response(certificates.revocation_lists(context))
        case "renewal":
            with context.database.write() as connection:
                return Response(
                    certificates.renew(context, connection, service.codec.trust.puppet_node(request.renewal))
                )
        case "introduction":
            holder = service.codec.trust.puppet_node(request.introduction)
            with context.database.write() as connection:
                certificates.introduce(connection, holder, request.introduction)
            return Response()
    raise Refused("The request is from a newer muster")


@fleet_router.post("/adopt")
def adopt(service: Service, body: Content) -> Response:
    """Its envelope is not sealed, since the node has yet to learn the key."""
    context, holder = service.context, service.codec.read(body, messages.RenewRequest).sender
    if not holder.from_puppet:
        raise Forbidden(f"The certificate of {holder.name} is not one of Puppet's")
    with context.database.write() as connection:
        certificate = certificates.adopt(connection, holder, parse(Envelope, body).certificate)
    service.broker_admin.sync_users(holder.name)
    service.wake()
    enrolment = context.authority.enrolment(certificate, Role.NODE, context.settings.broker)
    return Response(enrolment.SerializeToString(), media_type="application/x-protobuf")


class Export(Body):
    type: Annotated[str, Field(pattern=r"^[A-Z]\w*(::[A-Z]\w*)*$", max_length=200)]
    title: str
    tags: list[str]
    parameters: dict[str, Any]
    file: str | None = None
    line: int | None = None


class SavedNode(Body):
    name: NodeName
    at: float = Field(ge=0, le=1e11, description="When PuppetDB last heard from it")
    environment: Environment
    facts: dict[str, Any] | None
    extensions: dict[str, Annotated[str, Field(pattern=r"^[^\x00]*$")]]
    exports: list[Export]


class SavedNodes(Body):
    nodes: list[SavedNode]


class Completion(Body):
    nodes: list[NodeName] | None = Field(description="All that PuppetDB listed, or null to waive the import")


@router.post("/migration/nodes")
def import_nodes(service: Service, _: Admin, body: SavedNodes) -> Record:
    """Stores some of what PuppetDB has. `passed_over` names the nodes of which muster knows better."""
    passed_over = []
    with service.context.database.write() as connection:
        for node in sorted(body.nodes, key=lambda node: node.name):
            facts = None if node.facts is None else unpack_facts(pack(node.facts))
            exports = [cast(ResourceDocument, {**export.model_dump(), "exported": True}) for export in node.exports]
            saved = handover.ImportedNode(node.name, node.at, node.environment, facts, node.extensions, exports)
            if not handover.import_node(connection, service.context.cipher, saved):
                passed_over.append(node.name)
    return {"passed_over": passed_over}


@router.post("/migration/complete")
def complete(service: Service, caller: Admin, body: Completion) -> Record:
    """Ends an import, or waives it. Collectors are answered from then on."""
    with service.context.database.write() as connection:
        gone = [] if body.nodes is None else handover.withdraw_others(connection, service.context.cipher, body.nodes)
        handover.release_collecting(connection)
        action = "waive import" if body.nodes is None else "import"
        audit.record(connection, caller.name, action, "PuppetDB", nodes=len(body.nodes or ()))
    broadcast_state(service)
    return {"withdrawn": gone}


@router.post("/nodes/{name}/revert")
def revert(service: Service, caller: Admin, name: str) -> Record:
    """Hands a node that muster's agent adopted back to Puppet's."""
    with service.context.database.write() as connection:
        certificates.revert(connection, name)
        audit.record(connection, caller.name, "revert", name)
    return {"name": name, "delivered": broadcast_state(service)}
