"""What a job's progress means for the deploy that it is rolling out."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, delete, select, update

from muster_orchestrator.catalogs.records import release_exports
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Record, fetch_one, upsert
from muster_orchestrator.store.tables import catalogs, deploys, environments, pins


def switch_environment(connection: Connection, deploy: Record) -> None:
    row = {"name": deploy["environment"], "version": deploy["version"], "deploy": deploy["id"], "since": time.time()}
    upsert(connection, environments, [row])


class Rollout:
    """The environment keeps its old version throughout. A node gets the new one by a pin, when its turn comes."""

    def __init__(self, connection: Connection, cipher: ColumnCipher, deploy: Record) -> None:
        self._connection = connection
        self._cipher = cipher
        self._deploy = deploy

    @classmethod
    def of(cls, connection: Connection, cipher: ColumnCipher, job: Record) -> "Rollout | None":
        under_way = select(deploys).where(deploys.c.id == job["deploy"], deploys.c.state.in_(("canary", "rolling")))
        deploy = job["deploy"] and fetch_one(connection, under_way)
        return cls(connection, cipher, deploy) if deploy else None

    def start(self, wave: int, names: Sequence[str]) -> None:
        deploy = self._deploy
        if wave > 0 and deploy["state"] == "canary":
            self._go_on("rolling")
        pin = {"environment": deploy["environment"], "version": deploy["version"], "deploy": deploy["id"]}
        upsert(self._connection, pins, [{"node": name, **pin} for name in names])
        note_change(self._connection)

    def unpin(self, names: Sequence[str]) -> None:
        """A node that never began its run goes back to the old code, or its timer would bring the new."""
        spared = delete(pins).where(pins.c.node.in_(names), pins.c.deploy == self._deploy["id"])
        if self._connection.execute(spared).rowcount:
            note_change(self._connection)

    def finish(self, state: str) -> None:
        if state in ("halted", "cancelled"):
            self._set_state("halted")
            return
        self._go_on("deployed")
        switch_environment(self._connection, self._deploy)
        self._connection.execute(delete(pins).where(pins.c.deploy == self._deploy["id"]))
        note_change(self._connection)

    def _set_state(self, state: str) -> None:
        self._connection.execute(update(deploys).where(deploys.c.id == self._deploy["id"]).values(state=state))
        self._deploy["state"] = state

    def _go_on(self, state: str) -> None:
        self._set_state(state)
        held = select(catalogs.c.node).where(
            catalogs.c.exports_held,
            catalogs.c.environment == self._deploy["environment"],
            catalogs.c.version == self._deploy["version"],
        )
        for node in self._connection.scalars(held.order_by(catalogs.c.node)).all():
            release_exports(self._connection, self._cipher, node)
