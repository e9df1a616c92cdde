"""Shows reports, and the changes of one resource across the fleet."""

from typing import Literal

from muster_orchestrator.inventory import history
from muster_orchestrator.inventory.history import ReportDetail, ResourceHolder
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import ReportSummary

RunStatus = Literal["unchanged", "changed", "failed", "skipped"]


def list_reports(
    service: Orchestrator,
    paging: PageRequest,
    *,
    node: str | None = None,
    status: RunStatus | None = None,
    drift: bool = False,
    since: float | None = None,
) -> Page[ReportSummary]:
    with service.context.database.read() as connection:
        return history.list_reports(connection, paging, node=node, status=status, drift=drift, since=since)


def show_report(service: Orchestrator, number: int) -> ReportDetail:
    with service.context.database.read() as connection:
        return history.read_report(connection, service.context.cipher, number)


def find_resource(service: Orchestrator, reference: str, paging: PageRequest) -> Page[ResourceHolder]:
    with service.context.database.read() as connection:
        return history.resource_history(connection, reference, paging)
