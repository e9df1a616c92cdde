"""Starts, follows, cancels and retries jobs."""

from muster_model.states import JobState
from muster_orchestrator.jobs import store
from muster_orchestrator.jobs.store import JobNodeResult, JobProgress
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest, page
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.requests import NewJob
from muster_proto.errors import Conflict


def start_job(service: Orchestrator, caller: Operator, request: NewJob) -> JobProgress:
    context = service.context
    with context.database.read() as connection:
        names = require_nodes(connection, request.target, context.stale_before())
    with context.database.write() as connection:
        job = store.create_job(connection, request.target, names, request.options(), caller.name)
        audit.record(connection, caller.name, "run", request.target, job=job, nodes=len(names), noop=request.noop)
    service.wake()
    return show_job(service, job)


def list_jobs(service: Orchestrator, paging: PageRequest, state: JobState | None = None) -> Page[JobProgress]:
    with service.context.database.read() as connection:
        return store.list_jobs(connection, paging, state)


def show_job(service: Orchestrator, number: int) -> JobProgress:
    with service.context.database.read() as connection:
        return store.find_job(connection, number)


def list_job_nodes(service: Orchestrator, number: int, paging: PageRequest, status: str = "") -> Page[JobNodeResult]:
    with service.context.database.read() as connection:
        store.find_job(connection, number)
        return page(store.read_job_nodes(connection, number, paging.after, paging.limit + 1, status), "name", paging)


def cancel_job(service: Orchestrator, caller: Operator, number: int) -> JobProgress:
    with service.context.database.write() as connection:
        job = store.find_job(connection, number)
        if not store.stop_job(connection, number, JobState.CANCELLED, f"Cancelled by {caller.name}"):
            problem = "is already stopping" if job["state"] == JobState.RUNNING else "has ended"
            raise Conflict(f"Job {number} {problem}")
        under_way = store.nodes_under_way(connection, number)
        audit.record(connection, caller.name, "cancel", f"job {number}")
    service.sender.cancel(under_way)
    service.wake()
    return show_job(service, number)


def retry_job(service: Orchestrator, caller: Operator, number: int, *, skipped: bool = False) -> JobProgress:
    with service.context.database.write() as connection:
        job = store.retry_job(connection, number, caller.name, skipped=skipped)
        audit.record(connection, caller.name, "retry", f"job {number}", job=job)
    service.wake()
    return show_job(service, job)
