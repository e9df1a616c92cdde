"""Reports: the list, and one run's events, diffs, logs and timings."""

from dataclasses import replace
from typing import Final

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import LimitedPage, PageRoute
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.inventory.history import ReportedResource
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import history
from muster_orchestrator.web import Number

SECTIONS: Final = {
    "failed": "Failed",
    "drift": "Drift, repaired",
    "pending-drift": "Drift, left in place (noop)",
    "flapping": "Flapping",
    "intended": "Intended changes",
    "pending": "Pending changes (noop)",
    "refreshed": "Refreshed",
    "skipped": "Skipped",
}
router = APIRouter(route_class=PageRoute)


def section_of(resource: ReportedResource) -> str:
    status, cause = resource["status"], resource.get("cause")
    if status in ("failed", "skipped"):
        return str(status)
    if status == "pending" and cause != "flapping":
        return "pending-drift" if cause == "drift" or resource.get("edited") else "pending"
    if resource.get("edited"):
        return "drift"
    if cause:
        return str(cause)
    return "intended" if resource.get("events") and not resource.get("refreshed") else "refreshed"


@router.get("/reports")
def list_reports(page: LimitedPage, status: history.RunStatus | None = None, after: After = None) -> Response:
    reports = history.list_reports(page.service, PageRequest(50, after), status=status)
    return page.show("reports", reports=reports, status=status)


@router.get("/reports/{number}")
def show_report(page: LimitedPage, number: Number, page_number: PageNumber = 1) -> Response:
    report = history.show_report(page.service, number)
    sections: dict[str, list[ReportedResource]] = {section: [] for section in SECTIONS}
    for resource in report["resources"]:
        sections[section_of(resource)].append(resource)
    listed = slice_of([(section, each) for section in sections for each in sections[section]], page_number, 100)
    logs = slice_of(report["logs"], page_number, 500)
    return page.show(
        "report",
        report=report,
        headings=SECTIONS,
        sizes={section: len(resources) for section, resources in sections.items() if resources},
        listed=replace(listed, more=listed.more or logs.more),
        logs=logs.rows,
        timings=sorted(report["timings"].items(), key=lambda timing: -(timing[1] or 0))[:12],
    )
