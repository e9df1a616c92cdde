"""Drift and flapping, by resource across the fleet."""

from typing import Final, Literal

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.drawing.charts import column_chart
from muster_orchestrator.dashboard.page_context import LimitedPage, PageRoute
from muster_orchestrator.dashboard.periods import PERIODS, Range
from muster_orchestrator.dashboard.slices import After, PageNumber, Slice
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases.convergence import drifting_nodes, drifting_resources, recent_activity

Cause = Literal["drift", "flapping"]
ROWS: Final = 50
router = APIRouter(route_class=PageRoute)


@router.get("/drift")
def list_resources(
    page: LimitedPage, cause: Cause = "drift", span: Range = "24h", page_number: PageNumber = 1
) -> Response:
    period = PERIODS[span]
    rows = drifting_resources(page.service, cause, period.seconds, ROWS + 1, (page_number - 1) * ROWS)
    listed = Slice(rows[:ROWS], page_number, more=len(rows) > ROWS)
    chart = column_chart(recent_activity(page.service, period.column_minutes, period.columns), ("drifted",), period)
    return page.show("drift", cause=cause, span=span, periods=PERIODS, listed=listed, chart=chart)


@router.get("/drift/resource")
def list_nodes(
    page: LimitedPage, ref: str, cause: Cause = "drift", span: Range = "24h", after: After = None
) -> Response:
    nodes = drifting_nodes(page.service, cause, ref, PERIODS[span].seconds, PageRequest(100, after))
    return page.show("drift_resource", ref=ref, cause=cause, span=span, periods=PERIODS, nodes=nodes)
