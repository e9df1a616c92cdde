"""Drift and flapping, by resource across the fleet."""

import time
from typing import Final, Literal

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.drawing.charts import column_chart
from muster_orchestrator.dashboard.page_context import PageRoute, Visiting
from muster_orchestrator.dashboard.periods import PERIODS, Range
from muster_orchestrator.dashboard.slices import After, PageNumber
from muster_orchestrator.inventory.activity import read_activity
from muster_orchestrator.inventory.drift import drifting_nodes, drifting_resources
from muster_orchestrator.store.paging import PageRequest

Cause = Literal["drift", "flapping"]
ROWS: Final = 50
router = APIRouter(route_class=PageRoute)


@router.get("/drift")
def list_resources(visit: Visiting, cause: Cause = "drift", span: Range = "24h", page: PageNumber = 1) -> Response:
    period, now = PERIODS[span], time.time()
    with visit.context.database.read() as connection:
        rows = drifting_resources(connection, cause, now - period.seconds, ROWS + 1, (page - 1) * ROWS)
        activity = read_activity(connection, now, period.column_minutes, period.columns)
    listed = {"rows": rows[:ROWS], "page": page, "more": len(rows) > ROWS}
    chart = column_chart(activity, ("drifted",), period)
    return visit.show("drift", cause=cause, span=span, periods=PERIODS, listed=listed, chart=chart)


@router.get("/drift/resource")
def list_nodes(visit: Visiting, ref: str, cause: Cause = "drift", span: Range = "24h", after: After = None) -> Response:
    with visit.context.database.read() as connection:
        nodes = drifting_nodes(connection, cause, ref, time.time() - PERIODS[span].seconds, PageRequest(100, after))
    return visit.show("drift_resource", ref=ref, cause=cause, span=span, periods=PERIODS, nodes=nodes)
