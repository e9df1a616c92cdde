"""The form that starts a job. It lists the nodes first, and then runs exactly those."""

from collections.abc import Mapping
from typing import Final

from fastapi import APIRouter, Response
from pydantic import ValidationError

from muster_model.puppetdb.errors import BadQuery
from muster_orchestrator.dashboard.page_context import CurrentPage, KeyedForm, PageContext, PageRoute
from muster_orchestrator.dashboard.wording import quoted
from muster_orchestrator.usecases import jobs
from muster_orchestrator.usecases.convergence import NodeFilter, filter_nodes
from muster_orchestrator.usecases.requests import NewJob
from muster_proto.errors import Refused

ADVICE: Final = {
    "canary": "Canaries must be a whole number of nodes, such as 2.",
    "batch": "A batch must be a number of nodes, such as 20, or a share from 1% to 100%.",
    "pause": "The pause must be a number of seconds, from 0 up to 30 days' worth.",
    "max_failures": "The failures allowed must be a whole number, such as 0 or 5.",
    "tags": "A tag has letters, digits and _ : . - only, and there may be up to 100 of them.",
    "skip_tags": "A tag has letters, digits and _ : . - only, and there may be up to 100 of them.",
    "target": "Choose the nodes to run first.",
}
"""For each field, what to say when it is wrong."""
router = APIRouter(route_class=PageRoute, prefix="/jobs")


@router.get("/new")
def prepare_job(page: CurrentPage) -> Response:
    return _show_form(page, page.request.query_params)


@router.post("/new")
def change_target(form: KeyedForm, page: CurrentPage) -> Response:
    return _show_form(page, form)


@router.post("")
def start_job(form: KeyedForm, page: CurrentPage) -> Response:
    """`target` has the names that the form listed, and `listed` the query that they were found by."""
    caller = page.as_operator()
    if form.get("q", "") != form.get("listed", ""):
        return _show_form(page, form, 409, refusal="The target was changed. Check its nodes, and then start the job.")
    try:
        request = NewJob.model_validate(_fields(form))
    except ValidationError as error:
        wrong = {str(each["loc"][0]) for each in error.errors()}
        return _show_form(page, form, 400, wrong={name: text for name, text in ADVICE.items() if name in wrong})
    label = _label(_filter_of(form))
    try:
        return page.submit(form, lambda: f"/jobs/{jobs.start_job(page.service, caller, request, label)['id']}")
    except BadQuery as problem:
        return _show_form(page, form, problem.status, refusal=f"Nothing was started: {problem.problem}")
    except Refused as refusal:
        return _show_form(page, form, refusal.status, refusal=str(refusal))


def _fields(form: Mapping[str, str]) -> dict[str, object]:
    fields: dict[str, object] = {"target": form.get("target", ""), "noop": "noop" in form}
    for name in ("tags", "skip_tags"):
        fields[name] = form.get(name, "").replace(",", " ").split()
    for name in ("batch", "canary", "canaries", "pause", "max_failures"):
        if text := form.get(name, "").strip():
            fields[name] = text
    return fields


def _filter_of(form: Mapping[str, str]) -> NodeFilter:
    return NodeFilter(form.get("q", ""), form.get("state", ""), form.get("cause", ""))


def _label(wanted: NodeFilter) -> str:
    """What the list of jobs calls the target."""
    parts = (wanted.q.strip(), wanted.state and f"in the state {wanted.state}", wanted.cause and "with one failure")
    return ", ".join(filter(None, parts))


def _show_form(page: PageContext, form: Mapping[str, str], status: int = 200, **faults: object) -> Response:
    """All that was typed stays, whatever was wrong."""
    wanted = _filter_of(form)
    values = {"wanted": wanted, "form": form, "address": "/jobs/new" if page.request.method == "POST" else "", **faults}
    if not _label(wanted):
        return page.show("new_job", status, **values)
    try:
        chosen = filter_nodes(page.service, wanted)
    except BadQuery as problem:
        return page.show("new_job", problem.status, problem=problem, **values)
    names = sorted(chosen.states)
    return page.show("new_job", status, chosen=chosen, names=names, target=", ".join(map(quoted, names)), **values)
