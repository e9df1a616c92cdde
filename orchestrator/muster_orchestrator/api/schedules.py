"""Jobs that start at a time, or again and again."""

from fastapi import APIRouter

from muster_orchestrator.api.access import LimitedOperator, Paged, Seen, viewer
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import ScheduleSummary
from muster_orchestrator.usecases import schedules
from muster_orchestrator.web import Number, Service

router = APIRouter(tags=["schedules"], dependencies=[viewer])


@router.post("/schedules", status_code=201)
def create_schedule(service: Service, caller: LimitedOperator, body: schedules.NewSchedule) -> ScheduleSummary:
    return schedules.create_schedule(service, caller, body)


@router.get("/schedules")
def list_schedules(service: Seen, paging: Paged) -> Page[ScheduleSummary]:
    return schedules.list_schedules(service, paging)


@router.delete("/schedules/{number}")
def remove_schedule(service: Service, caller: LimitedOperator, number: Number) -> ScheduleSummary:
    return schedules.remove_schedule(service, caller, number)
