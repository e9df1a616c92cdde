"""Starting, following and stopping jobs."""

from fastapi import APIRouter

from muster_model.states import JobState
from muster_orchestrator.api.access import LimitedOperator, Paged, Seen, viewer
from muster_orchestrator.jobs.store import JobNodeResult, JobProgress
from muster_orchestrator.store.paging import Page
from muster_orchestrator.usecases import jobs, requests
from muster_orchestrator.web import Number, Service

router = APIRouter(tags=["jobs"], dependencies=[viewer])


@router.post("/jobs", status_code=201)
def start_job(service: Service, caller: LimitedOperator, body: requests.NewJob) -> JobProgress:
    return jobs.start_job(service, caller, body)


@router.get("/jobs")
def list_jobs(service: Seen, paging: Paged, state: JobState | None = None) -> Page[JobProgress]:
    return jobs.list_jobs(service, paging, state)


@router.get("/jobs/{number}")
def show_job(service: Seen, number: Number) -> JobProgress:
    return jobs.show_job(service, number)


@router.get("/jobs/{number}/nodes")
def list_job_nodes(service: Seen, number: Number, paging: Paged) -> Page[JobNodeResult]:
    return jobs.list_job_nodes(service, number, paging)


@router.post("/jobs/{number}/cancel")
def cancel_job(service: Service, caller: LimitedOperator, number: Number) -> JobProgress:
    """No more nodes start. A node that is already applying finishes, and an action's processes are ended."""
    return jobs.cancel_job(service, caller, number)


@router.post("/jobs/{number}/retry", status_code=201)
def retry_job(service: Service, caller: LimitedOperator, number: Number, body: requests.Retry) -> JobProgress:
    """Starts a new job for the nodes that failed or were unreachable."""
    return jobs.retry_job(service, caller, number, skipped=body.skipped)


@router.post("/jobs/{number}/resume", status_code=201)
def resume_job(service: Service, caller: LimitedOperator, number: Number, body: requests.Resumption) -> JobProgress:
    """Starts a new job for the nodes that have yet to succeed. A halted rollout goes on with it."""
    return jobs.resume_job(service, caller, number, body)
