"""The numbered statement of what is current: code versions, pins, revocations, freezes and exports."""

import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select

from muster_orchestrator.store.database import Database, counter, fetch_one, increment, lock, upsert
from muster_orchestrator.store.tables import certificates, environments, fleet_state, freezes, nodes, pins


@dataclass(frozen=True)
class FleetState:
    number: int
    environments: dict[str, str]
    pins: dict[str, list[str]]
    """For each node, an environment and the version that the node is to have of it."""
    revoked: list[str]
    """Serial numbers, in hex."""
    revoked_services: list[str]
    frozen: dict[str, str]
    exports_revision: int
    adopted: list[str] = field(default_factory=list)
    """The serial numbers of Puppet's certificates whose nodes now run muster's agent."""


def note_change(connection: Connection) -> None:
    """To be called in each transaction that changes what the state holds."""
    increment(connection, "changes")


def current_state(database: Database, known: FleetState | None = None) -> FleetState:
    """It reflects every change committed before the call. One number never stands for two contents."""
    with database.read() as connection:
        row = fetch_one(connection, select(fleet_state.c.number, fleet_state.c.changes))
        if row and row["changes"] == counter(connection, "changes"):
            if known and known.number == row["number"]:
                return known
            return FleetState(row["number"], **connection.execute(select(fleet_state.c.content)).scalar_one())
    with database.write() as connection:
        lock(connection, "fleet state")
        # Counting locks the counter, so no change can commit between the reads below.
        changes = increment(connection, "changes")
        revoked = connection.execute(
            select(certificates.c.serial, certificates.c.role).where(
                certificates.c.revoked_at.is_not(None), certificates.c.expires_at > time.time()
            )
        ).all()
        adopted = select(certificates.c.serial).join(nodes, nodes.c.name == certificates.c.name)
        adopted = adopted.where(certificates.c.from_puppet, ~nodes.c.pull_only, certificates.c.expires_at > time.time())
        content: dict[str, Any] = {
            "adopted": sorted(connection.scalars(adopted)),
            "environments": {row.name: row.version for row in connection.execute(select(environments))},
            "pins": {row.node: [row.environment, row.version] for row in connection.execute(select(pins))},
            "revoked": sorted(row.serial for row in revoked),
            "revoked_services": sorted(row.serial for row in revoked if row.role != "node"),
            "frozen": {row.node: row.reason for row in connection.execute(select(freezes))},
            "exports_revision": counter(connection, "exports"),
        }
        # The clock keeps numbers rising after a database is restored: agents refuse any below one they have seen.
        number = max((connection.scalar(select(fleet_state.c.number)) or 0) + 1, int(time.time() * 1000))
        upsert(connection, fleet_state, [{"id": 1, "number": number, "changes": changes, "content": content}])
    return FleetState(number, **content)
