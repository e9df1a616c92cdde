"""Makes a snapshot an environment's code, at once or by a rollout, and takes it back."""

import time
from dataclasses import dataclass, replace
from typing import Final, cast

from sqlalchemy import Connection, delete, insert, select, update

from muster_model.states import JobState
from muster_orchestrator.code.impact import assess
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, stop_job
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Record, fetch_one, lock
from muster_orchestrator.store.deploys import switch_environment
from muster_orchestrator.store.rows import DeployRow
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.tables import deploys, environments, nodes, pins
from muster_proto.errors import Conflict, NotFound

UNDER_WAY: Final = ("canary", "rolling")


@dataclass(frozen=True)
class Change:
    environment: str
    version: str
    source: str
    actor: str
    run: Options | None = None
    """How to run the nodes that it touches. With canaries or batches, the others keep the old code meanwhile."""


def deploy(connection: Connection, cipher: ColumnCipher, snapshots: SnapshotStore, change: Change) -> Record:
    lock(connection, "code")
    unfinished = _unfinished(connection, change.environment)
    if unfinished and unfinished["state"] in UNDER_WAY:
        raise Conflict(
            f"Job {unfinished['job']} is still rolling out deploy {unfinished['id']} to {change.environment}. "
            "Wait for it, cancel it or roll it back."
        )
    exposed = _drop(connection, unfinished, "abandoned") if unfinished else []
    current = _current(connection, change.environment)
    previous = current["previous" if current["version"] == change.version else "id"] if current else None
    return _start(connection, cipher, snapshots, change, previous, exposed)


def rollback(
    connection: Connection,
    cipher: ColumnCipher,
    snapshots: SnapshotStore,
    environment: str,
    to: int | None,
    actor: str,
    run: bool,
) -> Record:
    """Undoes an unfinished rollout if there is one, and otherwise the last deploy. Each rollback goes further back."""
    lock(connection, "code")
    current = _current(connection, environment)
    if current is None:
        raise NotFound(f"Nothing has been deployed to {environment}")
    unfinished = _unfinished(connection, environment)
    wanted = to or (current["id"] if unfinished else current["previous"])
    if wanted is None:
        raise Conflict(f"{environment} has no earlier code to return to")
    goal = fetch_one(connection, select(deploys).where(deploys.c.id == wanted, deploys.c.environment == environment))
    if goal is None or snapshots.find(connection, goal["version"]) is None:
        raise NotFound(f"{environment} has no deploy {wanted} whose code is still kept")
    exposed = _drop(connection, unfinished, "rolled back") if unfinished else []
    if goal["id"] != current["id"]:
        connection.execute(update(deploys).where(deploys.c.id == current["id"]).values(state="rolled back"))
    change = Change(environment, goal["version"], f"rollback to deploy {goal['id']}", actor, Options() if run else None)
    return _start(connection, cipher, snapshots, change, goal["previous"], exposed)


def remove_environment(connection: Connection, environment: str) -> None:
    lock(connection, "code")
    using = select(nodes.c.name).where(nodes.c.environment == environment, nodes.c.retired_at.is_(None))
    if user := connection.scalar(using.limit(1)):
        raise Conflict(f"{user} still uses the environment {environment}")
    if unfinished := _unfinished(connection, environment):
        _drop(connection, unfinished, "abandoned")
    if not connection.execute(delete(environments).where(environments.c.name == environment)).rowcount:
        raise NotFound(f"There is no environment {environment}")
    note_change(connection)


def _current(connection: Connection, environment: str) -> Record | None:
    live = select(environments.c.deploy).where(environments.c.name == environment).scalar_subquery()
    return fetch_one(connection, select(deploys).where(deploys.c.id == live))


def _unfinished(connection: Connection, environment: str) -> Record | None:
    unfinished = deploys.c.state.in_((*UNDER_WAY, "halted"))
    return fetch_one(connection, select(deploys).where(deploys.c.environment == environment, unfinished))


def _drop(connection: Connection, rollout: Record, state: str) -> list[str]:
    """Ends a rollout, and gives the nodes that had its code."""
    stop_job(connection, rollout["job"], JobState.CANCELLED, f"Its deploy was {state}")
    connection.execute(update(deploys).where(deploys.c.id == rollout["id"]).values(state=state))
    return sorted(connection.scalars(delete(pins).where(pins.c.deploy == rollout["id"]).returning(pins.c.node)))


def _start(
    connection: Connection,
    cipher: ColumnCipher,
    snapshots: SnapshotStore,
    change: Change,
    previous: int | None,
    exposed: list[str],
) -> Record:
    current = _current(connection, change.environment)
    deployed = current["version"] if current else None
    impacts = assess(connection, cipher, snapshots, change.environment, deployed, change.version)
    touched = sorted({impact.node for impact in impacts if impact.touched}.union(exposed))
    run = change.run if touched else None
    staged = run is not None and bool(run.canary or run.batch) and deployed not in (None, change.version)
    if run and staged and run.max_failures is None:
        run = replace(run, max_failures=0)
    row = {
        "environment": change.environment,
        "version": change.version,
        "previous": previous,
        "state": "deployed" if not (run and staged) else "canary" if run.canary else "rolling",
        "source": change.source,
        "actor": change.actor,
        "at": time.time(),
    }
    number = connection.execute(insert(deploys).returning(deploys.c.id), row).scalar_one()
    job = None
    if run:
        job = create_job(connection, f"deploy {number}", touched, run, change.actor, deploy=number, first=exposed)
        connection.execute(update(deploys).where(deploys.c.id == number).values(job=job))
    if not staged:
        switch_environment(connection, cast(DeployRow, {**row, "id": number}))
    note_change(connection)
    return {"id": number, **row, "job": job, "touched": touched}
