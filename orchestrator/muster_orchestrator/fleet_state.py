"""The numbered statement of what is current: code versions, pins, revocations, freezes and exports."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from sqlalchemy import Connection, select

from muster_model.groups import NO_GROUPS, NODE_GROUPS
from muster_orchestrator.confinement import confined_patterns
from muster_orchestrator.store.database import Database, counter, increment, lock, set_counter, upsert
from muster_orchestrator.store.groups import live_version
from muster_orchestrator.store.tables import (
    branch_pins,
    certificates,
    environments,
    fleet_state,
    freezes,
    nodes,
    pins,
    topics,
)
from muster_orchestrator.store.tasks import add_task

NODE_STATES_TASK: Final = "tell"
KEYS_REVISION: Final = "keys revision"
_CACHE_EPOCH: Final = "cache epoch"


@dataclass(frozen=True)
class FleetState:
    """What workers and nodes must agree on, under a number that only rises."""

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
    cache_epoch: int = 0
    keys_revision: int = 0
    topics: dict[str, int] = field(default_factory=dict)
    """The revision of each kind of data that some node's query reads."""
    groups: str = NO_GROUPS
    """The live version of the node groups."""
    branch_pins: dict[str, list[Any]] = field(default_factory=dict)
    """For each node: an environment, when the pin ends or 0, and the environment that it came from."""
    confined: list[str] = field(default_factory=list)
    """Patterns of environments."""

    @property
    def is_grouped(self) -> bool:
        """Whether a worker that knows neither node groups nor branch pins could give a wrong catalog."""
        is_rolling_out = any(environment == NODE_GROUPS for environment, _ in self.pins.values())
        return self.groups != NO_GROUPS or is_rolling_out or bool(self.branch_pins)


def note_change(connection: Connection) -> None:
    """To be called in each transaction that changes what the state holds."""
    increment(connection, "changes")


def note_numbered_change(connection: Connection) -> int:
    """The same, and gives the lowest number of a state that will have the change."""
    note_change(connection)
    return int(connection.scalar(select(fleet_state.c.number)) or 0) + 1


def current_state(database: Database, known: FleetState | None = None) -> FleetState:
    """It reflects every change committed before the call. One number never stands for two contents."""
    with database.read() as connection:
        stored = connection.execute(select(fleet_state.c.number, fleet_state.c.changes)).first()
        if stored and stored.changes == counter(connection, "changes"):
            if known and known.number == stored.number:
                return known
            return FleetState(stored.number, **connection.execute(select(fleet_state.c.content)).scalar_one())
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
            "groups": live_version(connection),
            "branch_pins": {
                row.node: [row.environment, row.until or 0, row.home] for row in connection.execute(select(branch_pins))
            },
            "topics": {row.name: row.revision for row in connection.execute(select(topics))},
            "exports_revision": counter(connection, "exports"),
            "cache_epoch": counter(connection, _CACHE_EPOCH),
            "keys_revision": counter(connection, KEYS_REVISION),
        }
        if confined := confined_patterns(connection):
            content["confined"] = confined
        # The clock keeps numbers rising after a database is restored: agents refuse any below one they have seen.
        number = max((connection.scalar(select(fleet_state.c.number)) or 0) + 1, int(time.time() * 1000))
        upsert(connection, fleet_state, [{"id": 1, "number": number, "changes": changes, "content": content}])
    return FleetState(number, **content)


def queue_node_states(connection: Connection, names: Sequence[str]) -> None:
    """Has these nodes sent their share of the state after the commit, without waiting for their next run."""
    add_task(connection, NODE_STATES_TASK, {"nodes": list(names)})


def raise_cache_epoch(connection: Connection) -> int:
    """Voids every receipt and cached catalog."""
    note_change(connection)
    # By the clock, so that a restored database never repeats an epoch that receipts were given under.
    epoch = max(counter(connection, _CACHE_EPOCH) + 1, int(time.time() * 1000))
    set_counter(connection, _CACHE_EPOCH, epoch)
    return epoch
