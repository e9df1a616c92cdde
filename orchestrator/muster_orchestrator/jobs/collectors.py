"""Runs the nodes that collect a type of resource when its exports have changed."""

from typing import Final

from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.exports import has_outdated_collectors, take_outdated_collectors
from muster_orchestrator.inventory.nodes import pull_only_nodes
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, nodes_run_often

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
        busy = nodes_run_often(connection, TARGET, now - PER_SECONDS, MOST_RUNS)
        if due := sorted(set(names).difference(busy, pull_only_nodes(connection))):
            create_job(connection, TARGET, due, Options(), "muster")
