"""Finds the nodes whose catalogs a change of code could alter, from what each catalog read."""

from dataclasses import dataclass
from functools import cache

from sqlalchemy import Connection, or_, select

from muster_model.plugins import runs_on_nodes
from muster_model.reads import CodeChange
from muster_orchestrator.catalogs.records import read_content, read_files
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.rows import StoredReads
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_orchestrator.store.tables import catalogs, factsets, nodes


@dataclass(frozen=True)
class Impact:
    """What a change of code could mean for one node."""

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
    def change(old: str, new: str) -> CodeChange | None:
        before, after = snapshots.find(connection, old), snapshots.find(connection, new)
        return None if before is None or after is None else CodeChange(before, after)

    @cache
    def holds(reads: str, old: str, new: str | None) -> bool:
        step = None if new is None else change(old, new)
        if step is None or step.alters_settings:
            return False
        return not any(step.alters((kind, path)) for kind, path in read_files(connection, cipher, reads))

    deploy = change(deployed, version) if deployed else None
    paths = deploy.paths() if deploy else set()
    for_all = any(runs_on_nodes(path, with_deferred=False) for path in paths)
    for_deferred = any(runs_on_nodes(path, with_deferred=True) for path in paths)

    def has_new_plugins(node: str) -> bool:
        if for_all or not for_deferred:
            return for_all
        content = read_content(connection, cipher, node)
        return content is None or content.holds_deferred()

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
        known = bool(row.fresh) and row.environment == environment and _is_replayable(row.reads)
        before = known and holds(row.file_reads, row.version, deployed)
        after = known and holds(row.file_reads, row.version, version)
        impacts.append(
            Impact(row.name, not after or has_new_plugins(row.name), deployed != version and not (before and after))
        )
    return impacts


def _is_replayable(reads: StoredReads) -> bool:
    """Only a worker can ask a probe, and another answer may lead the code to other files."""
    return not reads["uncacheable"] and not reads.get("probes")
