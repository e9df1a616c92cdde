"""Uploading code, and deploying, planning and rolling it back."""

import hashlib
import threading
from typing import Annotated, Final

from fastapi import APIRouter, Request
from sqlalchemy import select

from muster_model.snapshot import SnapshotIndex
from muster_orchestrator.api.access import Operator, Paged, raw_body, viewer
from muster_orchestrator.code import deploys, plans
from muster_orchestrator.code.puppet_versions import ENVIRONMENTS, snapshot_for
from muster_orchestrator.code.pushes import accept_push
from muster_orchestrator.code.validation import validate
from muster_orchestrator.store import tables
from muster_orchestrator.store.blobs import missing_blobs, store_blobs
from muster_orchestrator.store.database import Record, fetch_one
from muster_orchestrator.store.paging import Page, by_name, newest_first
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases import requests
from muster_orchestrator.web import Number, Service
from muster_proto.code.folder import BATCH_BYTES, MAX_FILE_BYTES
from muster_proto.errors import NotFound, Refused

OWN_LIMITS: Final = ("/code/files", "/code/snapshots")
router = APIRouter(tags=["code"])


@router.post("/code/missing")
def find_missing(service: Service, _: Operator, body: requests.Digests) -> Record:
    """Which of these files' contents have yet to be uploaded."""
    with service.context.database.write() as connection:
        return {"digests": missing_blobs(connection, body.digests)}


@router.post("/code/files")
def upload_files(
    service: Service, _: Operator, body: Annotated[bytes, raw_body(MAX_FILE_BYTES + BATCH_BYTES)]
) -> Record:
    """The body holds, for each file, its size in 8 big-endian bytes and then its content."""
    contents, at = {}, 0
    while at < len(body):
        size = int.from_bytes(body[at : at + 8])
        if size > MAX_FILE_BYTES or at + 8 + size > len(body):
            raise Refused(f"The upload is cut short, or holds too large a file, at byte {at}")
        content = body[at + 8 : at + 8 + size]
        contents[hashlib.sha256(content).hexdigest()] = content
        at += 8 + size
    with service.context.database.write() as connection:
        store_blobs(connection, service.context.cipher, contents)
    return {"stored": len(contents)}


@router.post("/code/snapshots", status_code=201)
def create_snapshot(service: Service, _: Operator, body: Annotated[bytes, raw_body(64 * 2**20)]) -> Record:
    """The body is a manifest, whose files must have been uploaded."""
    index = SnapshotIndex.decode(body)
    with service.context.database.write() as connection:
        service.context.snapshots.store(connection, index)
    return {"version": index.version}


@router.post("/deploys", status_code=201)
def deploy(service: Service, caller: Operator, body: requests.NewDeploy) -> Record:
    """Answers once a worker has validated the snapshot and it is deployed, or its rollout has begun."""
    context = service.context
    version = snapshot_for(context, body.environment, body.version, body.puppet)
    validate(service.sender, body.environment, version)
    change = deploys.Change(
        body.environment, version, body.source, caller.name, body.run.options() if body.run else None
    )
    with context.database.write() as connection:
        made = deploys.deploy(connection, context.cipher, context.snapshots, change)
        audit.record(connection, caller.name, "deploy", body.environment, deploy=made["id"], source=body.source)
    service.sender.state()
    service.wake()
    return made


@router.get("/deploys", dependencies=[viewer])
def list_deploys(service: Service, paging: Paged, environment: str | None = None) -> Page[Record]:
    """Newest first. `live` marks the one that each environment has now."""
    table = tables.deploys
    statement = select(table, table.c.id.in_(select(tables.environments.c.deploy)).label("live"))
    if environment:
        statement = statement.where(table.c.environment == environment)
    with service.context.database.read() as connection:
        return newest_first(connection, Record, statement, table.c.id, paging)


@router.get("/deploys/{number}", dependencies=[viewer])
def show_deploy(service: Service, number: Number) -> Record:
    with service.context.database.read() as connection:
        found = fetch_one(connection, select(tables.deploys).where(tables.deploys.c.id == number))
    if found is None:
        raise NotFound(f"There is no deploy {number}")
    return found


@router.get("/environments", dependencies=[viewer])
def list_environments(service: Service, paging: Paged) -> Page[Record]:
    with service.context.database.read() as connection:
        return by_name(connection, Record, ENVIRONMENTS, tables.environments.c.name, paging)


@router.post("/environments/{name}/rollback", status_code=201)
def rollback(service: Service, caller: Operator, name: str, body: requests.Rollback) -> Record:
    context = service.context
    with context.database.write() as connection:
        made = deploys.rollback(connection, context.cipher, context.snapshots, name, body.to, caller.name, body.run)
        audit.record(connection, caller.name, "rollback", name, deploy=made["id"], source=made["source"])
    service.sender.state()
    service.wake()
    return made


@router.delete("/environments/{name}")
def remove_environment(service: Service, caller: Operator, name: str) -> Record:
    with service.context.database.write() as connection:
        deploys.remove_environment(connection, name)
        audit.record(connection, caller.name, "remove environment", name)
    service.sender.state()
    return {"name": name}


@router.post("/plans", status_code=201)
def start_plan(service: Service, caller: Operator, body: requests.NewPlan) -> Record:
    """A plan runs the snapshot's code on workers, so it takes the operator role."""
    version = snapshot_for(service.context, body.environment, body.version, body.puppet)
    plan, names = plans.create_plan(service.context, body.environment, version, body.target, body.source, caller.name)
    planner = plans.Planner(service.context, service.sender, plan)
    threading.Thread(target=planner.run, args=(names,), name="plan", daemon=True).start()
    return show_plan(service, plan["id"])


@router.get("/plans", dependencies=[viewer])
def list_plans(service: Service, paging: Paged) -> Record:
    with service.context.database.read() as connection:
        found = newest_first(connection, Record, select(tables.plans), tables.plans.c.id, paging)
        return {**found, "items": [plans.with_progress(connection, plan) for plan in found["items"]]}


@router.get("/plans/{number}", dependencies=[viewer])
def show_plan(service: Service, number: Number) -> Record:
    with service.context.database.read() as connection:
        return plans.find_plan(connection, number)


@router.get("/plans/{number}/nodes", dependencies=[viewer])
def list_plan_nodes(service: Service, number: Number, paging: Paged) -> Page[Record]:
    """Each node that was compiled, and how its catalog would differ."""
    with service.context.database.read() as connection:
        plans.find_plan(connection, number)
        return plans.plan_results(service.context, connection, number, paging)


@router.post("/hooks/git", status_code=202)
def git_push(service: Service, request: Request, body: Annotated[bytes, raw_body(5 * 2**20)]) -> Record:
    """A push event from a git server. It is signed with `git.secret`, and needs no token."""
    return {"branch": accept_push(service.context, request.headers, body)}
