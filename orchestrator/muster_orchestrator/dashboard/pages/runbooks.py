"""The runbooks of an environment, the form that starts one, and the steps of each run."""

import json
from collections.abc import Mapping
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Response

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.states import RunbookState
from muster_orchestrator.dashboard.job_form import JobForm
from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageContext, PageRoute
from muster_orchestrator.dashboard.parameter_fields import ParameterField, field_for, typed_words
from muster_orchestrator.dashboard.rendering import link
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import runbooks
from muster_orchestrator.usecases.limits import usual_library
from muster_orchestrator.usecases.requests import Environment
from muster_orchestrator.usecases.runbooks import NewRunbookRun, RunbookParameterDescription
from muster_orchestrator.usecases.tasks import ParameterDescription
from muster_orchestrator.web import Number
from muster_proto.errors import FleetError

router = APIRouter(route_class=PageRoute)


@router.get("/runbooks")
def list_runbooks(page: LimitedPage, environment: Environment | None = None, after: After = None) -> Response:
    """The runs are shown even while no worker can say what runbooks there are."""
    environment = environment or usual_library(page.service, page.session.caller)
    runs = runbooks.list_runs(page.service, PageRequest(10, after))
    try:
        found = runbooks.list_runbooks(page.whole, page.session.caller, environment, PageRequest(1000))["items"]
    except FleetError as problem:
        return page.show("runbooks", runs=runs, problem=str(problem), environment=environment)
    return page.show("runbooks", runs=runs, runbooks=found, environment=environment)


@router.get("/runbooks/{name}")
def prepare_runbook(page: LimitedPage, name: str) -> Response:
    return _runbook_form(page, page.request.query_params, name).show()


@router.post("/runbooks/{name}")
def change_runbook_target(form: KeyedForm, page: LimitedPage, name: str) -> Response:
    return _runbook_form(page, form, name).show()


@router.post("/runbook-runs")
def start_runbook(form: KeyedForm, page: LimitedPage) -> Response:
    start = partial(runbooks.start_runbook, page.whole, page.as_actor())
    fields = {
        "runbook": form.get("runbook", ""),
        "target": form.get("target"),
        "environment": form.get("environment") or DEFAULT_ENVIRONMENT,
        "words": typed_words(form),
        "override_freeze": "override_freeze" in form,
    }
    return _runbook_form(page, form, form.get("runbook", "")).submit(NewRunbookRun, fields, start, "/runbook-runs")


@router.get("/runbook-runs/{number}")
def show_run(page: LimitedPage, number: Number, after: After = None) -> Response:
    service, caller = page.service, page.session.caller
    run, result = runbooks.show_run(service, number), None
    if run["state"] != RunbookState.RUNNING and not run["reason"] and runbooks.shows_output(service, caller, number):
        result = runbooks.show_result(service, page.as_actor(), number)["value"]
    entries = runbooks.list_steps(service, caller, number, PageRequest(200, after))
    text = result if isinstance(result, str) else json.dumps(result, indent=2, ensure_ascii=False)
    return page.show("runbook_run", run=run, entries=entries, result=result, result_text=text, section="/runbooks")


@router.post("/runbook-runs/{number}/cancel")
def cancel_run(form: KeyedForm, page: LimitedPage, number: Number) -> Response:
    caller = page.as_limited_operator()
    return page.submit(form, lambda: f"/runbook-runs/{runbooks.cancel_run(page.whole, caller, number)['id']}")


def _runbook_form(page: PageContext, form: Mapping[str, str], name: str) -> JobForm:
    environment = form.get("environment") or DEFAULT_ENVIRONMENT
    runbook = runbooks.show_runbook(page.whole, page.session.caller, environment, name)
    values = {
        "runbook": runbook,
        "fields": [_field(each) for each in runbook["parameters"] if each["name"] != runbook["target_parameter"]],
        "environment": environment,
        "untargeted": runbook["target_parameter"] is None,
    }
    return JobForm(
        page, form, "new_runbook", link(f"/runbooks/{quote(name, safe=':')}", environment=environment), values
    )


def _field(parameter: RunbookParameterDescription) -> ParameterField:
    """A default is shown as it is written, and `undef` as nothing."""
    default = "" if parameter["default"] == "undef" else parameter["default"]
    about = ParameterDescription(
        type=parameter["type"], description=parameter["description"], sensitive=parameter["sensitive"], default=default
    )
    return field_for(parameter["name"], about)
