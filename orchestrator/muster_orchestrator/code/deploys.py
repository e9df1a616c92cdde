"""Makes a snapshot an environment's code, at once or by a rollout, and takes it back.

A deploy with neither canaries nor batches switches its environment in its own transaction. Any other leaves the
environment as it is and starts a job, whose driver pins nodes to the new code wave by wave (see `jobs.rollouts`).
Whatever changes deploys holds the lock `code`, so an environment has one unfinished rollout at most.
"""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from muster_model.states import DEPLOY_UNDER_WAY, DeployState, JobState
from muster_orchestrator.code.impact import assess
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import any_node_of
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, stop_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.deploys import (
    add_deploy,
    delete_environment,
    deployed_version,
    find_deploy,
    live_deploy,
    set_deploy_job,
    switch_environment,
    unfinished_deploys,
    unpin_all,
)
from muster_orchestrator.store.rows import DeployRow
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.transitions import require_transition
from muster_proto.errors import Conflict, NotFound


@dataclass(frozen=True)
class Change:
    """The code that an environment is to have, and who asked for it."""

    environment: str
    version: str
    source: str
    actor: str
    run: Options | None = None
    """How to run the nodes that it touches. With canaries or batches, the others keep the old code meanwhile."""


class StartedDeploy(DeployRow):
    """A new deploy, with the nodes whose catalogs it may change."""

    touched: list[str]


def deploy(connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, change: Change) -> StartedDeploy:
    lock(connection, "code")
    unfinished = _unfinished(connection, change.environment)
    if unfinished and unfinished["state"] in DEPLOY_UNDER_WAY:
        raise Conflict(
            f"Job {unfinished['job']} is still rolling out deploy {unfinished['id']} to {change.environment}. "
            "Wait for it, cancel it or roll it back."
        )
    exposed = _withdraw(connection, unfinished, DeployState.ABANDONED) if unfinished else []
    previous = None
    if current := live_deploy(connection, change.environment):
        # A rollback from the same code deployed again must lead to other code.
        previous = current["previous"] if current["version"] == change.version else current["id"]
    return _start(connection, cipher, snapshots, change, previous, exposed)


def rollback(
    connection: Connection,
    cipher: ColumnCipher,
    snapshots: SnapshotStore,
    environment: str,
    to: int | None,
    actor: str,
    run: bool,
) -> StartedDeploy:
    """Undoes an unfinished rollout if there is one, and otherwise the last deploy. Each rollback goes further back."""
    lock(connection, "code")
    current = live_deploy(connection, environment)
    if current is None:
        raise NotFound(f"Nothing has been deployed to {environment}")
    unfinished = _unfinished(connection, environment)
    wanted = to or (current["id"] if unfinished else current["previous"])
    if wanted is None:
        raise Conflict(f"{environment} has no earlier code to return to")
    goal = find_deploy(connection, wanted)
    if goal is None or goal["environment"] != environment or snapshots.find(connection, goal["version"]) is None:
        raise NotFound(f"{environment} has no deploy {wanted} whose code is still kept")
    exposed = _withdraw(connection, unfinished, DeployState.ROLLED_BACK) if unfinished else []
    if goal["id"] != current["id"]:
        require_transition(connection, current["id"], DeployState.ROLLED_BACK)
    change = Change(environment, goal["version"], f"rollback to deploy {goal['id']}", actor, Options() if run else None)
    return _start(connection, cipher, snapshots, change, goal["previous"], exposed)


def remove_environment(connection: Connection, environment: str) -> None:
    lock(connection, "code")
    if user := any_node_of(connection, environment):
        raise Conflict(f"{user} still uses the environment {environment}")
    if unfinished := _unfinished(connection, environment):
        _withdraw(connection, unfinished, DeployState.ABANDONED)
    if not delete_environment(connection, environment):
        raise NotFound(f"There is no environment {environment}")
    note_change(connection)


def _unfinished(connection: Connection, environment: str) -> DeployRow | None:
    return next(iter(unfinished_deploys(connection, environment)), None)


def _withdraw(connection: Connection, rollout: DeployRow, state: DeployState) -> list[str]:
    """Ends a rollout, and gives the nodes that had its code."""
    if rollout["job"] is not None:
        stop_job(connection, rollout["job"], JobState.CANCELLED, f"Its deploy was {state}")
    require_transition(connection, rollout["id"], state)
    return unpin_all(connection, rollout["id"])


def _start(
    connection: Connection,
    cipher: ColumnCipher,
    snapshots: SnapshotStore,
    change: Change,
    previous: int | None,
    exposed: list[str],
) -> StartedDeploy:
    deployed = deployed_version(connection, change.environment)
    impacts = assess(connection, cipher, snapshots, change.environment, deployed, change.version)
    touched = sorted({impact.node for impact in impacts if impact.touched}.union(exposed))
    run = change.run if touched else None
    state = _first_state(run, replaces_code=deployed not in (None, change.version))
    if run and state in DEPLOY_UNDER_WAY and run.max_failures is None:
        run = replace(run, max_failures=0)
    row = add_deploy(
        connection,
        change.environment,
        change.version,
        state,
        previous=previous,
        source=change.source,
        actor=change.actor,
    )
    if run:
        job = create_job(connection, f"deploy {row['id']}", touched, run, change.actor, deploy=row["id"], first=exposed)
        set_deploy_job(connection, row["id"], job)
        row["job"] = job
    if state == DeployState.DEPLOYED:
        switch_environment(connection, row)
    note_change(connection)
    return {**row, "touched": touched}


def _first_state(run: Options | None, *, replaces_code: bool) -> DeployState:
    if run is None or not replaces_code:
        return DeployState.DEPLOYED
    if run.canary:
        return DeployState.CANARY
    return DeployState.ROLLING if run.batch else DeployState.DEPLOYED
