"""Runs the nodes that collect a type of resource when its exports have changed."""

from typing import Final

from sqlalchemy import func, select

from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.exports import has_outdated_collectors, take_outdated_collectors
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job
from muster_orchestrator.store.tables import job_nodes, jobs, nodes

TARGET: Final = "collectors of changed exports"
QUIET_SECONDS: Final = 2.0
# Two nodes whose exports follow what they collect would otherwise run each other for ever.
MOST_RUNS: Final = 6
PER_SECONDS: Final = 600.0


def run_outdated_collectors(context: AppContext, now: float) -> None:
    with context.database.read() as connection:
        if not has_outdated_collectors(connection):
            return
    with context.database.write() as connection:
        names = take_outdated_collectors(connection, now - QUIET_SECONDS)
        recent = (
            select(job_nodes.c.node)
            .join(jobs, jobs.c.id == job_nodes.c.job)
            .where(jobs.c.target == TARGET, jobs.c.created_at > now - PER_SECONDS)
            .group_by(job_nodes.c.node)
            .having(func.count() >= MOST_RUNS)
        )
        pulling = connection.scalars(select(nodes.c.name).where(nodes.c.pull_only)).all()
        if due := sorted(set(names).difference(connection.scalars(recent), pulling)):
            create_job(connection, TARGET, due, Options(), "muster")
