"""The tasks of an environment, and the forms that run one, or a command."""

from collections.abc import Mapping
from functools import partial
from urllib.parse import quote

from fastapi import APIRouter, Response

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.tasks import read_word
from muster_orchestrator.dashboard.job_form import JobForm
from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageContext, PageRoute
from muster_orchestrator.dashboard.parameter_fields import as_typed, field_for, typed_words
from muster_orchestrator.dashboard.rendering import link
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust.rights import Attempt, roles_for
from muster_orchestrator.usecases import actions, tasks
from muster_orchestrator.usecases.action_requests import NewCommand, NewTask
from muster_orchestrator.usecases.limits import usual_library
from muster_orchestrator.usecases.requests import Environment
from muster_proto.errors import Unavailable

router = APIRouter(route_class=PageRoute)


@router.get("/tasks")
def list_tasks(page: LimitedPage, environment: Environment | None = None, after: After = None) -> Response:
    """A command can be run even while no worker can say what tasks there are."""
    caller = page.session.caller
    environment = environment or usual_library(page.service, caller)
    show = partial(page.show, "tasks", environment=environment, may_command=bool(roles_for(caller, Attempt("command"))))
    try:
        return show(tasks=tasks.list_tasks(page.whole, caller, environment, PageRequest(500, after)))
    except Unavailable as problem:
        return show(problem=str(problem))


@router.get("/tasks/{name}")
def prepare_task(page: LimitedPage, name: str) -> Response:
    return _task_form(page, page.request.query_params, name).show()


@router.post("/tasks/{name}")
def change_task_target(form: KeyedForm, page: LimitedPage, name: str) -> Response:
    return _task_form(page, form, name).show()


@router.post("/actions/task")
def start_task(form: KeyedForm, page: LimitedPage) -> Response:
    start = partial(actions.start_action, page.whole, page.as_actor())
    fields = {
        "task": form.get("task", ""),
        "environment": _environment(form),
        "words": typed_words(form),
        "parameters": read_word(form.get("parameters", "").strip() or "{}"),
        "noop": "noop" in form,
        "override_freeze": "override_freeze" in form,
    }
    return _task_form(page, form, form.get("task", "")).submit(NewTask, fields, start)


@router.get("/jobs/command")
def prepare_command(page: LimitedPage) -> Response:
    return _command_form(page, page.request.query_params).show()


@router.post("/jobs/command")
def change_command_target(form: KeyedForm, page: LimitedPage) -> Response:
    return _command_form(page, form).show()


@router.post("/actions/command")
def start_command(form: KeyedForm, page: LimitedPage) -> Response:
    start = partial(actions.start_action, page.whole, page.as_actor())
    fields = {"command": as_typed(form.get("command", "")), "override_freeze": "override_freeze" in form}
    return _command_form(page, form).submit(NewCommand, fields, start)


def _task_form(page: PageContext, form: Mapping[str, str], name: str) -> JobForm:
    environment = _environment(form)
    task = tasks.show_task(page.whole, page.session.caller, environment, name)
    fields = [field_for(parameter, about) for parameter, about in (task["parameters"] or {}).items()]
    address = link(f"/tasks/{quote(name, safe=':')}", environment=environment)
    return JobForm(page, form, "new_task", address, {"task": task, "fields": fields, "environment": environment})


def _command_form(page: PageContext, form: Mapping[str, str]) -> JobForm:
    return JobForm(page, form, "new_command", "/jobs/command")


def _environment(form: Mapping[str, str]) -> str:
    return form.get("environment") or DEFAULT_ENVIRONMENT
