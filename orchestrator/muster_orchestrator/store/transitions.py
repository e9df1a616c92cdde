"""The one way to change a stored state. It takes only the steps that `muster_model.states.NEXT` allows."""

from enum import StrEnum
from functools import lru_cache
from typing import Any, Final

from sqlalchemy import Column, Connection, Update, false, or_, update

from muster_model.states import (
    ApprovalState,
    DeployState,
    EnrolmentState,
    JobNodeStatus,
    JobState,
    NodeStatus,
    PushState,
    RunbookState,
    predecessors,
)
from muster_orchestrator.store.tables import (
    approvals,
    deploys,
    enrolments,
    job_nodes,
    jobs,
    nodes,
    pushes,
    runbook_runs,
)

_COLUMNS: Final[dict[type[StrEnum], Column[Any]]] = {
    JobState: jobs.c.state,
    JobNodeStatus: job_nodes.c.status,
    RunbookState: runbook_runs.c.state,
    NodeStatus: nodes.c.status,
    DeployState: deploys.c.state,
    PushState: pushes.c.state,
    ApprovalState: approvals.c.state,
    EnrolmentState: enrolments.c.state,
}


class IllegalTransition(Exception):
    """A bug: the code asked for a step that the row's state does not allow."""


@lru_cache(maxsize=None, typed=True)
def transition(state: StrEnum) -> Update:
    """An update to this state, which passes over each row that may not step to it. Narrow it with `where`.

    The check is part of the statement, so it holds when replicas race, and when a message comes twice or late.
    """
    column = _COLUMNS[type(state)]
    # Not `in_`, which can't be executed for many rows at once.
    may_step = or_(false(), *(column == earlier for earlier in predecessors(state)))
    return update(column.table).where(may_step).values({column: state})


def require_transition(connection: Connection, row_id: int, state: JobState | DeployState, **values: object) -> None:
    """Steps one job or deploy, which the caller has locked, and sets any other columns with it."""
    table = _COLUMNS[type(state)].table
    if not connection.execute(transition(state).where(table.c.id == row_id).values(**values)).rowcount:
        raise IllegalTransition(f"Row {row_id} of {table.name} is absent, or can't become {state}")
