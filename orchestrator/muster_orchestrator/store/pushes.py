"""The pushes that a git server has told of, and what came of each."""

import time

from sqlalchemy import Connection, exists, func, insert, select

from muster_model.states import PushState
from muster_orchestrator.store.database import fetch_rows
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import PushRow
from muster_orchestrator.store.tables import deploys, pushes
from muster_orchestrator.store.transitions import transition


def add_push(connection: Connection, branch: str, environment: str) -> int:
    adding = insert(pushes).values(branch=branch, environment=environment, at=time.time(), state=PushState.WAITING)
    number: int = connection.execute(adding.returning(pushes.c.id)).scalar_one()
    return number


def note_push(
    connection: Connection, number: int, state: PushState, *, reason: str | None = None, deploy: int | None = None
) -> None:
    connection.execute(transition(state).where(pushes.c.id == number).values(reason=reason, deploy=deploy))


def is_superseded(connection: Connection, number: int, branch: str) -> bool:
    """Whether the branch has been pushed again since."""
    return bool(connection.scalar(select(exists().where(pushes.c.branch == branch, pushes.c.id > number))))


def list_pushes(connection: Connection, paging: PageRequest) -> Page[PushRow]:
    return newest_first(connection, PushRow, select(pushes), pushes.c.id, paging)


def undeployed_pushes(connection: Connection) -> list[PushRow]:
    """Each branch's last push, if it has failed, and no deploy by hand has made up for that."""
    last = select(func.max(pushes.c.id)).group_by(pushes.c.branch)
    deployed_since = exists().where(deploys.c.environment == pushes.c.environment, deploys.c.at > pushes.c.at)
    refused = (pushes.c.state == PushState.REFUSED) & ~deployed_since
    failed = select(pushes).where(pushes.c.id.in_(last), refused | (pushes.c.state == PushState.RETRYING))
    return fetch_rows(connection, PushRow, failed.order_by(pushes.c.id.desc()))
