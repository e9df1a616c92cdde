"""What a job's progress means for the deploy that it is rolling out."""

from collections.abc import Sequence

from sqlalchemy import Connection

from muster_model.states import DEPLOY_UNDER_WAY, DeployState, JobState
from muster_orchestrator.catalogs.records import release_held_exports
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import find_deploy, pin_nodes, switch_environment, unpin_all, unpin_nodes
from muster_orchestrator.store.rows import DeployRow, JobRow
from muster_orchestrator.store.transitions import require_transition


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
        if deploy is None or deploy["state"] not in DEPLOY_UNDER_WAY:
            return None
        return cls(connection, cipher, deploy)

    def start(self, wave: int, names: Sequence[str]) -> None:
        if wave > 0 and self._deploy["state"] == DeployState.CANARY:
            self._promote(DeployState.ROLLING)
        pin_nodes(self._connection, self._deploy, names)
        note_change(self._connection)

    def unpin(self, names: Sequence[str]) -> None:
        """A node that never began its run goes back to the old code, or its timer would bring the new."""
        if unpin_nodes(self._connection, self._deploy["id"], names):
            note_change(self._connection)

    def finish(self, state: JobState) -> None:
        if state in (JobState.HALTED, JobState.CANCELLED):
            self._set_state(DeployState.HALTED)
            return
        self._promote(DeployState.DEPLOYED)
        switch_environment(self._connection, self._deploy)
        unpin_all(self._connection, self._deploy["id"])
        note_change(self._connection)

    def _set_state(self, state: DeployState) -> None:
        require_transition(self._connection, self._deploy["id"], state)
        self._deploy["state"] = state

    def _promote(self, state: DeployState) -> None:
        """The code has got past its canaries, so what it exports may reach other nodes."""
        self._set_state(state)
        release_held_exports(self._connection, self._cipher, self._deploy["environment"], self._deploy["version"])
