"""Stores each node's part in a rollout, and judges its report by it."""

import uuid
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, exists, func, select

from muster_model.groups import NODE_GROUPS
from muster_model.states import JobNodeStatus
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import EVERY_NODE, is_unwell
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.jobs.proof import Evidence, Member, Part, Proving
from muster_orchestrator.store.database import insert_missing
from muster_orchestrator.store.deploys import unpin_nodes
from muster_orchestrator.store.job_nodes import RunOutcome
from muster_orchestrator.store.rows import JobRow
from muster_orchestrator.store.tables import deploys, freezes, job_nodes, jobs, nodes, reports


class Assignment(NamedTuple):
    """What a rollout brings to one node, and how its report will show that."""

    part: Part
    evidence: Evidence = Evidence()


def add_parts(connection: Connection, job: int, assignments: Mapping[str, Assignment]) -> None:
    """A node's wave is settled when its turn comes, unless it must be a canary."""
    rows = [
        {
            "job": job,
            "node": name,
            "wave": 0 if part.insists else 1,
            "run": uuid.uuid4().hex,
            "status": JobNodeStatus.WAITING,
            "part": msgspec.to_builtins(part),
            "evidence": msgspec.to_builtins(evidence),
        }
        for name, (part, evidence) in assignments.items()
    ]
    insert_missing(connection, job_nodes, rows)


def read_evidence(connection: Connection, job: int) -> dict[str, Evidence]:
    rows = connection.execute(select(job_nodes.c.node, job_nodes.c.evidence).where(job_nodes.c.job == job))
    return {name: msgspec.convert(evidence or {}, Evidence) for name, evidence in rows}


def load_proving(connection: Connection, job: JobRow) -> Proving | None:
    """None for a job that is no rollout."""
    if job["deploy"] is None:
        return None
    proved = func.coalesce(job_nodes.c.outcome["proved"].as_boolean(), False)
    unwell = func.coalesce(is_unwell | (nodes.c.pending > 0), True)
    rows = connection.execute(
        select(job_nodes.c.node, job_nodes.c.part, unwell, proved, job_nodes.c.outcome["doubt"].as_string())
        .outerjoin(nodes, nodes.c.name == job_nodes.c.node)
        .where(job_nodes.c.job == job["id"], job_nodes.c.part.is_not(None))
    ).all()
    if not rows:
        return None
    frozen = set(connection.scalars(select(freezes.c.node)))
    relapsed = _failed_on_new_code(connection, job)
    members = {
        name: Member(
            msgspec.convert(part, Part),
            frozen=name in frozen or EVERY_NODE in frozen,
            unwell=is_unwell_now,
            proved=has_proved,
            doubt=doubt,
            relapsed=name in relapsed,
        )
        for name, part, is_unwell_now, has_proved, doubt in rows
    }
    return Proving(members)


def _failed_on_new_code(connection: Connection, job: JobRow) -> set[str]:
    """A pinned node's timer may run first. Had that failed in a refresh, the job's own run would look healthy."""
    code = select(deploys.c.environment, deploys.c.version).where(deploys.c.id == job["deploy"])
    environment, version = connection.execute(code).one()
    started = select(job_nodes.c.node).where(job_nodes.c.job == job["id"], job_nodes.c.sent_at.is_not(None))
    has_had_it = (reports.c.environment == environment) & (reports.c.version == version)
    if environment == NODE_GROUPS:
        # A report doesn't name its groups, so any run counts that has ended since the node was pinned.
        own = (job_nodes.c.job == job["id"]) & (job_nodes.c.node == reports.c.node)
        has_had_it = exists().where(own, job_nodes.c.started_at <= reports.c.received_at)
    failed = select(reports.c.node).where(
        reports.c.status == "failed",
        reports.c.received_at >= job["created_at"],
        has_had_it,
        reports.c.node.in_(started),
    )
    return set(connection.scalars(failed))


def judge_run(connection: Connection, key: str, run: Run, outcome: RunOutcome) -> RunOutcome:
    """Adds what the run shows for a rollout. A noop unpins its node, or a thaw would bring the code."""
    found = connection.execute(
        select(jobs.c.deploy, job_nodes.c.evidence)
        .join(job_nodes, job_nodes.c.job == jobs.c.id)
        .where(jobs.c.key == key, job_nodes.c.node == run.node, job_nodes.c.evidence.is_not(None))
    ).first()
    if found is None or run.status == "failed":
        return outcome
    if not run.has_applied:
        if unpin_nodes(connection, found.deploy, [run.node]):
            note_change(connection)
        return outcome
    evidence = msgspec.convert(found.evidence, Evidence)
    doubt = "applied only some of its catalog" if run.partial else evidence.doubt(run.report)
    return {**outcome, "proved": evidence.shows_change(run.report), "doubt": doubt}
