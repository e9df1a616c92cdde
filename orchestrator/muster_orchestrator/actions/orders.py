"""Keeps each job's actions, sealed, and decides whether a node that asks for its own may still have it.

That is the last moment at which the orchestrator can hold an action back. So a node that was found unreachable, or
whose job was cancelled or closed first, has run nothing and never will.
"""

from collections.abc import Collection, Mapping
from typing import Final, NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from muster_model.actions import Action, ErrorKind, decode_action, encode_action
from muster_model.states import JOB_NODE_IN_FLIGHT, JobNodeStatus, JobState
from muster_orchestrator.actions.results import turn_away
from muster_orchestrator.inventory.nodes import EVERY_NODE
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import chunks, insert_missing
from muster_orchestrator.store.job_nodes import mark_acknowledged
from muster_orchestrator.store.tables import freezes, job_actions, job_nodes, jobs

_SHARED: Final = ""
"""Stands for the node in the row of the action that most have."""
_OWN_OR_SHARED: Final = (job_actions.c.job == jobs.c.id) & job_actions.c.node.in_((bindparam("name"), _SHARED))
_FREEZE: Final = select(func.max(freezes.c.reason)).where(freezes.c.node.in_((bindparam("name"), EVERY_NODE)))
_STANDING: Final = (
    select(
        *jobs.c["id", "options", "action", "stop"],
        job_nodes.c.status,
        job_nodes.c.started_at,
        SHARED_TIME.label("now"),
        _FREEZE.scalar_subquery().label("freeze"),
        *job_actions.c["node", "sealed"],
    )
    .select_from(jobs.join(job_nodes, job_nodes.c.job == jobs.c.id).join(job_actions, _OWN_OR_SHARED))
    .where(jobs.c.key == bindparam("key"), job_nodes.c.node == bindparam("name"))
    .order_by(job_actions.c.node.desc())
    .limit(1)
)


class Order(NamedTuple):
    """An action that a node is to carry out now."""

    job: str
    action: Action
    seconds: float


class JobActions(NamedTuple):
    """All that a job was to do."""

    shared: Action
    per_node: Mapping[str, Action]


def store_actions(connection: Connection, cipher: ColumnCipher, job: int, actions: JobActions) -> None:
    for part in chunks({_SHARED: actions.shared, **actions.per_node}.items(), 100):
        rows = [
            {"job": job, "node": node, "sealed": cipher.seal_bytes(encode_action(action), _place(job, node))}
            for node, action in part
        ]
        insert_missing(connection, job_actions, rows)


def read_actions(connection: Connection, cipher: ColumnCipher, job: int, names: Collection[str] = ()) -> JobActions:
    """With the own actions of these nodes."""
    found = {}
    for part in chunks([_SHARED, *names]):
        wanted = select(*job_actions.c["node", "sealed"]).where(job_actions.c.job == job, job_actions.c.node.in_(part))
        for node, sealed in connection.execute(wanted):
            found[node] = decode_action(cipher.open_bytes(sealed, _place(job, node)))
    return JobActions(found.pop(_SHARED), found)


def claim_order(connection: Connection, cipher: ColumnCipher, key: str, node: str) -> Order | None:
    """A node that asks again, its first answer being lost, is given the time that is left."""
    row = connection.execute(_STANDING, {"key": key, "name": node}).first()
    if row is None or row.status not in JOB_NODE_IN_FLIGHT or row.stop == JobState.CANCELLED:
        return None
    if row.now > (row.options.get("not_after") or row.now):
        return None
    if row.freeze is not None and not row.action["override_freeze"]:
        turn_away(connection, cipher, row.id, node, ErrorKind.FROZEN, f"The node is frozen: {row.freeze}")
        return None
    if not mark_acknowledged(connection, key, node):
        return None
    seconds = row.options["timeout"] - (0 if row.status == JobNodeStatus.SENT else row.now - row.started_at)
    return Order(key, decode_action(cipher.open_bytes(row.sealed, _place(row.id, row.node))), seconds)


def _place(job: int, node: str) -> str:
    return f"action of job {job} {node}"
