"""Roles, tokens, enrolments, workers and the audit log."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Admin, LimitedAdmin, Paged, viewer
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import AuditRow, EnrolmentSummary, TokenSummary, WorkerRow
from muster_orchestrator.trust.tokens import CreatedToken
from muster_orchestrator.usecases import members, requests, roles, tokens
from muster_orchestrator.usecases.broadcast import MemberDelivered
from muster_orchestrator.web import Service

router = APIRouter(tags=["administration"], dependencies=[viewer])


@router.get("/roles")
def list_roles(service: Service, caller: Admin) -> Page[roles.ListedRole]:
    return {"items": roles.list_roles(service, caller), "next": None}


@router.put("/roles/{name}")
def define_role(service: Service, caller: Admin, name: str, body: requests.RoleDefinition) -> roles.ListedRole:
    """Adds a role, or replaces it as a whole."""
    return roles.define_role(service, caller, name, body)


@router.delete("/roles/{name}")
def remove_role(service: Service, caller: Admin, name: str) -> roles.ListedRole:
    return roles.remove_role(service, caller, name)


@router.get("/tokens")
def list_tokens(service: Service, caller: Admin, paging: Paged) -> Page[TokenSummary]:
    """Both API tokens and join tokens, without their secrets."""
    return tokens.list_tokens(service, caller, paging)


@router.post("/tokens", status_code=201)
def create_token(service: Service, caller: Admin, body: requests.NewToken) -> CreatedToken:
    return tokens.create_token(service, caller, body)


@router.post("/join-tokens", status_code=201)
def create_join_token(service: Service, caller: Admin, body: requests.NewJoinToken) -> CreatedToken:
    return tokens.create_join_token(service, caller, body)


@router.delete("/tokens/{key}")
def revoke_token(service: Service, caller: Admin, key: str) -> TokenSummary:
    return tokens.revoke_token(service, caller, key)


@router.get("/enrolments")
def list_enrolments(service: Service, paging: Paged) -> Page[EnrolmentSummary]:
    """The certificate requests that await approval."""
    return members.list_enrolments(service, paging)


@router.post("/enrolments/{name}/approve")
def approve(service: Service, caller: Admin, name: str, body: requests.Approval) -> members.Decided:
    return members.approve(service, caller, name, body)


@router.post("/enrolments/{name}/reject")
def reject(service: Service, caller: Admin, name: str) -> members.Decided:
    return members.reject(service, caller, name)


@router.get("/workers")
def list_workers(service: Service, release: str = "*") -> Page[WorkerRow]:
    """`release` picks some by a release, a glob, or a comparison such as `<0.2.0`."""
    return {"items": members.list_workers(service, release), "next": None}


@router.delete("/workers/{name}")
def revoke_worker(service: Service, caller: Admin, name: str) -> MemberDelivered:
    """Revokes its certificate, and tells every node to take no more catalogs from it. A gateway is `gateway:NAME`."""
    return members.revoke_worker(service, caller, name)


@router.get("/audit")
def list_audit(service: Service, caller: LimitedAdmin, paging: Paged, actor: str | None = None) -> Page[AuditRow]:
    return tokens.list_audit(service, caller, paging, actor)
