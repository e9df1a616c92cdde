"""Starting, following and stopping jobs."""

from typing import Literal

from fastapi import APIRouter
from sqlalchemy import select

from muster_orchestrator.api import requests
from muster_orchestrator.api.access import Number, Operator, Paged, Service, viewer
from muster_orchestrator.jobs import store
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import newest_first, page
from muster_orchestrator.store.tables import jobs
from muster_orchestrator.trust import audit
from muster_proto.errors import Conflict

router = APIRouter(tags=["jobs"], dependencies=[viewer])


@router.post("/jobs", status_code=201)
def start_job(service: Service, caller: Operator, body: requests.NewJob) -> Record:
    context = service.context
    with context.database.read() as connection:
        names = require_nodes(connection, body.target, context.stale_before())
    with context.database.write() as connection:
        job = store.create_job(connection, body.target, names, body.options(), caller.name)
        audit.record(connection, caller.name, "run", body.target, job=job, nodes=len(names), noop=body.noop)
    service.wake()
    return show_job(service, job)


@router.get("/jobs")
def list_jobs(
    service: Service,
    paging: Paged,
    state: Literal["running", "succeeded", "failed", "halted", "cancelled"] | None = None,
) -> Record:
    statement = select(*store.SUMMARY).where(jobs.c.state == state) if state else select(*store.SUMMARY)
    with service.context.database.read() as connection:
        found = newest_first(connection, statement, jobs.c.id, paging)
        return {**found, "items": store.with_counts(connection, found["items"])}


@router.get("/jobs/{number}")
def show_job(service: Service, number: Number) -> Record:
    with service.context.database.read() as connection:
        return store.find_job(connection, number)


@router.get("/jobs/{number}/nodes")
def list_job_nodes(service: Service, number: Number, paging: Paged) -> Record:
    with service.context.database.read() as connection:
        store.find_job(connection, number)
        return page(store.read_job_nodes(connection, number, paging.after, paging.limit + 1), "name", paging)


@router.post("/jobs/{number}/cancel")
def cancel_job(service: Service, caller: Operator, number: Number) -> Record:
    """No more nodes start. A node that is already applying finishes."""
    with service.context.database.write() as connection:
        job = store.find_job(connection, number)
        if not store.stop_job(connection, number, "cancelled", f"Cancelled by {caller.name}"):
            raise Conflict(f"Job {number} " + ("is already stopping" if job["state"] == "running" else "has ended"))
        under_way = store.nodes_under_way(connection, number)
        audit.record(connection, caller.name, "cancel", f"job {number}")
    service.sender.cancel(under_way)
    service.wake()
    return show_job(service, number)


@router.post("/jobs/{number}/retry", status_code=201)
def retry_job(service: Service, caller: Operator, number: Number, body: requests.Retry) -> Record:
    """Starts a new job for the nodes that failed or were unreachable."""
    with service.context.database.write() as connection:
        job = store.retry_job(connection, number, caller.name, skipped=body.skipped)
        audit.record(connection, caller.name, "retry", f"job {number}", job=job)
    service.wake()
    return show_job(service, job)
