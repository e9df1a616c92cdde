"""The dashboard's forms that have been sent, so that one sent twice is carried out once."""

import time

from sqlalchemy import Connection, delete, select, update

from muster_orchestrator.store.database import insert
from muster_orchestrator.store.tables import submissions


def claim_submission(connection: Connection, key: str) -> bool:
    """False when it has been sent before."""
    claiming = insert(connection, submissions).values(key=key, at=time.time()).on_conflict_do_nothing()
    return connection.scalar(claiming.returning(submissions.c.key)) is not None


def settle_submission(connection: Connection, key: str, outcome: str) -> None:
    connection.execute(update(submissions).where(submissions.c.key == key).values(outcome=outcome))


def forget_submission(connection: Connection, key: str) -> None:
    connection.execute(delete(submissions).where(submissions.c.key == key))


def submission_outcome(connection: Connection, key: str) -> str | None:
    outcome: str | None = connection.scalar(select(submissions.c.outcome).where(submissions.c.key == key))
    return outcome
