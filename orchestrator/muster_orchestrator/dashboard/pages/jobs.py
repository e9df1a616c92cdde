"""Jobs: watching one, and stopping, repeating or resuming it."""

from collections.abc import Callable, Mapping
from typing import Final

from fastapi import APIRouter, Response

from muster_model.states import JobState
from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageContext, PageRoute
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.jobs.store import JobProgress
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import actions, deploys, jobs, members
from muster_orchestrator.usecases.requests import Resumption
from muster_orchestrator.web import Number
from muster_proto.errors import Conflict

MOST_RESULTS: Final = 25
"""Different ones, on a job's page."""
router = APIRouter(route_class=PageRoute, prefix="/jobs")


@router.get("")
def list_jobs(page: LimitedPage, state: JobState | None = None, after: After = None) -> Response:
    return page.show("jobs", jobs=jobs.list_jobs(page.service, PageRequest(25, after), state), state=state)


@router.get("/{number}")
def show_job(page: LimitedPage, number: Number, status: str = "", after: After = None) -> Response:
    return _show(page, number, status, after)


@router.post("/{number}/cancel")
def cancel_job(form: KeyedForm, page: LimitedPage, number: Number) -> Response:
    caller = page.as_limited_operator()
    return _act(page, form, number, lambda: jobs.cancel_job(page.whole, caller, number))


@router.post("/{number}/retry")
def retry_job(form: KeyedForm, page: LimitedPage, number: Number) -> Response:
    caller = page.as_limited_operator()
    return _act(page, form, number, lambda: jobs.retry_job(page.whole, caller, number))


@router.post("/{number}/resume")
def resume_job(form: KeyedForm, page: LimitedPage, number: Number) -> Response:
    caller, request = page.as_limited_operator(), Resumption.model_validate({"force": "force" in form})
    return _act(page, form, number, lambda: jobs.resume_job(page.whole, caller, number, request))


def _act(page: PageContext, form: Mapping[str, str], number: int, action: Callable[[], JobProgress]) -> Response:
    try:
        return page.submit(form, lambda: f"/jobs/{action()['id']}")
    except Conflict as refusal:
        return _show(page, number, code=refusal.status, refusal=str(refusal), address=f"/jobs/{number}")


def _show(
    page: PageContext, number: int, status: str = "", after: str | None = None, code: int = 200, **more: str
) -> Response:
    service = page.service
    job = jobs.show_job(service, number)
    shows_results = job["action"] and actions.shows_results(service, page.session.caller, number)
    return page.show(
        "job",
        code,
        job=job,
        nodes=jobs.list_job_nodes(service, number, PageRequest(100, after), status),
        status=status,
        deploy=deploys.show_deploy(service, job["deploy"]) if job["deploy"] else None,
        results=actions.overview(service, page.as_actor(), number, MOST_RESULTS) if shows_results else None,
        starved=job["state"] == JobState.RUNNING and not job["action"] and not members.worker_pool(service).working,
        **more,
    )
