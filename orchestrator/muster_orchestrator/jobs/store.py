"""Creates jobs, reads them, and records what their nodes say."""

import hashlib
import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from typing import Any, Final, cast

from sqlalchemy import ColumnElement, Connection, Text, case, func, insert, select, type_coerce, update

from muster_model.states import JOB_NODE_IN_FLIGHT, JobNodeStatus, JobState
from muster_model.wording import some_names
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import active, is_unwell
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.jobs.parts import judge_run, load_proving
from muster_orchestrator.jobs.rules import FixedWaves, Job, JobNode, Options, waves
from muster_orchestrator.store.database import fetch_row, fetch_rows, insert_missing, lock, select_rows, storable
from muster_orchestrator.store.deploys import deployed_version, unpin_nodes
from muster_orchestrator.store.job_nodes import (
    ResourceOutcome,
    RunOutcome,
    mark_acknowledged,
    mark_dropped,
    mark_reported,
)
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import JobRow, JobSummary
from muster_orchestrator.store.tables import freezes, job_nodes, jobs, nodes
from muster_proto.errors import Conflict, NotFound, Refused

LISTED_CHANGES: Final = 25


_NO_OUTCOME: Final = RunOutcome(
    cached=False,
    noop=False,
    frozen=False,
    partial=False,
    proved=False,
    doubt=None,
    changed=0,
    drift=0,
    pending=0,
    error=None,
    changes=[],
)
_STATUSES: Final = tuple(status.value for status in JobNodeStatus)
_STATES: Final = (*_STATUSES, "pending", "frozen")
_ACTED: Final = "succeeded"
_STATE: Final = case(
    ((job_nodes.c.status == JobNodeStatus.CHANGED) & job_nodes.c.result.is_not(None), _ACTED),
    (job_nodes.c.status != JobNodeStatus.UNCHANGED, type_coerce(job_nodes.c.status, Text)),
    (job_nodes.c.outcome["frozen"].as_boolean(), "frozen"),
    (job_nodes.c.outcome["pending"].as_integer() > 0, "pending"),
    else_=JobNodeStatus.UNCHANGED.value,
).label("state")
_IS_RUNNING: Final = jobs.c.state == JobState.RUNNING


class JobProgress(JobSummary):
    """A job, with the number of its nodes in each status, and in each state as `JobNodeResult` has it."""

    counts: dict[str, int]
    states: dict[str, int]


class JobNodeResult(RunOutcome):
    """One node of a job, with the outcome of its run so far.

    `state` is its `status`, but a run that applied nothing is `frozen`, or `pending` if it left changes unmade.
    An action that succeeded has the status `changed`, and the state `succeeded`.
    """

    name: str
    canary: bool
    pull_only: bool
    status: JobNodeStatus
    state: str
    run: str
    report: int | None
    started_at: float | None
    finished_at: float | None


def options_of(job: JobSummary) -> Options:
    stored: dict[str, Any] = dict(job["options"])
    stored.update(tags=tuple(stored["tags"]), skip_tags=tuple(stored["skip_tags"]))
    return Options(**stored)


def create_job(
    connection: Connection,
    target: str,
    names: Sequence[str],
    options: Options,
    actor: str,
    *,
    deploy: int | None = None,
    canaries: Collection[str] = (),
    later: Collection[str] = (),
    key: str | None = None,
) -> int:
    """`canaries` are named ones, which `options.canary` may add to. The `later` nodes wait for all the others.

    Given the `key` of an earlier job, it gives that job and makes none.
    """
    if key is not None and (job := job_by_key(connection, key)):
        return job
    if strangers := sorted(set(canaries).difference(names)):
        raise Refused(f"A canary must be one of the nodes to run, unlike {some_names(strangers)}")
    options = replace(options, canary=max(options.canary, len(canaries)))
    job = add_job(connection, target, options, actor, deploy, key)
    ordered = _canaries_first(connection, names, canaries, later) if options.canary else names
    rows = [
        {"job": job, "node": node.name, "wave": node.wave, "run": uuid.uuid4().hex, "status": node.status}
        for node in waves(ordered, options, later)
    ]
    insert_missing(connection, job_nodes, rows)
    return job


def add_job(
    connection: Connection, target: str, options: Options, actor: str, deploy: int | None, key: str | None = None
) -> int:
    """Without its nodes."""
    if options.environment is not None and deployed_version(connection, options.environment) is None:
        raise NotFound(f"There is no environment {options.environment}")
    row = {
        "key": uuid.uuid4().hex if key is None else _stored_key(key),
        "target": storable(target, 1000),
        "options": asdict(options),
        "state": JobState.RUNNING,
        "deploy": deploy,
        "actor": actor,
        "created_at": time.time(),
    }
    job: int = connection.execute(insert(jobs).returning(jobs.c.id), row).scalar_one()
    return job


def job_by_key(connection: Connection, key: str) -> int | None:
    """The job that was made with this key. If there is none, no other transaction makes one until this one ends."""
    lock(connection, f"job {key}")
    job: int | None = connection.scalar(select(jobs.c.id).where(jobs.c.key == _stored_key(key)))
    return job


def _stored_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


def _canaries_first(
    connection: Connection, names: Sequence[str], named: Collection[str], later: Collection[str]
) -> list[str]:
    """A frozen node applies nothing, and one that is failing or has never run proves little."""
    frozen = set(connection.scalars(select(freezes.c.node)))
    doubtful = set(connection.scalars(select(nodes.c.name).where(is_unwell | nodes.c.pull_only)))
    return sorted(names, key=lambda name: (name not in named, name in frozen, name in doubtful, name in later, name))


def find_job(connection: Connection, job: int) -> JobProgress:
    row = fetch_row(connection, JobSummary, select_rows(jobs, JobSummary).where(jobs.c.id == job))
    if row is None:
        raise NotFound(f"There is no job {job}")
    return _with_counts(connection, [row])[0]


def find_jobs(connection: Connection, numbers: Collection[int]) -> dict[int, JobProgress]:
    """Those that are still kept."""
    rows = fetch_rows(connection, JobSummary, select_rows(jobs, JobSummary).where(jobs.c.id.in_(numbers)))
    return {job["id"]: job for job in _with_counts(connection, rows)}


def list_jobs(connection: Connection, paging: PageRequest, state: JobState | None = None) -> Page[JobProgress]:
    statement = select_rows(jobs, JobSummary)
    if state is not None:
        statement = statement.where(jobs.c.state == state)
    found = newest_first(connection, JobSummary, statement, jobs.c.id, paging)
    return {"items": _with_counts(connection, found["items"]), "next": found["next"]}


def _with_counts(connection: Connection, listed: list[JobSummary]) -> list[JobProgress]:
    progress = {
        job["id"]: JobProgress(**job, counts=dict.fromkeys(_STATUSES, 0), states=dict.fromkeys(_states_in(job), 0))
        for job in listed
    }
    members = select(job_nodes.c.job, job_nodes.c.status, _STATE).where(job_nodes.c.job.in_(progress)).subquery()
    for job, status, state, count in connection.execute(select(members, func.count()).group_by(*members.c)):
        progress[job]["counts"][status] += count
        progress[job]["states"][state] += count
    return list(progress.values())


def _states_in(job: JobSummary) -> tuple[str, ...]:
    return (_ACTED, *_STATES) if job["action"] else _STATES


def running_jobs(connection: Connection) -> list[int]:
    return list(connection.scalars(select(jobs.c.id).where(_IS_RUNNING).order_by(jobs.c.id)))


def find_running_job(connection: Connection, job: int, *, claim: bool = False) -> JobRow | None:
    """With `claim` the row is locked, and a job that another replica has locked counts as absent."""
    statement = select(jobs).where(jobs.c.id == job, _IS_RUNNING)
    return fetch_row(connection, JobRow, statement.with_for_update(skip_locked=True) if claim else statement)


def require_job(connection: Connection, job: int) -> JobRow:
    row = fetch_row(connection, JobRow, select(jobs).where(jobs.c.id == job))
    if row is None:
        raise NotFound(f"There is no job {job}")
    return row


def load_job(connection: Connection, job: JobRow) -> Job:
    """The job as the rules see it."""
    times = (func.coalesce(job_nodes.c[name], 0.0) for name in ("started_at", "sent_at", "heard_at", "finished_at"))
    noop = func.coalesce(job_nodes.c.outcome["noop"].as_boolean(), False)
    pull_only = job_nodes.c.node.in_(select(nodes.c.name).where(nodes.c.pull_only))
    pending = func.coalesce(job_nodes.c.outcome["pending"].as_integer(), 0)
    statement = select(job_nodes.c.node, job_nodes.c.wave, job_nodes.c.status, *times, noop, pull_only, pending)
    rows = connection.execute(statement.where(job_nodes.c.job == job["id"]))
    members = [JobNode._make(row) for row in rows]
    proving = load_proving(connection, job)
    pace = proving or FixedWaves(delivers_code=job["deploy"] is not None)
    action = job["action"]
    return Job(options_of(job), members, job["stop"], pace, bool(action), bool(action and action["restarts_nodes"]))


def nodes_run_often(connection: Connection, target: str, since: float, runs: int) -> list[str]:
    """The nodes that have been in at least this many jobs with this target."""
    statement = (
        select(job_nodes.c.node)
        .join(jobs, jobs.c.id == job_nodes.c.job)
        .where(jobs.c.target == target, jobs.c.created_at > since)
        .group_by(job_nodes.c.node)
        .having(func.count() >= runs)
    )
    return list(connection.scalars(statement))


def names_in_job(connection: Connection, job: int) -> list[str]:
    """Without the nodes that have retired."""
    members = select(job_nodes.c.node).join(nodes, nodes.c.name == job_nodes.c.node)
    return list(connection.scalars(members.where(job_nodes.c.job == job, active)))


def read_job_nodes(
    connection: Connection, job: int, after: str | None, limit: int, status: str = ""
) -> list[JobNodeResult]:
    statement = select(job_nodes, _STATE, nodes.c.pull_only).outerjoin(nodes, nodes.c.name == job_nodes.c.node)
    statement = statement.where(job_nodes.c.job == job, job_nodes.c.node > (after or ""))
    if status:
        statement = statement.where(_STATE.in_([status]))
    results = []
    for row in connection.execute(statement.order_by(job_nodes.c.node).limit(limit)):
        # A node that the job gave up on has only an error.
        outcome = cast(RunOutcome, _NO_OUTCOME | (row.outcome or {}))
        result = JobNodeResult(
            name=row.node,
            canary=row.wave == 0,
            pull_only=bool(row.pull_only),
            status=row.status,
            state=row.state,
            run=row.run,
            report=row.report,
            started_at=row.started_at,
            finished_at=row.finished_at,
            **outcome,
        )
        results.append(result)
    return results


def stop_job(connection: Connection, job: int, stop: JobState, reason: str) -> bool:
    """No more nodes start. Runs that are under way finish, and a cancel ends actions. False if it had stopped."""
    may_stop: ColumnElement[bool] = jobs.c.stop.is_(None)
    if stop == JobState.CANCELLED:
        may_stop = may_stop | (jobs.c.action.is_not(None) & (jobs.c.stop == JobState.HALTED))
    stopping = update(jobs).where(jobs.c.id == job, _IS_RUNNING, may_stop)
    return bool(connection.execute(stopping.values(stop=stop, reason=reason)).rowcount)


def retry_job(connection: Connection, job: int, actor: str, *, skipped: bool = False) -> int:
    """A new job, with the same options, for the nodes that failed or were unreachable."""
    old = find_job(connection, job)
    if old["state"] == JobState.RUNNING:
        raise Conflict(f"Job {job} is still running")
    statuses = [JobNodeStatus.FAILED, JobNodeStatus.UNREACHABLE]
    if skipped:
        statuses.append(JobNodeStatus.SKIPPED)
    retried = select(job_nodes.c.node).join(nodes, nodes.c.name == job_nodes.c.node)
    retried = retried.where(job_nodes.c.job == job, job_nodes.c.status.in_(statuses), active)
    names = sorted(connection.scalars(retried))
    if not names:
        raise Conflict(f"Job {job} has no node to retry")
    return create_job(connection, f"retry of job {job}", names, replace(options_of(old), not_after=None), actor)


def note_acknowledged(connection: Connection, node: str, key: str, *, dropped: bool = False) -> None:
    """`dropped` is the node's word that it cancelled the run before starting it."""
    if not dropped:
        mark_acknowledged(connection, key, node)
        return
    deploy = connection.scalar(select(jobs.c.deploy).where(jobs.c.key == key))
    if mark_dropped(connection, key, node, "The job was cancelled") and deploy:
        unpin_nodes(connection, deploy, [node])
        note_change(connection)


def nodes_under_way(connection: Connection, job: int) -> list[tuple[str, str]]:
    """Each node's name, with the key by which it knows the job."""
    under_way = select(job_nodes.c.node, jobs.c.key).join(jobs, jobs.c.id == job_nodes.c.job)
    rows = connection.execute(under_way.where(jobs.c.id == job, job_nodes.c.status.in_(JOB_NODE_IN_FLIGHT)))
    return [(node, key) for node, key in rows]


def note_reported(connection: Connection, run: Run, report: int) -> None:
    """A node that was given up on, and ran after all, shows what really happened."""
    if not run.jobs:
        return
    changes: list[ResourceOutcome] = [
        {
            "resource": storable(resource.ref, 300),
            "status": resource.status,
            "cause": resource.cause,
            "properties": [storable(event.property, 100) for event in resource.events[:LISTED_CHANGES]],
        }
        for resource in run.report.resources
        if resource.status != "skipped"
    ]
    counts = run.report.counts
    outcome: RunOutcome = {
        "changed": counts.changed,
        "drift": counts.drift,
        "pending": counts.pending,
        "cached": run.catalog == "cached",
        "noop": run.report.noop,
        "frozen": run.frozen,
        "partial": run.partial,
        "proved": False,
        "doubt": None,
        "error": run.failure,
        "changes": changes[:LISTED_CHANGES],
    }
    for key in run.jobs:
        judged = judge_run(connection, key, run, outcome)
        mark_reported(connection, key, run.node, JobNodeStatus(run.status), report, judged)
