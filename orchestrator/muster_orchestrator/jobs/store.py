"""Creates jobs, reads them, and records what their nodes say."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import asdict
from typing import Final

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update

from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.reports import Run
from muster_orchestrator.jobs.rules import Options, waves
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.database import Record, fetch_all, fetch_one, storable
from muster_orchestrator.store.tables import environments, freezes, job_nodes, jobs, nodes, pins
from muster_proto.errors import Conflict, NotFound

STATUSES: Final = ("waiting", "sent", "running", "unchanged", "changed", "failed", "unreachable", "skipped")
SUMMARY: Final = tuple(column for column in jobs.c if column.name not in ("key", "stop"))
LISTED_CHANGES: Final = 25
_NO_OUTCOME: Final = {"cached": False, "noop": False, "changed": 0, "drift": 0, "pending": 0, "error": None}

_MEMBER: Final = update(job_nodes).where(
    job_nodes.c.job == select(jobs.c.id).where(jobs.c.key == bindparam("key")).scalar_subquery(),
    job_nodes.c.node == bindparam("member"),
)
_UNDER_WAY: Final = _MEMBER.where((job_nodes.c.status == "sent") | (job_nodes.c.status == "running"))
_HEARD: Final = _UNDER_WAY.values(
    status="running",
    started_at=case((job_nodes.c.status == "sent", SHARED_TIME), else_=job_nodes.c.started_at),
    heard_at=SHARED_TIME,
)
_REPORTED: Final = _MEMBER.where(job_nodes.c.started_at.is_not(None), job_nodes.c.report.is_(None)).values(
    finished_at=SHARED_TIME
)


def options_of(job: Record) -> Options:
    stored = job["options"]
    return Options(**{**stored, "tags": tuple(stored["tags"]), "skip_tags": tuple(stored["skip_tags"])})


def create_job(
    connection: Connection,
    target: str,
    names: Sequence[str],
    options: Options,
    actor: str,
    *,
    deploy: int | None = None,
    first: Sequence[str] = (),
) -> int:
    wanted = select(environments.c.name).where(environments.c.name == options.environment)
    if options.environment is not None and connection.scalar(wanted) is None:
        raise NotFound(f"There is no environment {options.environment}")
    row = {
        "key": uuid.uuid4().hex,
        "target": storable(target, 1000),
        "options": asdict(options),
        "state": "running",
        "deploy": deploy,
        "actor": actor,
        "created_at": time.time(),
    }
    job: int = connection.execute(insert(jobs).returning(jobs.c.id), row).scalar_one()
    members = waves(_canaries_first(connection, names, first) if options.canary else names, options)
    connection.execute(
        insert(job_nodes),
        [{"job": job, "node": m.name, "wave": m.wave, "run": uuid.uuid4().hex, "status": m.status} for m in members],
    )
    return job


def _canaries_first(connection: Connection, names: Sequence[str], first: Sequence[str]) -> list[str]:
    """A frozen node applies nothing, and one that is failing or has never run proves little."""
    frozen, leading = set(connection.scalars(select(freezes.c.node))), set(first)
    doubtful = set(
        connection.scalars(
            select(nodes.c.name).where(
                nodes.c.status.in_(("new", "failed", "disabled")) | nodes.c.expired | nodes.c.pull_only
            )
        )
    )
    return sorted(names, key=lambda name: (name in frozen, name not in leading, name in doubtful, name))


def find_job(connection: Connection, job: int) -> Record:
    row = fetch_one(connection, select(*SUMMARY).where(jobs.c.id == job))
    if row is None:
        raise NotFound(f"There is no job {job}")
    return with_counts(connection, [row])[0]


def with_counts(connection: Connection, listed: list[Record]) -> list[Record]:
    counts = {job["id"]: dict.fromkeys(STATUSES, 0) for job in listed}
    counted = select(job_nodes.c.job, job_nodes.c.status, func.count()).where(job_nodes.c.job.in_(counts))
    for job, status, count in connection.execute(counted.group_by(job_nodes.c.job, job_nodes.c.status)):
        counts[job][status] = count
    return [{**job, "counts": counts[job["id"]]} for job in listed]


def read_job_nodes(connection: Connection, job: int, after: str | None, limit: int, status: str = "") -> list[Record]:
    statement = select(job_nodes, nodes.c.pull_only).outerjoin(nodes, nodes.c.name == job_nodes.c.node)
    statement = statement.where(job_nodes.c.job == job, job_nodes.c.node > (after or ""))
    if status:
        statement = statement.where(job_nodes.c.status == status)
    return [
        {
            "name": row["node"],
            "canary": row["wave"] == 0,
            "pull_only": bool(row["pull_only"]),
            **{key: row[key] for key in ("status", "run", "report", "started_at", "finished_at")},
            **_NO_OUTCOME,
            "changes": [],
            **(row["outcome"] or {}),
        }
        for row in fetch_all(connection, statement.order_by(job_nodes.c.node).limit(limit))
    ]


def stop_job(connection: Connection, job: int, stop: str, reason: str) -> bool:
    """No more nodes start, and those under way finish. False when it has already stopped."""
    stopping = update(jobs).where(jobs.c.id == job, jobs.c.state == "running", jobs.c.stop.is_(None))
    return bool(connection.execute(stopping.values(stop=stop, reason=reason)).rowcount)


def retry_job(connection: Connection, job: int, actor: str, *, skipped: bool = False) -> int:
    """A new job, with the same options, for the nodes that failed or were unreachable."""
    old = find_job(connection, job)
    if old["state"] == "running":
        raise Conflict(f"Job {job} is still running")
    statuses = ["failed", "unreachable", *(["skipped"] if skipped else [])]
    unlucky = select(job_nodes.c.node).join(nodes, nodes.c.name == job_nodes.c.node)
    unlucky = unlucky.where(job_nodes.c.job == job, job_nodes.c.status.in_(statuses), active)
    names = sorted(connection.scalars(unlucky))
    if not names:
        raise Conflict(f"Job {job} has no node to retry")
    return create_job(connection, f"retry of job {job}", names, options_of(old), actor)


def note_acknowledged(connection: Connection, node: str, key: str, *, dropped: bool = False) -> None:
    """`dropped` is the node's word that it cancelled the run before starting it."""
    mine = {"member": node, "key": key}
    if not dropped:
        connection.execute(_HEARD, mine)
        return
    skipping = _UNDER_WAY.values(status="skipped", finished_at=SHARED_TIME, outcome={"error": "The job was cancelled"})
    deploy = connection.scalar(select(jobs.c.deploy).where(jobs.c.key == key))
    if connection.execute(skipping, mine).rowcount and deploy:
        connection.execute(delete(pins).where(pins.c.node == node, pins.c.deploy == deploy))
        note_change(connection)


def reset_timeouts(connection: Connection) -> None:
    """While the orchestrator could not hear them, nodes were not silent: each gets its full time again."""
    now = SHARED_TIME
    running = job_nodes.c.job.in_(select(jobs.c.id).where(jobs.c.state == "running"))
    connection.execute(update(job_nodes).where(running, job_nodes.c.status == "sent").values(started_at=now, sent_at=0))
    connection.execute(update(job_nodes).where(running, job_nodes.c.status == "running").values(heard_at=now))


def nodes_under_way(connection: Connection, job: int) -> list[tuple[str, str]]:
    """Each node's name, with the key by which it knows the job."""
    under_way = select(job_nodes.c.node, jobs.c.key).join(jobs, jobs.c.id == job_nodes.c.job)
    rows = connection.execute(under_way.where(jobs.c.id == job, job_nodes.c.status.in_(("sent", "running"))))
    return [(node, key) for node, key in rows]


def note_reported(connection: Connection, run: Run, report: int) -> None:
    """A node that was given up on, and ran after all, shows what really happened."""
    if not run.jobs:
        return
    changes = [
        {
            "resource": storable(resource["ref"], 300),
            "status": resource["status"],
            "cause": resource.get("cause"),
            "properties": [storable(event["property"], 100) for event in resource.get("events", ())[:LISTED_CHANGES]],
        }
        for resource in run.resources
        if resource["status"] != "skipped"
    ]
    outcome = {
        **{name: run.counts[name] for name in ("changed", "drift", "pending")},
        "cached": run.catalog == "cached",
        "noop": bool(run.body.get("noop")),
        "error": run.failure,
        "changes": changes[:LISTED_CHANGES],
    }
    ending = {"member": run.node, "status": run.status, "report": report, "outcome": outcome}
    for key in run.jobs:
        connection.execute(_REPORTED, {"key": key, **ending})
