"""The first page: is the fleet converged, and if not, where and why?"""

import time
from typing import Final

from fastapi import APIRouter, Response

from muster_orchestrator.api import health
from muster_orchestrator.dashboard import convergence
from muster_orchestrator.dashboard.drawing.charts import column_chart, trend
from muster_orchestrator.dashboard.page_context import PageRoute, Visiting
from muster_orchestrator.dashboard.periods import PERIODS, Range
from muster_orchestrator.inventory.activity import MEASURES, read_activity
from muster_orchestrator.inventory.drift import drifting_resources
from muster_orchestrator.inventory.workers import present_workers
from muster_orchestrator.metrics import DEAD_LETTERS, nodes_on_current_code

MOST_SQUARES: Final = 1000
router = APIRouter(route_class=PageRoute)


@router.get("/")
def overview(visit: Visiting, span: Range = "24h", by: str = "") -> Response:
    context, period, now, by = visit.context, PERIODS[span], time.time(), by.strip()
    status = health.status(visit.service, visit.session.caller)
    with context.database.read() as connection:
        states = convergence.node_states(connection, context.stale_before())
        by, values = (by, convergence.grouping_values(connection, by)) if by else convergence.usual_grouping(connection)
        activity = read_activity(connection, now, period.column_minutes, period.columns)
        stored = {
            "causes": convergence.failure_causes(connection, context.stale_before()),
            "drifting": drifting_resources(connection, "drift", now - period.seconds, 7),
            "on_current_code": nodes_on_current_code(connection),
            "workers": present_workers(connection),
        }
    return visit.show(
        "overview",
        **stored,
        status=status,
        span=span,
        periods=PERIODS,
        fleet=convergence.Tally.of(states.values()),
        squares=states if len(states) <= MOST_SQUARES else {},
        by=by,
        groupings=convergence.USUAL_GROUPINGS,
        groups=convergence.tally_groups(states, values),
        trouble=column_chart(activity, ("failed", "drifted"), period),
        runs=column_chart(activity, ("failed", "drifted", "changed", "unchanged"), period),
        totals={name: sum(row[name] for row in activity) for name in MEASURES},
        trends={
            "wait": trend(activity, "wait_seconds", "requests"),
            "hits": trend(activity, "hits", "requests"),
            "compile": trend(activity, "compile_seconds", "compiles"),
        },
        waiting=sum(depth for queue, depth in status["queues"].items() if queue.startswith("compile.")),
        dead_letters=status["queues"].get(DEAD_LETTERS),
    )
