"""The history of runs and of resources."""

from typing import Literal

from fastapi import APIRouter
from sqlalchemy import select

from muster_orchestrator.api.access import Number, Paged, Service, viewer
from muster_orchestrator.inventory.history import resource_history
from muster_orchestrator.inventory.reports import SUMMARY, read_report
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import newest_first
from muster_orchestrator.store.tables import reports

router = APIRouter(tags=["history"], dependencies=[viewer])


@router.get("/reports")
def list_reports(
    service: Service,
    paging: Paged,
    node: str | None = None,
    status: Literal["unchanged", "changed", "failed", "skipped"] | None = None,
    drift: bool = False,
    since: float | None = None,
) -> Record:
    """Newest first. `drift` keeps those that found some."""
    statement = select(*SUMMARY)
    for wanted, condition in (
        (node, reports.c.node == node),
        (status, reports.c.status == status),
        (drift, reports.c.drift > 0),
        (since, reports.c.at >= (since or 0)),
    ):
        if wanted:
            statement = statement.where(condition)
    with service.context.database.read() as connection:
        return newest_first(connection, statement, reports.c.id, paging)


@router.get("/reports/{number}")
def show_report(service: Service, number: Number) -> Record:
    with service.context.database.read() as connection:
        return read_report(connection, service.context.cipher, number)


@router.get("/resources")
def find_resource(service: Service, paging: Paged, resource: str) -> Record:
    """The nodes whose catalogs have a resource, such as `File[/etc/motd]`, and when it last changed on each."""
    with service.context.database.read() as connection:
        return resource_history(connection, resource, paging)
