"""Takes facts and exported resources over from PuppetDB, and holds collectors back until that is done."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import Connection, select, update

from muster_model.catalog import ResourceDocument
from muster_orchestrator.catalogs.publishing import replace_exports
from muster_orchestrator.inventory.exports import borrowed_exports
from muster_orchestrator.inventory.facts import store_facts
from muster_orchestrator.inventory.nodes import claim_node
from muster_orchestrator.inventory.topics import NODES, note_topics
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import counter, insert_missing, set_counter, start_counter
from muster_orchestrator.store.tables import catalogs, nodes
from muster_proto.errors import Conflict

_HOLD: Final = "awaiting PuppetDB"


@dataclass(frozen=True)
class ImportedNode:
    """What PuppetDB has of a node."""

    name: str
    at: float
    environment: str
    facts: dict[str, Any] | None
    extensions: dict[str, str]
    exports: list[ResourceDocument]


def hold_collecting(connection: Connection) -> None:
    """Only the first time: once released, it stays so."""
    start_counter(connection, _HOLD, 1)


def release_collecting(connection: Connection) -> None:
    set_counter(connection, _HOLD, 0)


def check_may_collect(connection: Connection) -> None:
    if counter(connection, _HOLD):
        raise Conflict(
            "This fleet came from Puppet, and what PuppetDB knows has not been imported, so a collector or a query "
            "would miss nodes. Run `muster migrate import`, with --waive if there is nothing to import."
        )


def import_node(connection: Connection, cipher: ColumnCipher, saved: ImportedNode) -> bool:
    """False for a node that is retired, runs muster's agent, or has asked muster for a catalog since."""
    now = time.time()
    new = {"name": saved.name, "extensions": saved.extensions, "enrolled_at": now, "seen_at": now, "pull_only": True}
    insert_missing(connection, nodes, [new])
    node, mine = claim_node(connection, saved.name), catalogs.c.node == saved.name
    checked_at = connection.scalar(select(catalogs.c.checked_at).where(mine))
    if node is None or (checked_at is not None and (checked_at >= saved.at or not node["pull_only"])):
        return False
    if saved.facts is not None:
        store_facts(connection, cipher, saved.name, saved.facts, min(saved.at, now))
    replace_exports(connection, cipher, saved.name, saved.exports)
    # If it went back to Puppet Server and returns, its own exports take the place of these.
    connection.execute(update(catalogs).where(mine).values(exports_held=True))
    values = {"environment": saved.environment, "seen_at": now, "expired": False}
    connection.execute(update(nodes).where(nodes.c.name == saved.name).values(**values))
    note_topics(connection, NODES)
    return True


def withdraw_others(connection: Connection, cipher: ColumnCipher, listed: Collection[str]) -> list[str]:
    """Drops what an earlier import gave nodes that PuppetDB no longer lists, and names them."""
    never_moved = nodes.c.name.not_in(select(catalogs.c.node))
    gone = sorted(set(connection.scalars(select(nodes.c.name).where(borrowed_exports, never_moved))) - set(listed))
    for name in gone:
        claim_node(connection, name)
        replace_exports(connection, cipher, name, [])
    return gone
