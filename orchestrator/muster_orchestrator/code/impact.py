"""Finds the nodes whose catalogs a change of code could alter, from what each catalog read."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Final

from sqlalchemy import Connection, or_, select

from muster_orchestrator.catalogs.records import read_files
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.tables import catalogs, factsets, nodes
from muster_proto.snapshot import changed_reads

_RUNS_ON_NODES: Final = re.compile(
    r"/(facts\.d|promise_types|lib/facter|lib/puppet/(provider|type)|lib/muster/(?!functions/)\w+)/"
)


@dataclass(frozen=True)
class Impact:
    node: str
    touched: bool
    """Its stored catalog may not hold under the new code, or it would get new facts or providers."""
    differs: bool
    """The deployed code and the new code may give it different catalogs."""


def assess(
    connection: Connection,
    cipher: ColumnCipher,
    snapshots: SnapshotStore,
    environment: str,
    deployed: str | None,
    version: str,
) -> list[Impact]:
    """For each node of the environment, by name. A node that has never asked for a catalog counts as production's."""

    @cache
    def changes(old: str, new: str) -> set[tuple[str, str]] | None:
        before, after = snapshots.find(connection, old), snapshots.find(connection, new)
        if before is None or after is None:
            return None
        if (before.basemodulepath, before.puppet) != (after.basemodulepath, after.puppet):
            return None
        return changed_reads(before, after)

    @cache
    def holds(reads: str, old: str, new: str | None) -> bool:
        changed = None if new is None else changes(old, new)
        return changed is not None and not any((k, p) in changed for k, p in read_files(connection, cipher, reads))

    # No read set names these files, yet every node runs them.
    changed = changes(deployed, version) if deployed else None
    new_plugins = any(kind == "file" and _RUNS_ON_NODES.search(path) for kind, path in changed or ())
    belongs = nodes.c.environment == environment
    if environment == "production":
        belongs = or_(belongs, nodes.c.environment.is_(None))
    # Facts from a later noop run may lead the code to other files.
    fresh = (catalogs.c.current & (catalogs.c.checked_at >= factsets.c.at)).label("fresh")
    statement = (
        select(nodes.c.name, fresh, catalogs.c.environment, catalogs.c.version, catalogs.c.file_reads, catalogs.c.reads)
        .outerjoin(catalogs, catalogs.c.node == nodes.c.name)
        .outerjoin(factsets, factsets.c.node == nodes.c.name)
    )
    impacts = []
    for row in connection.execute(statement.where(active, belongs).order_by(nodes.c.name)).all():
        known = bool(row.fresh) and row.environment == environment and not row.reads["uncacheable"]
        before = known and holds(row.file_reads, row.version, deployed)
        after = known and holds(row.file_reads, row.version, version)
        impacts.append(Impact(row.name, new_plugins or not after, deployed != version and not (before and after)))
    return impacts
