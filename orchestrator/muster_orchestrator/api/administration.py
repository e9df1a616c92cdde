"""Tokens, enrolments, workers and the audit log."""

from fastapi import APIRouter
from sqlalchemy import select

from muster_orchestrator import enrolment
from muster_orchestrator.api import requests
from muster_orchestrator.api.access import Admin, Paged, Service, viewer
from muster_orchestrator.api.nodes import broadcast_state
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.workers import forget_worker, present_workers
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import by_name, newest_first
from muster_orchestrator.store.tasks import add_task
from muster_orchestrator.trust import audit, members, tokens
from muster_proto.pki.identity import Role, common_name

router = APIRouter(tags=["administration"], dependencies=[viewer])


@router.get("/tokens")
def list_tokens(service: Service, _: Admin, paging: Paged) -> Record:
    """Both API tokens and join tokens, without their secrets."""
    with service.context.database.read() as connection:
        return by_name(connection, select(*tokens.SHOWN), tables.tokens.c.id, paging)


@router.post("/tokens", status_code=201)
def create_token(service: Service, caller: Admin, body: requests.NewToken) -> Record:
    with service.context.database.write() as connection:
        made = tokens.create_token(connection, "api", body.name, body.role, caller.name, seconds=body.seconds)
        audit.record(connection, caller.name, "create token", made["id"], kind="api", role=body.role, name=body.name)
    return made


@router.post("/join-tokens", status_code=201)
def create_join_token(service: Service, caller: Admin, body: requests.NewJoinToken) -> Record:
    with service.context.database.write() as connection:
        made = tokens.create_token(connection, "join", "", body.role, caller.name, seconds=body.seconds, uses=body.uses)
        audit.record(connection, caller.name, "create token", made["id"], kind="join", role=body.role, uses=body.uses)
    return {**made, "token": f"{made['token']}.{service.context.authority.fingerprint}"}


@router.delete("/tokens/{key}")
def revoke_token(service: Service, caller: Admin, key: str) -> Record:
    with service.context.database.write() as connection:
        revoked = tokens.revoke_token(connection, key)
        audit.record(connection, caller.name, "revoke token", key, name=revoked["name"])
    return revoked


@router.get("/enrolments")
def list_enrolments(service: Service, paging: Paged) -> Record:
    """The certificate requests that await approval."""
    table = tables.enrolments
    shown = select(table.c.name, table.c.key_fingerprint, table.c.extensions, table.c.requested_at)
    with service.context.database.read() as connection:
        return by_name(connection, shown.where(table.c.state == "pending"), table.c.name, paging)


@router.post("/enrolments/{name}/approve")
def approve(service: Service, caller: Admin, name: str, body: requests.Approval) -> Record:
    with service.context.database.write() as connection:
        enrolment.approve(service.context, connection, name, body.fingerprint, caller.name)
    return {"name": name}


@router.post("/enrolments/{name}/reject")
def reject(service: Service, caller: Admin, name: str) -> Record:
    with service.context.database.write() as connection:
        enrolment.reject(connection, name, caller.name)
    return {"name": name}


@router.get("/workers")
def list_workers(service: Service) -> Record:
    with service.context.database.read() as connection:
        return {"items": present_workers(connection), "next": None}


@router.delete("/workers/{name}")
def revoke_worker(service: Service, caller: Admin, name: str) -> Record:
    """Revokes its certificate, and tells every node to take no more catalogs from it. A gateway is `gateway:NAME`."""
    role = Role.GATEWAY if name.startswith("gateway:") else Role.WORKER
    user = common_name(role, name.removeprefix(f"{role}:"))
    with service.context.database.write() as connection:
        members.revoke(connection, user)
        forget_worker(connection, user)
        add_task(connection, "tell", {"nodes": list(connection.scalars(select(tables.nodes.c.name).where(active)))})
        audit.record(connection, caller.name, "revoke", user)
    return {"name": user, "delivered": broadcast_state(service)}


@router.get("/audit")
def list_audit(service: Service, _: Admin, paging: Paged, actor: str | None = None) -> Record:
    statement = select(tables.audit).where(tables.audit.c.actor == actor) if actor else select(tables.audit)
    with service.context.database.read() as connection:
        return newest_first(connection, statement, tables.audit.c.id, paging)
