"""The routes of a move from Puppet: the gateway's, an adopting agent's, and the operator's."""

from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import Response

from muster_orchestrator.api.access import Admin, raw_body, viewer
from muster_orchestrator.usecases import migration
from muster_orchestrator.usecases.access import from_member
from muster_orchestrator.usecases.broadcast import MemberDelivered
from muster_orchestrator.usecases.requests import Completion, SavedNodes
from muster_orchestrator.web import Service
from muster_proto import messages
from muster_proto.schema.envelope_pb2 import Envelope
from muster_proto.wire.envelope import parse

Content = Annotated[bytes, raw_body(2**17)]
fleet_router = APIRouter()
router = APIRouter(tags=["migration"], dependencies=[viewer])


@fleet_router.post("/puppet-ca")
def puppet_ca(service: Service, body: Content) -> Response:
    request = from_member(service, body, messages.PuppetCaRequest).message
    return Response(migration.answer_ca_request(service, request))


@fleet_router.post("/adopt")
def adopt(service: Service, body: Content) -> Response:
    """Its envelope is not sealed, since the node has yet to learn the key."""
    verified = service.codec.read(body, messages.RenewRequest)
    enrolment = migration.adopt(service, verified.sender, parse(Envelope, body).certificate, verified.message)
    return Response(enrolment.SerializeToString(), media_type="application/x-protobuf")


@router.post("/migration/nodes")
def import_nodes(service: Service, caller: Admin, body: SavedNodes) -> migration.ImportedBatch:
    """Stores some of what PuppetDB has. `passed_over` names the nodes of which muster knows better."""
    return migration.import_nodes(service, caller, body.nodes)


@router.post("/migration/complete")
def complete(service: Service, caller: Admin, body: Completion) -> migration.CompletedImport:
    """Ends an import, or waives it. Collectors are answered from then on."""
    return migration.complete_import(service, caller, body.nodes)


@router.post("/nodes/{name}/revert")
def revert(service: Service, caller: Admin, name: str) -> MemberDelivered:
    """Hands a node that muster's agent adopted back to Puppet's."""
    return migration.revert(service, caller, name)
