"""Sums up the fleet."""

from importlib.metadata import version
from typing import NamedTuple

from typing_extensions import TypedDict

from muster_orchestrator.inventory.convergence import Tally, node_states
from muster_orchestrator.inventory.freezes import freeze_reasons
from muster_orchestrator.inventory.nodes import count_by_status
from muster_orchestrator.inventory.workers import lost_workers, present_workers
from muster_orchestrator.jobs.store import running_jobs
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import all_environments, unfinished_deploys
from muster_orchestrator.store.enrolments import count_pending
from muster_orchestrator.store.pushes import undeployed_pushes
from muster_orchestrator.store.rows import DeployRow, EnvironmentRow, PushRow
from muster_orchestrator.trust.approvals import count_waiting
from muster_orchestrator.trust.tokens import Caller


class CallerView(TypedDict):
    """The name and role of the token that asked."""

    name: str
    role: str


class FleetStatus(TypedDict):
    """The fleet at a glance. `problem` says why the orchestrator can't work, and `freezes` has their reasons."""

    release: str
    caller: CallerView
    problem: str | None
    dashboard: str
    metrics: list[str]
    ca_fingerprint: str
    workers: int
    lost_workers: list[str]
    queues: dict[str, int]
    nodes: dict[str, int]
    states: dict[str, int]
    environments: list[EnvironmentRow]
    rollouts: list[DeployRow]
    undeployed_pushes: list[PushRow]
    running_jobs: int
    pending_enrolments: int
    freezes: list[str]


class OpenWork(NamedTuple):
    """How much is under way, or waits for an operator."""

    running_jobs: int
    pending_enrolments: int
    pending_approvals: int


def fleet_status(service: Orchestrator, caller: Caller) -> FleetStatus:
    context = service.context
    url = context.settings.operator_url
    # These may wait for the broker, so they stay out of the transaction.
    problem, queues = service.unready(), service.queue_depths()
    is_whole = caller.has_role("viewer")
    with context.database.read() as connection:
        pool = present_workers(connection)
        worker_metrics = dict.fromkeys(worker["metrics"] for worker in pool if worker["metrics"] and is_whole)
        return {
            "release": version("muster"),
            "caller": {"name": caller.name, "role": caller.role},
            "problem": problem,
            "dashboard": f"{url}/",
            "metrics": [f"{url}/metrics", *worker_metrics],
            "ca_fingerprint": context.authority.fingerprint,
            "workers": len(pool),
            "lost_workers": [worker["name"] for worker in lost_workers(connection) if is_whole],
            "queues": queues if is_whole else {},
            "nodes": count_by_status(connection, context.stale_before()),
            "states": dict(Tally.of(node_states(connection, context.stale_before()).values()).counts),
            "environments": all_environments(connection),
            "rollouts": unfinished_deploys(connection),
            "undeployed_pushes": undeployed_pushes(connection),
            "running_jobs": len(running_jobs(connection)),
            "pending_enrolments": count_pending(connection),
            "freezes": freeze_reasons(connection),
        }


def open_work(service: Orchestrator) -> OpenWork:
    with service.context.database.read() as connection:
        return OpenWork(len(running_jobs(connection)), count_pending(connection), count_waiting(connection))
