"""Decides on certificate requests, and lists and revokes workers."""

from typing_extensions import TypedDict

from muster_orchestrator import enrolment
from muster_orchestrator.fleet_state import queue_node_states
from muster_orchestrator.inventory.nodes import active_nodes
from muster_orchestrator.inventory.workers import forget_worker, present_workers
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.enrolments import list_pending
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import EnrolmentSummary, WorkerRow
from muster_orchestrator.trust import audit, members
from muster_orchestrator.usecases.access import Admin
from muster_orchestrator.usecases.broadcast import MemberDelivered, broadcast_state
from muster_orchestrator.usecases.requests import Approval
from muster_proto.pki.identity import Role, common_name


class Decided(TypedDict):
    """The name whose certificate request was decided on."""

    name: str


def list_enrolments(service: Orchestrator, paging: PageRequest) -> Page[EnrolmentSummary]:
    with service.context.database.read() as connection:
        return list_pending(connection, paging)


def approve(service: Orchestrator, caller: Admin, name: str, approval: Approval) -> Decided:
    with service.context.database.write() as connection:
        enrolment.approve(service.context, connection, name, approval.fingerprint, caller.name)
    return {"name": name}


def reject(service: Orchestrator, caller: Admin, name: str) -> Decided:
    with service.context.database.write() as connection:
        enrolment.reject(connection, name, caller.name)
    return {"name": name}


def list_workers(service: Orchestrator) -> list[WorkerRow]:
    with service.context.database.read() as connection:
        return present_workers(connection)


def revoke_worker(service: Orchestrator, caller: Admin, name: str) -> MemberDelivered:
    role = Role.GATEWAY if name.startswith("gateway:") else Role.WORKER
    user = common_name(role, name.removeprefix(f"{role}:"))
    with service.context.database.write() as connection:
        members.revoke(connection, user)
        forget_worker(connection, user)
        queue_node_states(connection, active_nodes(connection))
        audit.record(connection, caller.name, "revoke", user)
    return {"name": user, "delivered": broadcast_state(service)}
