"""Jobs: starting one, watching it, and stopping or repeating it."""

from typing import Literal

from fastapi import APIRouter, Response

from muster_orchestrator.api import jobs as api
from muster_orchestrator.api.access import Number
from muster_orchestrator.dashboard.page_context import KeyedForm, PageRoute, Visiting, redirect
from muster_orchestrator.dashboard.pages.nodes import Filtered
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.dashboard.wording import quoted
from muster_orchestrator.jobs.store import read_job_nodes
from muster_orchestrator.query.errors import BadQuery
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import PageRequest, page

router = APIRouter(route_class=PageRoute, prefix="/jobs")


@router.get("")
def list_jobs(
    visit: Visiting,
    state: Literal["running", "succeeded", "failed", "halted", "cancelled"] | None = None,
    after: After = None,
) -> Response:
    return visit.show("jobs", jobs=api.list_jobs(visit.service, PageRequest(25, after), state), state=state)


@router.get("/new")
def prepare_job(visit: Visiting, wanted: Filtered) -> Response:
    """Shows which nodes a target reaches before anything runs on them."""
    if not (wanted.q.strip() or wanted.state or wanted.cause):
        return visit.show("new_job", wanted=wanted)
    try:
        with visit.context.database.read() as connection:
            names = list(wanted.choose(connection, visit.context.stale_before()).states)
    except BadQuery as problem:
        return visit.show("new_job", problem.status, wanted=wanted, problem=problem)
    # The query language has no word for a state or a cause, so such a choice is run by its names.
    target = ", ".join(map(quoted, names)) if wanted.state or wanted.cause else wanted.q
    return visit.show("new_job", wanted=wanted, names=names, target=target)


@router.post("")
async def start_job(form: KeyedForm, visit: Visiting) -> Response:
    body: Record = {"target": form.get("target", ""), "noop": "noop" in form}
    body |= {name: form.get(name, "").replace(",", " ").split() for name in ("tags", "skip_tags")}
    body |= {
        name: text for name in ("batch", "canary", "pause", "max_failures") if (text := form.get(name, "").strip())
    }
    return redirect(f"/jobs/{(await visit.act('/jobs', body))['id']}")


@router.get("/{number}")
def show_job(visit: Visiting, number: Number, status: str = "", after: After = None) -> Response:
    job, paging = api.show_job(visit.service, number), PageRequest(100, after)
    with visit.context.database.read() as connection:
        members = page(read_job_nodes(connection, number, after, paging.limit + 1, status), "name", paging)
    return visit.show("job", job=job, members=members, status=status)


@router.post("/{number}/cancel")
async def cancel_job(_: KeyedForm, visit: Visiting, number: Number) -> Response:
    await visit.act(f"/jobs/{number}/cancel")
    return redirect(f"/jobs/{number}")


@router.post("/{number}/retry")
async def retry_job(_: KeyedForm, visit: Visiting, number: Number) -> Response:
    return redirect(f"/jobs/{(await visit.act(f'/jobs/{number}/retry', {}))['id']}")
