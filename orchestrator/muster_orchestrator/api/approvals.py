"""Protected environments, and the changes that wait for a second person."""

from fastapi import APIRouter

from muster_model.states import ApprovalState
from muster_orchestrator.api.access import Admin, LimitedOperator, Paged, Seen, viewer
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import ApprovalSummary, ProtectionRow
from muster_orchestrator.usecases import approvals
from muster_orchestrator.web import Number, Service

router = APIRouter(tags=["approvals"], dependencies=[viewer])


@router.get("/protections")
def list_protections(service: Seen) -> Page[ProtectionRow]:
    return {"items": approvals.list_protections(service), "next": None}


@router.post("/environments/{name}/protect")
def protect(service: Service, caller: Admin, name: str) -> approvals.Protection:
    return approvals.protect(service, caller, name)


@router.post("/environments/{name}/unprotect")
def unprotect(service: Service, caller: Admin, name: str) -> approvals.Protection:
    """It answers 409 with the number of the `approval` that another admin must give."""
    return approvals.unprotect(service, caller, name)


@router.get("/approvals")
def list_approvals(service: Seen, paging: Paged, state: ApprovalState | None = None) -> Page[ApprovalSummary]:
    """Newest first."""
    return approvals.list_approvals(service, paging, state)


@router.get("/approvals/{number}")
def show_approval(service: Seen, number: Number) -> ApprovalSummary:
    return approvals.show_approval(service, number)


@router.post("/approvals/{number}/approve")
def approve_change(service: Service, caller: LimitedOperator, number: Number) -> ApprovalSummary:
    """Once two people stand behind the change, it is carried out before this answers."""
    return approvals.approve(service, caller, number)


@router.post("/approvals/{number}/reject")
def reject_change(service: Service, caller: LimitedOperator, number: Number) -> ApprovalSummary:
    return approvals.reject(service, caller, number)
