"""The history of runs and of resources."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Paged, Seen, viewer
from muster_orchestrator.inventory.history import ReportDetail, ResourceHolder
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.rows import ReportSummary
from muster_orchestrator.usecases import history
from muster_orchestrator.web import Number

router = APIRouter(tags=["history"], dependencies=[viewer])


@router.get("/reports")
def list_reports(
    service: Seen,
    paging: Paged,
    node: str | None = None,
    status: history.RunStatus | None = None,
    drift: bool = False,
    since: float | None = None,
) -> Page[ReportSummary]:
    """Newest first. `drift` keeps those that found some."""
    return history.list_reports(service, paging, node=node, status=status, drift=drift, since=since)


@router.get("/reports/{number}")
def show_report(service: Seen, number: Number) -> ReportDetail:
    return history.show_report(service, number)


@router.get("/resources")
def find_resource(service: Seen, paging: Paged, resource: str) -> Page[ResourceHolder]:
    """The nodes whose catalogs have a resource, such as `File[/etc/motd]`, and when it last changed on each."""
    return history.find_resource(service, resource, paging)
