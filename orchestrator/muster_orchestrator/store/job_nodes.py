"""Every change to a job's nodes, whether the job's driver, a node's message or an operator causes it."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, Update, bindparam, case, select, update
from typing_extensions import TypedDict

from muster_model.states import JOB_NODE_IN_FLIGHT, JOB_NODE_OPEN, JOB_NODE_SUCCEEDED, JobNodeStatus, JobState
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.tables import job_nodes, jobs, nodes
from muster_orchestrator.store.transitions import transition

_IS_OPEN: Final = job_nodes.c.status.in_(JOB_NODE_OPEN)
_IS_SENT: Final = job_nodes.c.status == JobNodeStatus.SENT
_BY_KEY: Final = (
    job_nodes.c.job == select(jobs.c.id).where(jobs.c.key == bindparam("key")).scalar_subquery(),
    job_nodes.c.node == bindparam("name"),
)
_BY_NUMBER: Final = (job_nodes.c.job == bindparam("number"), job_nodes.c.node == bindparam("name"))
_HEAR: Final = update(job_nodes).where(*_BY_NUMBER).values(heard_at=SHARED_TIME)
_ACKNOWLEDGE: Final = (
    transition(JobNodeStatus.RUNNING)
    .where(*_BY_KEY)
    .values(started_at=case((_IS_SENT, SHARED_TIME), else_=job_nodes.c.started_at), heard_at=SHARED_TIME)
)


class ResourceOutcome(TypedDict):
    """A resource that a run changed, would change or failed on."""

    resource: str
    status: str
    cause: str | None
    properties: list[str]


class RunOutcome(TypedDict):
    """What a job keeps of one node's report. `changes` has only the first few.

    In a rollout, `proved` says that the report shows the node's changes made, and `doubt` why a run that succeeded
    does not count.
    """

    cached: bool
    noop: bool
    frozen: bool
    partial: bool
    proved: bool
    doubt: str | None
    changed: int
    drift: int
    pending: int
    error: str | None
    changes: list[ResourceOutcome]


class SentNode(NamedTuple):
    """A job's node whose command is due to go out."""

    name: str
    run: str
    status: JobNodeStatus
    started_at: float
    pull_only: bool


def mark_sent(connection: Connection, job: int, wave: int, names: Sequence[str], now: float) -> list[SentNode]:
    """Starts the nodes' turn."""
    return _send(connection, transition(JobNodeStatus.SENT).values(wave=wave, started_at=now), job, names, now)


def mark_resent(connection: Connection, job: int, names: Sequence[str], now: float) -> list[SentNode]:
    """Passes over the nodes that are being heard from at this moment: waiting could deadlock with the inbox."""
    unlocked = select(job_nodes.c.node).where(job_nodes.c.job == job).with_for_update(skip_locked=True)
    free = [name for part in chunks(names) for name in connection.scalars(unlocked.where(job_nodes.c.node.in_(part)))]
    return _send(connection, update(job_nodes).where(_IS_OPEN), job, free, now)


def _send(connection: Connection, change: Update, job: int, names: Sequence[str], now: float) -> list[SentNode]:
    sent = []
    for part in chunks(names):
        pulling = set(connection.scalars(select(nodes.c.name).where(nodes.c.name.in_(part), nodes.c.pull_only)))
        sending = change.where(job_nodes.c.job == job, job_nodes.c.node.in_(part)).values(sent_at=now)
        for row in connection.execute(sending.returning(*job_nodes.c["node", "run", "status", "started_at"])):
            sent.append(SentNode(row.node, row.run, row.status, row.started_at, row.node in pulling))
    return sent


def mark_acknowledged(connection: Connection, key: str, name: str) -> bool:
    """`key` is what the node knows the job by. False if the node was not in flight."""
    return bool(connection.execute(_ACKNOWLEDGE, {"key": key, "name": name}).rowcount)


def mark_heard(connection: Connection, job: int, name: str) -> None:
    connection.execute(_HEAR, {"number": job, "name": name})


def mark_pulled(connection: Connection, name: str, run: str, at: float) -> None:
    """Puppet's agent takes no commands, so its request for a catalog starts the run that a job is waiting for."""
    awaited = transition(JobNodeStatus.RUNNING).where(job_nodes.c.node == name, _IS_SENT, job_nodes.c.started_at <= at)
    connection.execute(awaited.values(run=run, started_at=SHARED_TIME, heard_at=SHARED_TIME))


def jobs_awaiting_pull(connection: Connection, name: str, run: str, started: float) -> list[str]:
    """The keys of the jobs that a run of Puppet's agent answers."""
    awaited = _IS_SENT & (job_nodes.c.started_at <= started)
    mine = select(job_nodes.c.job).where(job_nodes.c.node == name, (job_nodes.c.run == run) | awaited)
    return list(connection.scalars(select(jobs.c.key).where(jobs.c.id.in_(mine))))


def mark_reported(
    connection: Connection, key: str, name: str, status: JobNodeStatus, report: int, outcome: RunOutcome
) -> None:
    """Only a node's first report counts. It counts even if the job had given up on the node."""
    connection.execute(_first_report(status), {"key": key, "name": name, "report": report, "outcome": outcome})


@cache
def _first_report(status: JobNodeStatus) -> Update:
    unreported = transition(status).where(*_BY_KEY, job_nodes.c.started_at.is_not(None), job_nodes.c.report.is_(None))
    return unreported.values(finished_at=SHARED_TIME)


def mark_result(
    connection: Connection, job: int, name: str, status: JobNodeStatus, result: str, error: str | None
) -> None:
    """`result` is the digest of an action's. Only a node's first counts."""
    values = {"number": job, "name": name, "result": result, "outcome": {"error": error}}
    connection.execute(_first_result(status), values)


@cache
def _first_result(status: JobNodeStatus) -> Update:
    return transition(status).where(*_BY_NUMBER, job_nodes.c.result.is_(None)).values(finished_at=SHARED_TIME)


def mark_turned_away(
    connection: Connection, job: int, name: str, status: JobNodeStatus, result: str, error: str
) -> None:
    """For a node that has been sent a command, and is not to have the action."""
    ending = _ending(status, error, SHARED_TIME).where(*_BY_NUMBER, _IS_SENT).values(result=result)
    connection.execute(ending, {"number": job, "name": name})


def mark_dropped(connection: Connection, key: str, name: str, error: str) -> bool:
    """For a node that dropped its command before running it. False if it had already ended."""
    dropping = _ending(JobNodeStatus.SKIPPED, error, SHARED_TIME).where(job_nodes.c.status.in_(JOB_NODE_IN_FLIGHT))
    return bool(connection.execute(dropping.where(*_BY_KEY), {"key": key, "name": name}).rowcount)


def mark_ended(
    connection: Connection, job: int, names: Iterable[str], status: JobNodeStatus, error: str, now: float
) -> None:
    """Gives up on nodes that have not reported."""
    for part in chunks(names):
        connection.execute(_ending(status, error, now).where(job_nodes.c.job == job, job_nodes.c.node.in_(part)))


def skip_node(connection: Connection, name: str, error: str, now: float) -> None:
    """In every job that still waits for it."""
    connection.execute(_ending(JobNodeStatus.SKIPPED, error, now).where(job_nodes.c.node == name))


def skip_open_nodes(connection: Connection, job: int, error: str, now: float) -> None:
    connection.execute(_ending(JobNodeStatus.SKIPPED, error, now).where(job_nodes.c.job == job))


def _ending(status: JobNodeStatus, error: str, at: float | ColumnElement[float]) -> Update:
    return transition(status).where(_IS_OPEN).values(finished_at=at, outcome={"error": error})


def nodes_left_out(connection: Connection, job: int) -> list[str]:
    """Those that have not succeeded, or whose run was a noop that left changes unmade."""
    unmade = job_nodes.c.outcome["noop"].as_boolean() & (job_nodes.c.outcome["pending"].as_integer() > 0)
    left_out = job_nodes.c.status.not_in(JOB_NODE_SUCCEEDED) | unmade
    return sorted(connection.scalars(select(job_nodes.c.node).where(job_nodes.c.job == job, left_out)))


def reset_timeouts(connection: Connection) -> None:
    """While the orchestrator could not hear them, nodes were not silent: each gets its full time again."""
    running_jobs = select(jobs.c.id).where(jobs.c.state == JobState.RUNNING)
    change = update(job_nodes).where(job_nodes.c.job.in_(running_jobs))
    connection.execute(change.where(_IS_SENT).values(started_at=SHARED_TIME, sent_at=0))
    connection.execute(change.where(job_nodes.c.status == JobNodeStatus.RUNNING).values(heard_at=SHARED_TIME))
