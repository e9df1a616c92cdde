"""Stores and reads what came of actions. A result is sealed, and kept once for all the nodes of a job that gave it."""

import hashlib
from collections.abc import Collection
from typing import Any, Final, NamedTuple

import msgspec
from sqlalchemy import Connection, Row, bindparam, select

from muster_model.actions import ErrorKind, Result
from muster_model.states import JOB_NODE_OPEN, JobNodeStatus
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, insert_missing, storable
from muster_orchestrator.store.job_nodes import mark_result, mark_turned_away
from muster_orchestrator.store.tables import action_results, job_nodes, jobs

_KIND_WITHOUT_RESULT: Final = {
    JobNodeStatus.UNREACHABLE: ErrorKind.UNREACHABLE,
    JobNodeStatus.SKIPPED: ErrorKind.SKIPPED,
}
_KNOWN_KINDS: Final = tuple(kind.value for kind in ErrorKind)
_AWAITING: Final = (
    select(jobs.c.id)
    .join(job_nodes, job_nodes.c.job == jobs.c.id)
    .where(jobs.c.key == bindparam("key"), jobs.c.action.is_not(None), job_nodes.c.node == bindparam("name"))
    .where(job_nodes.c.heard_at.is_not(None), job_nodes.c.result.is_(None))
)


class NodeResult(NamedTuple):
    """One node of a job. It has no result only while it is open."""

    node: str
    status: JobNodeStatus
    result: Result | None


class ResultGroup(NamedTuple):
    """The nodes of a job that have the same status and result."""

    nodes: list[str]
    status: JobNodeStatus
    result: Result | None


def awaiting_job(connection: Connection, key: str, node: str) -> int | None:
    """The job with this key, if it has given the node an action and has had no result."""
    job: int | None = connection.scalar(_AWAITING, {"key": key, "name": node})
    return job


def store_result(connection: Connection, cipher: ColumnCipher, key: str, node: str, result: Result) -> None:
    """Only a node's first counts. It counts even if the job had given up on the node."""
    if job := awaiting_job(connection, key, node):
        status = JobNodeStatus.CHANGED if result.ok else JobNodeStatus.FAILED
        mark_result(connection, job, node, status, _store(connection, cipher, job, result), _public_error(result))


def turn_away(connection: Connection, cipher: ColumnCipher, job: int, node: str, kind: ErrorKind, why: str) -> None:
    """Ends a node that has not been given its action, and won't be. One that has been is left as it is."""
    status = JobNodeStatus.SKIPPED if kind == ErrorKind.FROZEN else JobNodeStatus.FAILED
    digest = _store(connection, cipher, job, Result.failure(kind, why))
    mark_turned_away(connection, job, node, status, digest, storable(why))


def read_results(
    connection: Connection,
    cipher: ColumnCipher,
    job: int,
    after: str = "",
    limit: int | None = None,
    most_bytes: int | None = None,
) -> list[NodeResult]:
    """By name. Beyond the first, it ends before their values come to `most_bytes`."""
    rows: list[Row[Any]] = []
    size = 0
    for row in _standings(connection, job, after, limit):
        size += row.size or 0
        if most_bytes is not None and size > most_bytes and rows:
            break
        rows.append(row)
    stored = _load(connection, cipher, job, {row.result for row in rows if row.result})
    return [NodeResult(row.node, row.status, _result_of(row, stored)) for row in rows]


def has_nodes_after(connection: Connection, job: int, name: str) -> bool:
    return bool(_standings(connection, job, name, 1))


def read_groups(connection: Connection, cipher: ColumnCipher, job: int, most: int) -> tuple[list[ResultGroup], int]:
    """Failures first, and larger groups before smaller. It also gives the number of groups past `most`."""
    alike: dict[tuple[Any, ...], list[Row[Any]]] = {}
    for row in _standings(connection, job, "", None):
        alike.setdefault((row.status, row.result, row.error), []).append(row)
    order = [JobNodeStatus.FAILED, JobNodeStatus.UNREACHABLE, JobNodeStatus.RUNNING, JobNodeStatus.CHANGED]
    order += [status for status in JobNodeStatus if status not in order]
    shown = sorted(alike.values(), key=lambda rows: (order.index(rows[0].status), -len(rows)))[:most]
    stored = _load(connection, cipher, job, {rows[0].result for rows in shown if rows[0].result})
    groups = [ResultGroup([row.node for row in rows], rows[0].status, _result_of(rows[0], stored)) for rows in shown]
    return groups, len(alike) - len(shown)


def _standings(connection: Connection, job: int, after: str, limit: int | None) -> list[Row[Any]]:
    error = job_nodes.c.outcome["error"].as_string().label("error")
    its_result = (action_results.c.job == job_nodes.c.job) & (action_results.c.digest == job_nodes.c.result)
    statement = select(*job_nodes.c["node", "status", "result"], error, action_results.c.size)
    statement = statement.select_from(job_nodes.outerjoin(action_results, its_result))
    statement = statement.where(job_nodes.c.job == job, job_nodes.c.node > after)
    return list(connection.execute(statement.order_by(job_nodes.c.node).limit(limit)))


def _result_of(row: Row[Any], stored: dict[str, Result]) -> Result | None:
    if row.status in JOB_NODE_OPEN:
        return None
    if row.result in stored:
        return stored[row.result]
    return Result.failure(_KIND_WITHOUT_RESULT.get(row.status, ErrorKind.NO_RESULT), row.error or "")


def _store(connection: Connection, cipher: ColumnCipher, job: int, result: Result) -> str:
    content = msgspec.json.encode(result.value)
    digest = cipher.digest(["result", job, hashlib.sha256(content).hexdigest()])
    sealed = cipher.seal_bytes(content, f"result {digest}")
    insert_missing(connection, action_results, [{"job": job, "digest": digest, "size": len(content), "sealed": sealed}])
    return digest


def _load(connection: Connection, cipher: ColumnCipher, job: int, digests: Collection[str]) -> dict[str, Result]:
    of_job = select(*action_results.c["digest", "sealed"]).where(action_results.c.job == job)
    return {
        digest: Result(msgspec.json.decode(cipher.open_bytes(sealed, f"result {digest}")))
        for part in chunks(digests)
        for digest, sealed in connection.execute(of_job.where(action_results.c.digest.in_(part)))
    }


def _public_error(result: Result) -> str | None:
    """For the job's list of nodes, which is not sealed and which any viewer reads. A message may quote output."""
    if result.ok:
        return None
    error = result.value["_error"]
    kind = error.get("kind") if isinstance(error, dict) else None
    return f"It failed with {kind}" if kind in _KNOWN_KINDS else "It failed with an error of its own"
