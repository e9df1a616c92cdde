"""Reports: the list, and one run's events, diffs, logs and timings."""

from typing import Final, Literal

from fastapi import APIRouter, Response

from muster_orchestrator.api import reports as api
from muster_orchestrator.api.access import Number
from muster_orchestrator.dashboard.page_context import PageRoute, Visiting
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import PageRequest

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


def section_of(resource: Record) -> str:
    status, cause = resource["status"], resource.get("cause")
    if status in ("failed", "skipped"):
        return str(status)
    if status == "pending" and cause != "flapping":
        return "pending-drift" if cause == "drift" else "pending"
    return str(cause or ("intended" if resource.get("events") and not resource.get("refreshed") else "refreshed"))


@router.get("/reports")
def list_reports(
    visit: Visiting, status: Literal["unchanged", "changed", "failed", "skipped"] | None = None, after: After = None
) -> Response:
    reports = api.list_reports(visit.service, PageRequest(50, after), status=status)
    return visit.show("reports", reports=reports, status=status)


@router.get("/reports/{number}")
def show_report(visit: Visiting, number: Number, page: PageNumber = 1) -> Response:
    report = api.show_report(visit.service, number)
    sections: dict[str, list[Record]] = {section: [] for section in SECTIONS}
    for resource in report["resources"]:
        sections[section_of(resource)].append(resource)
    listed = slice_of([(section, each) for section in sections for each in sections[section]], page, 100)
    logs = slice_of(report["logs"], page, 500)
    return visit.show(
        "report",
        report=report,
        headings=SECTIONS,
        sizes={section: len(resources) for section, resources in sections.items() if resources},
        listed={**listed, "more": listed["more"] or logs["more"]},
        logs=logs["rows"],
        timings=sorted(report["timings"].items(), key=lambda timing: -(timing[1] or 0))[:12],
    )
