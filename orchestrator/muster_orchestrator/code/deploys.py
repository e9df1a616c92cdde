"""Makes a snapshot an environment's code, at once or by a rollout, and takes it back.

A deploy with neither canaries nor batches switches its environment in its own transaction. Any other leaves the
environment as it is and starts a job, whose driver pins nodes to the new code wave by wave (see `jobs.proof`).
Whatever changes deploys holds the lock `code`, so an environment has one unfinished rollout at most.

The node groups go the same way, as if they were the code of an environment that every node is in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec.structs import replace as replace_fields
from sqlalchemy import Connection

from muster_model.groups import NODE_GROUPS
from muster_model.states import DEPLOY_UNDER_WAY, DeployState, JobState
from muster_model.wording import some_names
from muster_orchestrator.catalogs.recovery import Recovery, queue_recovery
from muster_orchestrator.code.assignments import assign_unsurveyed
from muster_orchestrator.code.impact import assess, possibly_touched
from muster_orchestrator.code.liveness import DeployStanding, standing_of
from muster_orchestrator.code.protection import admit_code
from muster_orchestrator.code.versions import is_kept
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.branch_pins import unpin_environment
from muster_orchestrator.inventory.exports import has_readers
from muster_orchestrator.inventory.nodes import any_node_of
from muster_orchestrator.jobs.parts import Assignment, add_parts
from muster_orchestrator.jobs.proof import Part
from muster_orchestrator.jobs.rollouts import go_live
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import add_job, create_job, stop_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.deploys import (
    add_deploy,
    delete_environment,
    deployed_version,
    find_deploy,
    live_deploy,
    set_deploy_job,
    unfinished_deploys,
    unpin_all,
)
from muster_orchestrator.store.rows import DeployRow
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.transitions import require_transition
from muster_orchestrator.trust.approvals import protected_environments
from muster_proto.errors import Conflict, NotFound, Refused


class Reach(NamedTuple):
    """The nodes that a survey found to be touched, and the deploy that was live while it looked."""

    assignments: Mapping[str, Assignment]
    live: int | None


@dataclass(frozen=True)
class Change:
    """The code that an environment is to have, and who asked for it."""

    environment: str
    version: str
    source: str
    actor: str
    run: Options | None = None
    """How to run the nodes that it touches. With canaries or batches, the others keep the old code meanwhile."""
    canaries: Sequence[str] = ()
    """Named ones."""
    reach: Reach | None = None
    """Without it, every node is touched that can't be shown not to be without compiling."""
    returns_to: DeployRow | None = None
    """Of a rollback, the deploy whose code it is."""
    based_on: str | None = None
    """Of an edit, the version that it was made to."""

    @property
    def is_rollout(self) -> bool:
        """Code that was live before needs no proof unless canaries are asked for, and must not wait for its batches."""
        if self.run is None:
            return False
        return bool(self.run.canary or self.canaries or (self.run.batch and self.returns_to is None))


class StartedDeploy(DeployStanding):
    """A new deploy, with the nodes that it may change."""

    touched: list[str]


def deploy(connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, change: Change) -> StartedDeploy:
    """Carries out a change, which may be one that `way_back` gave."""
    lock(connection, "code")
    current = live_deploy(connection, change.environment)
    if change.reach and change.reach.live != (current["id"] if current else None):
        raise Conflict(f"Other code was deployed to {change.environment} meanwhile. Try again.")
    refuse_outdated_edit(connection, change)
    if change.returns_to is None:
        refuse_during_rollout(connection, change.environment)
    admit_code(connection, cipher, change.environment, change.version, is_rollback=change.returns_to is not None)
    assignments = _assignments(connection, cipher, snapshots, change)
    if unfinished := _unfinished(connection, change.environment):
        withdrawn = DeployState.ROLLED_BACK if change.returns_to else DeployState.ABANDONED
        # Such a node may be applying that code at this moment, so that no record tells of it yet.
        assignments = dict.fromkeys(_withdraw(connection, unfinished, withdrawn), Assignment(Part())) | assignments
    replaces_code = current is not None and current["version"] != change.version
    is_rollout = change.is_rollout and replaces_code and bool(assignments)
    row = _add(connection, change, current, _first_state(change) if is_rollout else DeployState.DEPLOYED)
    if is_rollout:
        _refuse_crossing_rollouts(connection, row)
        row["job"] = _start_rollout(connection, row, change, assignments)
        note_change(connection)
    else:
        go_live(connection, cipher, row)
        row["job"] = run_nodes(connection, row, change, assignments)
    if change.returns_to and replaces_code and not is_rollout and has_readers(connection):
        queue_recovery(connection, Recovery(change.environment, change.version, sorted(assignments)))
    return {**standing_of(connection, row), "touched": sorted(assignments)}


def refuse_outdated_edit(connection: Connection, change: Change) -> None:
    if change.based_on and deployed_version(connection, change.environment) not in (None, change.based_on):
        raise Conflict("The node groups were changed meanwhile. Look at them, and try again.")


def refuse_during_rollout(connection: Connection, environment: str) -> None:
    unfinished = _unfinished(connection, environment)
    if unfinished and unfinished["state"] in DEPLOY_UNDER_WAY:
        raise Conflict(
            f"Job {unfinished['job']} is still rolling out deploy {unfinished['id']} to {environment}. "
            "Wait for it, cancel it or roll it back."
        )


def _refuse_crossing_rollouts(connection: Connection, rollout: DeployRow) -> None:
    """A node can be pinned to one rollout alone, and one of the node groups may need any node."""
    for other in unfinished_deploys(connection):
        if other["id"] != rollout["id"] and NODE_GROUPS in (other["environment"], rollout["environment"]):
            raise Conflict(
                f"The rollout of deploy {other['id']} to {other['environment']} is not finished, and node groups "
                "can't be rolled out beside code. Wait for it, resume it or roll it back."
            )


def way_back(connection: Connection, snapshots: SnapshotStore, environment: str, to: int | None, actor: str) -> Change:
    """The change that undoes an unfinished rollout, or else the last deploy. Each rollback goes further back."""
    lock(connection, "code")
    current = live_deploy(connection, environment)
    if current is None:
        raise NotFound(f"Nothing has been deployed to {environment}")
    wanted = to or (current["id"] if _unfinished(connection, environment) else current["previous"])
    if wanted is None:
        raise Conflict(f"{environment} has no earlier code to return to")
    goal = find_deploy(connection, wanted)
    if (
        not goal
        or goal["environment"] != environment
        or not is_kept(connection, snapshots, environment, goal["version"])
    ):
        raise NotFound(f"{environment} has no deploy {wanted} whose code is still kept")
    if goal["state"] not in (DeployState.DEPLOYED, DeployState.ROLLED_BACK):
        raise Conflict(f"Deploy {wanted} was never live, so there is no returning to it")
    return Change(environment, goal["version"], f"rollback to deploy {goal['id']}", actor, returns_to=goal)


def remove_environment(connection: Connection, environment: str) -> None:
    lock(connection, "code")
    if environment in protected_environments(connection):
        raise Conflict(f"{environment} is protected, so it can't be removed")
    if user := any_node_of(connection, environment):
        raise Conflict(f"{user} still uses the environment {environment}")
    if unfinished := _unfinished(connection, environment):
        _withdraw(connection, unfinished, DeployState.ABANDONED)
    if not delete_environment(connection, environment):
        raise NotFound(f"There is no environment {environment}")
    unpin_environment(connection, environment)
    note_change(connection)


def run_nodes(
    connection: Connection, row: DeployRow, change: Change, assignments: Mapping[str, Assignment]
) -> int | None:
    """Starts the job of a deploy that is live, if it is to have one."""
    if change.run is None or not assignments:
        return None
    later = {name for name, (part, _) in assignments.items() if part.stage}
    names, target = sorted(assignments), f"deploy {row['id']}"
    job = create_job(
        connection, target, names, change.run, change.actor, deploy=row["id"], canaries=change.canaries, later=later
    )
    set_deploy_job(connection, row["id"], job)
    return job


def _unfinished(connection: Connection, environment: str) -> DeployRow | None:
    return next(iter(unfinished_deploys(connection, environment)), None)


def _withdraw(connection: Connection, rollout: DeployRow, state: DeployState) -> list[str]:
    """Ends a rollout, and gives the nodes that had its code."""
    if rollout["job"] is not None:
        stop_job(connection, rollout["job"], JobState.CANCELLED, f"Its deploy was {state}")
    require_transition(connection, rollout["id"], state)
    return unpin_all(connection, rollout["id"])


def _assignments(
    connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, change: Change
) -> dict[str, Assignment]:
    if change.reach:
        return dict(change.reach.assignments)
    impacts = assess(connection, cipher, snapshots, change.environment, change.version)
    return assign_unsurveyed(possibly_touched(impacts))


def _add(connection: Connection, change: Change, current: DeployRow | None, state: DeployState) -> DeployRow:
    previous, undoes = None, None
    if change.returns_to and current:
        previous = change.returns_to["previous"]
        undoes = None if change.returns_to["id"] == current["id"] else current["id"]
    elif current:
        # A rollback from the same code deployed again must lead to other code.
        previous = current["previous"] if current["version"] == change.version else current["id"]
    return add_deploy(
        connection,
        change.environment,
        change.version,
        state,
        previous=previous,
        source=change.source,
        actor=change.actor,
        undoes=undoes,
    )


def _first_state(change: Change) -> DeployState:
    has_canaries = change.canaries or (change.run and change.run.canary)
    return DeployState.CANARY if has_canaries else DeployState.ROLLING


def _start_rollout(connection: Connection, row: DeployRow, change: Change, assignments: dict[str, Assignment]) -> int:
    if untouched := sorted(set(change.canaries).difference(assignments)):
        raise Refused(f"The change does not touch {some_names(untouched)}, so as a canary it would prove nothing")
    for name in change.canaries:
        assignments[name] = assignments[name]._replace(part=replace_fields(assignments[name].part, insists=True))
    asked = change.run or Options()
    options = replace(asked, canary=asked.canary or len(change.canaries), max_failures=asked.max_failures or 0)
    job = add_job(connection, f"deploy {row['id']}", options, change.actor, row["id"])
    add_parts(connection, job, assignments)
    set_deploy_job(connection, row["id"], job)
    return job
