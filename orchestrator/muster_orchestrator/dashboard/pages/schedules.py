"""The jobs that are to start later."""

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageRoute
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import schedules
from muster_orchestrator.web import Number

router = APIRouter(route_class=PageRoute, prefix="/schedules")


@router.get("")
def list_schedules(page: LimitedPage, after: After = None) -> Response:
    return page.show("schedules", schedules=schedules.list_schedules(page.service, PageRequest(100, after)))


@router.post("/{number}/remove")
def remove_schedule(form: KeyedForm, page: LimitedPage, number: Number) -> Response:
    caller = page.as_limited_operator()

    def remove() -> str:
        schedules.remove_schedule(page.whole, caller, number)
        return "/schedules"

    return page.submit(form, remove)
