"""Tasks, commands and scripts."""

from typing import Annotated

from fastapi import APIRouter, Query

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_orchestrator.api.access import Actor, LimitedViewer, Paged, viewer
from muster_orchestrator.jobs.store import JobProgress
from muster_orchestrator.store.paging import Page
from muster_orchestrator.usecases import actions, tasks
from muster_orchestrator.usecases.action_requests import NewCommand, NewScript, NewTask
from muster_orchestrator.usecases.actions import OutputPage, ResultItem
from muster_orchestrator.usecases.requests import Environment
from muster_orchestrator.usecases.tasks import TaskDescription
from muster_orchestrator.web import Number, Service

router = APIRouter(tags=["actions"], dependencies=[viewer])


@router.get("/tasks")
def list_tasks(
    service: Service,
    caller: LimitedViewer,
    paging: Paged,
    environment: Environment = DEFAULT_ENVIRONMENT,
    private: bool = False,
) -> Page[TaskDescription]:
    return tasks.list_tasks(service, caller, environment, paging, private=private)


@router.get("/tasks/{name}")
def show_task(
    service: Service, caller: LimitedViewer, name: str, environment: Environment = DEFAULT_ENVIRONMENT
) -> TaskDescription:
    return tasks.show_task(service, caller, environment, name)


@router.post("/actions/command", status_code=201)
def start_command(service: Service, caller: Actor, body: NewCommand) -> JobProgress:
    return actions.start_action(service, caller, body)


@router.post("/actions/script", status_code=201)
def start_script(service: Service, caller: Actor, body: NewScript) -> JobProgress:
    return actions.start_action(service, caller, body)


@router.post("/actions/task", status_code=201)
def start_task(service: Service, caller: Actor, body: NewTask) -> JobProgress:
    return actions.start_action(service, caller, body)


@router.get("/jobs/{number}/results")
def list_results(service: Service, caller: Actor, number: Number, paging: Paged) -> Page[ResultItem]:
    return actions.list_results(service, caller, number, paging)


@router.get("/jobs/{number}/output")
def list_output(
    service: Service,
    caller: Actor,
    number: Number,
    after: Annotated[int, Query(ge=0, le=2**53)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> OutputPage:
    """What nodes printed while they ran. An action that ends within half a second has only its result."""
    return actions.list_output(service, caller, number, after, limit)
