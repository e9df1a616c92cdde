"""Runbooks and their runs, and the route by which workers evaluate them."""

from typing import Annotated, Final

from fastapi import APIRouter
from fastapi.responses import Response

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_orchestrator.api.access import (
    Actor,
    LimitedOperator,
    LimitedViewer,
    Paged,
    Seen,
    raw_body,
    viewer,
)
from muster_orchestrator.runbooks.entries import ShownEntry
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import RunbookSummary
from muster_orchestrator.usecases import runbooks
from muster_orchestrator.usecases.access import from_member
from muster_orchestrator.usecases.requests import Environment
from muster_orchestrator.usecases.runbook_turns import answer_call
from muster_orchestrator.usecases.runbooks import Downloaded, NewRunbookRun, RunbookDescription, RunbookResult
from muster_orchestrator.web import Number, Service
from muster_proto.messages import RunbookCall
from muster_proto.wire.envelope import ENVELOPE_LIMIT

OWN_LIMITS: Final = ("/runbooks",)
router = APIRouter(tags=["runbooks"], dependencies=[viewer])
fleet_router = APIRouter()


@router.get("/runbooks")
def list_runbooks(
    service: Service,
    caller: LimitedViewer,
    paging: Paged,
    environment: Environment = DEFAULT_ENVIRONMENT,
    private: bool = False,
) -> Page[RunbookDescription]:
    return runbooks.list_runbooks(service, caller, environment, paging, private=private)


@router.get("/runbooks/{name}")
def show_runbook(
    service: Service, caller: LimitedViewer, name: str, environment: Environment = DEFAULT_ENVIRONMENT
) -> RunbookDescription:
    return runbooks.show_runbook(service, caller, environment, name)


@router.post("/runbook-runs", status_code=201)
def start_runbook(service: Service, caller: Actor, body: NewRunbookRun) -> RunbookSummary:
    """A worker checks the name and the parameters, so a mistake in them is the run's error."""
    return runbooks.start_runbook(service, caller, body)


@router.get("/runbook-runs")
def list_runs(service: Seen, paging: Paged) -> Page[RunbookSummary]:
    return runbooks.list_runs(service, paging)


@router.get("/runbook-runs/{number}")
def show_run(service: Seen, number: Number) -> RunbookSummary:
    return runbooks.show_run(service, number)


@router.get("/runbook-runs/{number}/steps")
def list_steps(service: Seen, caller: LimitedViewer, number: Number, paging: Paged) -> Page[ShownEntry]:
    """`after` may be any position. Messages are left out for a token without the right to run actions."""
    return runbooks.list_steps(service, caller, number, paging)


@router.get("/runbook-runs/{number}/result")
def show_result(service: Service, caller: Actor, number: Number) -> RunbookResult:
    return runbooks.show_result(service, caller, number)


@router.post("/runbook-runs/{number}/cancel")
def cancel_run(service: Service, caller: LimitedOperator, number: Number) -> RunbookSummary:
    return runbooks.cancel_run(service, caller, number)


@router.get("/jobs/{number}/downloads")
def list_downloads(service: Service, caller: Actor, number: Number, paging: Paged) -> Page[Downloaded]:
    """For the job of a runbook's `download_file`."""
    return runbooks.list_downloads(service, caller, number, paging)


@fleet_router.post("/runbooks")
def serve_worker(service: Service, body: Annotated[bytes, raw_body(ENVELOPE_LIMIT)]) -> Response:
    verified = from_member(service, body, RunbookCall)
    return Response(answer_call(service, verified.sender.name, verified.message), media_type="application/json")
