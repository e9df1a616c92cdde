"""Jobs: starting one, watching it, and stopping or repeating it."""

from fastapi import APIRouter, Response

from muster_model.puppetdb.errors import BadQuery
from muster_model.states import JobState
from muster_orchestrator.dashboard.page_context import CurrentPage, KeyedForm, PageRoute, parse_form, redirect
from muster_orchestrator.dashboard.pages.nodes import Filter
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.dashboard.wording import quoted
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import jobs
from muster_orchestrator.usecases.convergence import filter_nodes
from muster_orchestrator.usecases.requests import NewJob
from muster_orchestrator.web import Number

router = APIRouter(route_class=PageRoute, prefix="/jobs")


@router.get("")
def list_jobs(page: CurrentPage, state: JobState | None = None, after: After = None) -> Response:
    return page.show("jobs", jobs=jobs.list_jobs(page.service, PageRequest(25, after), state), state=state)


@router.get("/new")
def prepare_job(page: CurrentPage, wanted: Filter) -> Response:
    """Shows which nodes a target reaches before anything runs on them."""
    if not (wanted.q.strip() or wanted.state or wanted.cause):
        return page.show("new_job", wanted=wanted)
    try:
        names = list(filter_nodes(page.service, wanted).states)
    except BadQuery as problem:
        return page.show("new_job", problem.status, wanted=wanted, problem=problem)
    # The query language has no word for a state or a cause, so such a choice is run by its names.
    target = ", ".join(map(quoted, names)) if wanted.state or wanted.cause else wanted.q
    return page.show("new_job", wanted=wanted, names=names, target=target)


@router.post("")
def start_job(form: KeyedForm, page: CurrentPage) -> Response:
    caller = page.as_operator()
    fields: dict[str, object] = {"target": form.get("target", ""), "noop": "noop" in form}
    for name in ("tags", "skip_tags"):
        fields[name] = form.get(name, "").replace(",", " ").split()
    for name in ("batch", "canary", "pause", "max_failures"):
        if text := form.get(name, "").strip():
            fields[name] = text
    job = jobs.start_job(page.service, caller, parse_form(NewJob, fields))
    return redirect(f"/jobs/{job['id']}")


@router.get("/{number}")
def show_job(page: CurrentPage, number: Number, status: str = "", after: After = None) -> Response:
    job = jobs.show_job(page.service, number)
    nodes = jobs.list_job_nodes(page.service, number, PageRequest(100, after), status)
    return page.show("job", job=job, nodes=nodes, status=status)


@router.post("/{number}/cancel")
def cancel_job(_: KeyedForm, page: CurrentPage, number: Number) -> Response:
    jobs.cancel_job(page.service, page.as_operator(), number)
    return redirect(f"/jobs/{number}")


@router.post("/{number}/retry")
def retry_job(_: KeyedForm, page: CurrentPage, number: Number) -> Response:
    job = jobs.retry_job(page.service, page.as_operator(), number)
    return redirect(f"/jobs/{job['id']}")
