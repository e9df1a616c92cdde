"""Ends a job that can't be driven, reading as little of it as possible."""

import time

from sqlalchemy import Connection

from muster_model.states import DeployState, JobState
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.job_nodes import skip_open_nodes
from muster_orchestrator.store.tables import deploys, jobs
from muster_orchestrator.store.transitions import transition


def abort_job(connection: Connection, job: int, reason: str) -> bool:
    """Its rollout halts, so the environment keeps its code. False if the job had already ended."""
    lock(connection, "code")
    now = time.time()
    failing = transition(JobState.FAILED).where(jobs.c.id == job).values(reason=reason, finished_at=now)
    if not connection.execute(failing).rowcount:
        return False
    skip_open_nodes(connection, job, "The job failed before this node reported", now)
    connection.execute(transition(DeployState.HALTED).where(deploys.c.job == job))
    return True
