"""The first page: is the fleet converged, and if not, where and why?"""

from typing import Final

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.drawing.charts import column_chart, trend
from muster_orchestrator.dashboard.page_context import LimitedPage, PageRoute
from muster_orchestrator.dashboard.periods import PERIODS, Range
from muster_orchestrator.inventory.activity import MEASURES
from muster_orchestrator.inventory.convergence import BY_GROUP, USUAL_GROUPINGS, Tally
from muster_orchestrator.metrics import DEAD_LETTERS
from muster_orchestrator.usecases import convergence
from muster_orchestrator.usecases.deploys import unfinished_rollouts
from muster_orchestrator.usecases.members import worker_pool
from muster_orchestrator.usecases.status import fleet_status

MOST_SQUARES: Final = 1000
router = APIRouter(route_class=PageRoute)


@router.get("/")
def overview(page: LimitedPage, span: Range = "24h", by: str = "") -> Response:
    service, period = page.service, PERIODS[span]
    status = fleet_status(service, page.session.caller)
    found = convergence.overview(service, by.strip())
    activity = convergence.recent_activity(service, period.column_minutes, period.columns)
    return page.show(
        "overview",
        causes=found.causes,
        drifting=convergence.drifting_resources(service, "drift", period.seconds, 7),
        on_current_code=found.on_current_code,
        pool=worker_pool(service),
        rollouts=unfinished_rollouts(service),
        status=status,
        span=span,
        periods=PERIODS,
        fleet=Tally.of(found.states.values()),
        squares=found.states if len(found.states) <= MOST_SQUARES else {},
        by=found.by,
        grouping_problem=found.problem,
        groupings=(BY_GROUP, *USUAL_GROUPINGS),
        groups=found.groups,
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
