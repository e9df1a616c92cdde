"""Decides on certificate requests, and lists and revokes workers."""

from typing import NamedTuple

from typing_extensions import TypedDict

from muster_orchestrator import enrolment
from muster_orchestrator.fleet_state import queue_node_states
from muster_orchestrator.inventory.nodes import active_nodes
from muster_orchestrator.inventory.workers import SILENT_SECONDS, forget_worker, lost_workers, present_workers
from muster_orchestrator.query.parser import release_matcher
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


class WorkerPool(NamedTuple):
    """The workers that are heard from, and those that have fallen silent without stopping."""

    working: list[WorkerRow]
    lost: list[WorkerRow]


def list_enrolments(service: Orchestrator, paging: PageRequest) -> Page[EnrolmentSummary]:
    with service.context.database.read() as connection:
        return list_pending(connection, paging)


def approve(service: Orchestrator, caller: Admin, name: str, approval: Approval) -> Decided:
    with service.context.database.write() as connection:
        enrolment.approve(
            service.context, connection, name, approval.fingerprint, caller.name, if_pending=approval.if_pending
        )
    return {"name": name}


def reject(service: Orchestrator, caller: Admin, name: str, shown: Approval | None = None) -> Decided:
    with service.context.database.write() as connection:
        if shown:
            enrolment.check_request(connection, name, shown.fingerprint, if_pending=shown.if_pending)
        enrolment.reject(connection, name, caller.name)
    return {"name": name}


def list_workers(service: Orchestrator, release: str = "*") -> list[WorkerRow]:
    is_chosen = release_matcher(release)
    with service.context.database.read() as connection:
        return [worker for worker in present_workers(connection) if is_chosen(worker["release"])]


def worker_pool(service: Orchestrator) -> WorkerPool:
    with service.context.database.read() as connection:
        return WorkerPool(present_workers(connection, SILENT_SECONDS), lost_workers(connection))


def revoke_worker(service: Orchestrator, caller: Admin, name: str) -> MemberDelivered:
    role = next((role for role in (Role.GATEWAY, Role.BROKER) if name.startswith(f"{role}:")), Role.WORKER)
    user = common_name(role, name.removeprefix(f"{role}:"))
    with service.context.database.write() as connection:
        members.revoke(connection, user)
        forget_worker(connection, user)
        queue_node_states(connection, active_nodes(connection))
        audit.record(connection, caller.name, "revoke", user)
    return {"name": user, "delivered": broadcast_state(service)}
