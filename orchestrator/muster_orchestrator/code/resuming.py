"""Goes on with a job that has halted or was cancelled, and with its rollout."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from msgspec.structs import replace as replace_fields
from sqlalchemy import Connection

from muster_model.states import JOB_NODE_SUCCEEDED, DeployState, JobNodeStatus, JobState
from muster_orchestrator.code.protection import admit_force
from muster_orchestrator.inventory.nodes import describe_nodes
from muster_orchestrator.jobs.parts import Assignment, add_parts, read_evidence
from muster_orchestrator.jobs.proof import Evidence, Proving
from muster_orchestrator.jobs.rollouts import go_live
from muster_orchestrator.jobs.rules import Job, Options
from muster_orchestrator.jobs.store import add_job, create_job, load_job, require_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.deploys import find_deploy, set_deploy_job
from muster_orchestrator.store.rows import DeployRow, JobRow
from muster_orchestrator.store.transitions import require_transition
from muster_proto.errors import Conflict


def resume(
    connection: Connection, cipher: ColumnCipher, number: int, actor: str, *, force: bool, pacing: Mapping[str, Any]
) -> int:
    """Gives a new job, for the nodes that have yet to succeed. `pacing` has the options that are to differ.

    With `force` there are no canaries and no limit of failures, and a rollout's environment switches at once.
    """
    lock(connection, "code")
    row = require_job(connection, number)
    if row["state"] == JobState.RUNNING:
        raise Conflict(f"Job {number} is still running")
    deploy = halted_rollout(connection, row)
    job = load_job(connection, row)
    unguarded = {"canary": 0, "max_failures": None} if force else {}
    options = replace(job.options, not_after=None, **{**unguarded, **pacing})
    if deploy is None:
        return _resume_runs(connection, row, job, options, actor)
    if not isinstance(job.pace, Proving) and not force:
        raise Conflict(f"An earlier muster began deploy {deploy['id']}. Deploy its code again, or force it.")
    if isinstance(job.pace, Proving) and not force:
        made = add_job(connection, row["target"], options, actor, deploy["id"])
        add_parts(connection, made, _parts_left(connection, number, job, job.pace))
        require_transition(connection, deploy["id"], DeployState.CANARY if options.canary else DeployState.ROLLING)
    else:
        admit_force(connection, cipher, deploy)
        require_transition(connection, deploy["id"], DeployState.DEPLOYED)
        go_live(connection, cipher, deploy)
        made = _run_the_rest(connection, row, job, options, actor)
    set_deploy_job(connection, deploy["id"], made)
    return made


def halted_rollout(connection: Connection, job: JobRow) -> DeployRow | None:
    """The deploy that has waited since this job ended. It refuses a job whose deploy has gone on without it."""
    deploy = find_deploy(connection, job["deploy"]) if job["deploy"] else None
    if deploy is None:
        return None
    if deploy["state"] in (DeployState.ROLLED_BACK, DeployState.ABANDONED):
        raise Conflict(f"Job {job['id']} was for deploy {deploy['id']}, which has been {deploy['state']}")
    if deploy["job"] != job["id"]:
        raise Conflict(f"Job {deploy['job']} has taken the place of job {job['id']}")
    return deploy if deploy["state"] == DeployState.HALTED else None


def _resume_runs(connection: Connection, row: JobRow, job: Job, options: Options, actor: str) -> int:
    if not _names_left(connection, row, job):
        raise Conflict(f"Job {row['id']} has no node left to run")
    canaries = [node for node in job.nodes if node.wave == 0]
    if all(node.status in JOB_NODE_SUCCEEDED and (options.noop or not node.noop) for node in canaries):
        options = replace(options, canary=0)
    made = _run_the_rest(connection, row, job, options, actor)
    if row["deploy"]:
        set_deploy_job(connection, row["deploy"], made)
    return made


def _run_the_rest(connection: Connection, row: JobRow, job: Job, options: Options, actor: str) -> int:
    later = job.pace.followers() if isinstance(job.pace, Proving) else ()
    names = _names_left(connection, row, job)
    return create_job(connection, row["target"], names, options, actor, deploy=row["deploy"], later=later)


def _names_left(connection: Connection, row: JobRow, job: Job) -> list[str]:
    """Without those that have retired."""
    must_apply = row["deploy"] is not None
    left = [node.name for node in job.nodes if node.status not in JOB_NODE_SUCCEEDED or (must_apply and node.noop)]
    return [node["name"] for node in describe_nodes(connection, sorted(left), 0)]


def _parts_left(connection: Connection, number: int, job: Job, proving: Proving) -> dict[str, Assignment]:
    """A node that has run the new code has some of it already, so it proves nothing. A failed canary goes first."""
    left = {node.name: node for node in job.nodes if not proving.has_applied(node)}
    proven, evidence = proving.proven(job), read_evidence(connection, number)
    holders = Counter(change for name in left for change in proving.members[name].part.changes)
    is_fed = any(proving.members[node.name].part.feeds for node in job.nodes if node.name not in left)
    assignments = {}
    for stored in describe_nodes(connection, sorted(left), 0):
        node, member = left[stored["name"]], proving.members[stored["name"]]
        has_failed = node.status == JobNodeStatus.FAILED or member.relapsed
        part = replace_fields(
            member.part,
            changes=member.part.changes - proven,
            follows=member.part.follows and not is_fed,
            can_prove=member.part.can_prove and not (has_failed or member.doubt),
            insists=has_failed and node.wave == 0,
        )
        # Where no other node can try a change, this one's refresh must succeed.
        is_alone = any(holders[change] == 1 for change in part.changes)
        owed = tuple(stored["unrefreshed"]) if is_alone and not part.can_prove else ()
        was = evidence[node.name]
        assignments[node.name] = Assignment(part, Evidence(was.must_change, was.must_not_skip, owed))
    return assignments
