"""Plans, and what each would change on each node."""

import time
from typing import Annotated, Final, NotRequired

from sqlalchemy import Connection, exists, insert, select, update
from typing_extensions import TypedDict

from muster_model.diff import ResourceChange
from muster_model.states import PlanState
from muster_orchestrator.schemas import described_as
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import count_rows, fetch_row, fetch_rows, upsert
from muster_orchestrator.store.paging import Page, PageRequest, by_name, newest_first
from muster_orchestrator.store.rows import PlanNodeRow, PlanRow
from muster_orchestrator.store.tables import plan_nodes, plans, tasks
from muster_orchestrator.store.tasks import add_task
from muster_proto.errors import NotFound

ABANDONED_SECONDS: Final = 1800.0
"""A plan with no task, as release 1 made them, has lost its orchestrator if it makes no progress for this long."""
PLAN_TASK: Final = "plan"


class PlanProgress(PlanRow):
    """A plan of `version` against `baseline`. Of its `total` nodes `done` are compared, and `differing` differ.

    Of those, `failing` would get no catalog.
    """

    state: PlanState
    done: int
    differing: int
    failing: int


class Comparison(TypedDict):
    """How one node's catalog would differ. `error` is why the new code would give it none.

    `touched` is also true where the node may change in ways that no catalog shows, and then `notes` say why. `note` has
    them as one text. `own_words` are the node's name and addresses, for grouping its changes with others'.
    """

    changes: list[Annotated[ResourceChange, described_as(ResourceChange)]]
    error: str | None
    note: str | None
    compiled: bool
    notes: NotRequired[list[str]]
    touched: NotRequired[bool]
    own_words: NotRequired[dict[str, str]]


class PlannedNode(Comparison):
    """A node of a plan, and how its catalog would differ. `error` is why the new code would give it none."""

    name: str
    differs: bool


def add_plan(
    connection: Connection,
    environment: str,
    version: str,
    baseline: str,
    *,
    source: str,
    actor: str,
    total: int,
    untouched: int,
) -> PlanRow:
    now = time.time()
    adding = insert(plans).values(environment=environment, version=version, baseline=baseline, source=source)
    adding = adding.values(actor=actor, total=total, untouched=untouched, created_at=now, heard_at=now)
    (row,) = fetch_rows(connection, PlanRow, adding.returning(*plans.c))
    return row


def queue_plan(connection: Connection, plan: int, names: list[str]) -> None:
    add_task(connection, PLAN_TASK, {"plan": plan, "nodes": names})


def add_comparison(
    connection: Connection, cipher: ColumnCipher, plan: int, node: str, comparison: Comparison, *, differs: bool
) -> None:
    sealed = cipher.seal(comparison, f"plan of {node}")
    upsert(
        connection,
        plan_nodes,
        [PlanNodeRow(plan=plan, node=node, differs=differs, fails=bool(comparison["error"]), sealed=sealed)],
    )
    connection.execute(update(plans).where(plans.c.id == plan).values(heard_at=time.time()))


def finish_plan(connection: Connection, plan: int, error: str | None) -> None:
    unfinished = update(plans).where(plans.c.id == plan, plans.c.finished_at.is_(None))
    connection.execute(unfinished.values(finished_at=time.time(), error=error))


def set_plan_totals(connection: Connection, plan: int, *, total: int, untouched: int) -> None:
    connection.execute(update(plans).where(plans.c.id == plan).values(total=total, untouched=untouched))


def find_plan(connection: Connection, number: int) -> PlanProgress:
    row = fetch_row(connection, PlanRow, select(plans).where(plans.c.id == number))
    if row is None:
        raise NotFound(f"There is no plan {number}")
    return _with_progress(connection, row)


def list_plans(connection: Connection, paging: PageRequest) -> Page[PlanProgress]:
    found = newest_first(connection, PlanRow, select(plans), plans.c.id, paging)
    return {"items": [_with_progress(connection, plan) for plan in found["items"]], "next": found["next"]}


def _is_abandoned(connection: Connection, plan: PlanRow) -> bool:
    if plan["finished_at"] is not None or plan["heard_at"] > time.time() - ABANDONED_SECONDS:
        return False
    queued = exists().where(tasks.c.kind == PLAN_TASK, tasks.c.content["plan"].as_integer() == plan["id"])
    return not connection.scalar(select(queued))


def _with_progress(connection: Connection, plan: PlanRow) -> PlanProgress:
    error = plan["error"]
    if _is_abandoned(connection, plan):
        error = "The orchestrator that was making this plan has stopped"
    state = PlanState.RUNNING if plan["finished_at"] is None else PlanState.FINISHED
    own = plan_nodes.c.plan == plan["id"]
    return {
        **plan,
        "state": PlanState.FAILED if error else state,
        "error": error,
        "done": count_rows(connection, plan_nodes, own),
        "failing": count_rows(connection, plan_nodes, own, plan_nodes.c.fails),
        "differing": count_rows(connection, plan_nodes, own, plan_nodes.c.differs),
    }


def list_planned_nodes(
    connection: Connection, cipher: ColumnCipher, plan: int, paging: PageRequest
) -> Page[PlannedNode]:
    own = select(plan_nodes).where(plan_nodes.c.plan == plan)
    found = by_name(connection, PlanNodeRow, own, plan_nodes.c.node, paging)
    items = []
    for row in found["items"]:
        comparison: Comparison = cipher.open(row["sealed"], f"plan of {row['node']}")
        items.append(PlannedNode(name=row["node"], differs=row["differs"], **comparison))
    return {"items": items, "next": found["next"]}
