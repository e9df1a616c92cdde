"""Makes the plans that wait as durable tasks. One that a replica left unfinished is taken up by another."""

from functools import partial
from typing import Final

from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.code.plans import make_plan
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.plans import PLAN_TASK, find_plan, finish_plan
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.task_runner import TaskKind

PLANS_AT_ONCE: Final = 4
"""On each replica. The others wait their turn."""
ATTEMPTS: Final = 5


def plan_tasks(context: AppContext, sender: Sender) -> TaskKind:
    make, note_failure = partial(_make_plan, context, sender), partial(_note_failure, context)
    return TaskKind(PLAN_TASK, make, note_failure, ATTEMPTS, may_pass=lambda _: False)


def _make_plan(context: AppContext, sender: Sender, task: TaskRow) -> None:
    number = task["content"]["plan"]
    with context.database.read() as connection:
        plan = find_plan(connection, number)
    if plan["finished_at"] is not None:
        return
    make_plan(context, sender, plan, task["content"]["nodes"])
    with context.database.write() as connection:
        finish_plan(connection, number, None)


def _note_failure(context: AppContext, task: TaskRow, reason: str, final: bool) -> None:
    if final:
        with context.database.write() as connection:
            finish_plan(connection, task["content"]["plan"], reason)
