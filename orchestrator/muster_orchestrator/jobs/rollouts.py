"""What a job's progress means for the deploy that it is rolling out."""

from collections.abc import Sequence

from sqlalchemy import Connection

from muster_model.states import DEPLOY_UNDER_WAY, DeployState, JobState
from muster_orchestrator.catalogs.publishing import release_held_catalogs
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import (
    find_deploy,
    pin_nodes,
    switch_environment,
    undone_deploy,
    unpin_all,
    unpin_nodes,
)
from muster_orchestrator.store.rows import DeployRow, JobRow
from muster_orchestrator.store.transitions import require_transition


def go_live(connection: Connection, cipher: ColumnCipher, deploy: DeployRow) -> None:
    """Gives the whole environment a deploy's code, and lets other nodes see what that code exports."""
    if undone := undone_deploy(connection, deploy["id"]):
        require_transition(connection, undone, DeployState.ROLLED_BACK)
    switch_environment(connection, deploy)
    unpin_all(connection, deploy["id"])
    release_held_catalogs(connection, cipher, deploy["environment"], deploy["version"])
    note_change(connection)


class Rollout:
    """A deploy that reaches its nodes wave by wave.

    The environment keeps its old version throughout. A node gets the new one by a pin, when its turn comes.
    """

    def __init__(self, connection: Connection, cipher: ColumnCipher, deploy: DeployRow) -> None:
        self._connection = connection
        self._cipher = cipher
        self._deploy = deploy

    @classmethod
    def of(cls, connection: Connection, cipher: ColumnCipher, job: JobRow) -> "Rollout | None":
        if job["deploy"] is None:
            return None
        deploy = find_deploy(connection, job["deploy"])
        if deploy is None or deploy["state"] not in DEPLOY_UNDER_WAY or deploy["job"] != job["id"]:
            return None
        return cls(connection, cipher, deploy)

    def start(self, wave: int, names: Sequence[str]) -> None:
        state = DeployState.ROLLING if wave else DeployState.CANARY
        if state != self._deploy["state"]:
            self._set_state(state)
        pin_nodes(self._connection, self._deploy, names)
        note_change(self._connection)

    def unpin(self, names: Sequence[str]) -> None:
        """A node that never began its run goes back to the old code, or its timer would bring the new."""
        if unpin_nodes(self._connection, self._deploy["id"], names):
            note_change(self._connection)

    def finish(self, state: JobState) -> None:
        if state != JobState.SUCCEEDED:
            self._set_state(DeployState.HALTED)
            return
        self._set_state(DeployState.DEPLOYED)
        go_live(self._connection, self._cipher, self._deploy)

    def _set_state(self, state: DeployState) -> None:
        require_transition(self._connection, self._deploy["id"], state)
        self._deploy["state"] = state
