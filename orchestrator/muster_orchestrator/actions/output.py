"""Stores and reads what actions print while they run. It is for watching: only a result is sure to be whole."""

from sqlalchemy import Connection, func, select
from typing_extensions import TypedDict

from muster_model.actions import LIVE_MESSAGES, LIVE_TEXT_LIMIT
from muster_model.states import JobNodeStatus
from muster_orchestrator.actions.results import awaiting_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import insert_missing
from muster_orchestrator.store.job_nodes import mark_heard
from muster_orchestrator.store.tables import action_output, job_nodes
from muster_proto.errors import TooLarge


class OutputPiece(TypedDict):
    """Some of what one node has printed. It need not end at the end of a line."""

    id: int
    node: str
    text: str


def store_progress(connection: Connection, cipher: ColumnCipher, key: str, node: str, sequence: int, text: str) -> None:
    if sequence >= LIVE_MESSAGES or len(text) > LIVE_TEXT_LIMIT:
        raise TooLarge("The live output is past its limit")
    if job := awaiting_job(connection, key, node):
        mark_heard(connection, job, node)
        if text:
            row = {"job": job, "node": node, "sequence": sequence, "sealed": cipher.seal(text, _place(job, node))}
            insert_missing(connection, action_output, [row])


def read_output(connection: Connection, cipher: ColumnCipher, job: int, after: int, limit: int) -> list[OutputPiece]:
    """In the order of arrival, from the piece that follows the one with the id `after`."""
    pieces = select(*action_output.c["id", "node", "sealed"]).where(action_output.c.job == job)
    rows = connection.execute(pieces.where(action_output.c.id > after).order_by(action_output.c.id).limit(limit))
    return [OutputPiece(id=row.id, node=row.node, text=cipher.open(row.sealed, _place(job, row.node))) for row in rows]


def latest_output(connection: Connection, cipher: ColumnCipher, job: int, nodes: int, pieces: int) -> dict[str, str]:
    """The last few pieces of the first few nodes that are still running."""
    running = select(job_nodes.c.node).where(job_nodes.c.job == job, job_nodes.c.status == JobNodeStatus.RUNNING)
    age = func.row_number().over(partition_by=action_output.c.node, order_by=action_output.c.sequence.desc())
    ranked = select(*action_output.c["node", "sealed"], age.label("age")).where(
        action_output.c.job == job, action_output.c.node.in_(running.order_by(job_nodes.c.node).limit(nodes))
    )
    recent = ranked.subquery()
    texts: dict[str, str] = {}
    for row in connection.execute(select(recent).where(recent.c.age <= pieces).order_by(recent.c.node, recent.c.age)):
        texts[row.node] = cipher.open(row.sealed, _place(job, row.node)) + texts.get(row.node, "")
    return texts


def _place(job: int, node: str) -> str:
    return f"output of job {job} {node}"
