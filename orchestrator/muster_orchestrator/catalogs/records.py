"""Keeps what workers tell of each request: the node's facts, its catalog, and what the catalog read."""

import time
from dataclasses import dataclass, replace
from typing import Any, Final

from sqlalchemy import Connection, bindparam, select, update

from muster_model.catalog import CatalogContent
from muster_model.reads import ReadSet
from muster_model.redaction import Secrets
from muster_model.secret_places import lasting_places
from muster_model.states import DeployState
from muster_orchestrator.inventory.exports import exported_secrets, note_collector, publish_exports
from muster_orchestrator.inventory.facts import store_facts
from muster_orchestrator.inventory.nodes import change_nodes, claim_node
from muster_orchestrator.inventory.resources import index_resources
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import (
    fetch_row,
    insert_missing,
    select_rows,
    storable,
    upsert,
)
from muster_orchestrator.store.deploys import deployed_version, last_deploy_state
from muster_orchestrator.store.rows import CatalogRow
from muster_orchestrator.store.tables import catalogs, file_reads, nodes

_UNPROVEN: Final = (DeployState.CANARY, DeployState.HALTED, DeployState.ROLLED_BACK, DeployState.ABANDONED)
_READ_STATE: Final = select_rows(catalogs, CatalogRow).where(catalogs.c.node == bindparam("owner"))
_CHANGE_STATE: Final = update(catalogs).where(catalogs.c.node == bindparam("owner"))


@dataclass(frozen=True)
class Compile:
    """A worker's record of one request for a catalog."""

    node: str
    at: float
    environment: str
    version: str
    digest: str = ""
    facts: dict[str, Any] | None = None
    content: CatalogContent | None = None
    """None when the node already held the catalog, or the compile failed."""
    reads: ReadSet | None = None
    why: str = ""
    error: str | None = None
    preview: bool = False
    state_number: int = 0


def store_compile(connection: Connection, cipher: ColumnCipher, record: Compile) -> None:
    """Records may come twice and out of order."""
    if claim_node(connection, record.node) is None:
        return
    seen: dict[str, object] = {"seen_at": time.time()}
    if record.facts is not None:
        store_facts(connection, cipher, record.node, record.facts, record.at)
    if record.preview:
        # A noop run that was given the stored catalog again shows that it still holds with these facts.
        same = (catalogs.c.node == record.node) & (catalogs.c.digest == record.digest) & catalogs.c.current
        same &= (catalogs.c.version == record.version) & (catalogs.c.checked_at < record.at)
        if record.content is None:
            connection.execute(update(catalogs).where(same).values(checked_at=record.at))
    elif _store_catalog(connection, cipher, record):
        seen |= {"environment": record.environment, "expired": False}
    change_nodes(connection, {record.node: seen})


def _store_catalog(connection: Connection, cipher: ColumnCipher, record: Compile) -> bool:
    mine = {"owner": record.node}
    held = read_state(connection, record.node)
    # The catalog of an earlier record is still wanted when a later one only said that the node holds it.
    if held and held["checked_at"] > record.at and (held["current"] or held["compiled_at"] > record.at):
        return False
    if record.content is not None and record.reads is not None and record.error is None:
        _replace(connection, cipher, record, record.content, record.reads, held)
    elif held is None:
        return True
    elif record.error is not None or held["digest"] != record.digest:
        connection.execute(_CHANGE_STATE, {**mine, "current": False, "checked_at": record.at})
        return True
    else:
        checked = {"environment": record.environment, "version": record.version, "checked_at": record.at}
        connection.execute(_CHANGE_STATE, {**mine, **checked, "current": True})
    collected_before = held["reads"]["exports"] if held else []
    collected = sorted(record.reads.exports) if record.reads else collected_before
    if collected or collected_before:
        note_collector(connection, record.node, collected, record.state_number)
    waiting = record.content is not None or (held is not None and held["exports_held"])
    if waiting and _is_proven(connection, record.environment, record.version):
        release_exports(connection, cipher, record.node, record.content)
    return True


def _replace(
    connection: Connection,
    cipher: ColumnCipher,
    record: Compile,
    content: CatalogContent,
    reads: ReadSet,
    held: CatalogRow | None,
) -> None:
    content = with_collected_secrets(connection, cipher, content, reads)
    secrets = Secrets.of(content)
    if held and _runs_puppet(connection, record.node):
        earlier = read_content(connection, cipher, record.node) or CatalogContent()
        content = replace(content, former_secrets=lasting_places(earlier))
    # Only the catalog and the file reads are encrypted, so the rest must hold no secret.
    reads = reads._replace(
        facts=frozenset(tuple(map(secrets.blank, path)) for path in reads.facts) if content.secrets else reads.facts,
        queries=frozenset(map(secrets.blank, reads.queries)),
        uncacheable=tuple(map(secrets.blank, reads.uncacheable)),
        probes=tuple(map(secrets.blank, reads.probes)),
    )
    row = {
        "node": record.node,
        "environment": record.environment,
        "version": record.version,
        "digest": record.digest,
        "compiled_at": record.at,
        "checked_at": record.at,
        "current": True,
        "why": storable(secrets.blank(record.why) or (held["why"] if held else "")),
        "exports_held": True,
        "sealed": cipher.seal(content, f"catalog of {record.node}"),
        **_stored_reads(connection, cipher, reads),
    }
    upsert(connection, catalogs, [row])
    index_resources(
        connection, record.node, [(each["type"], secrets.blank(each["title"])) for each in content.resources]
    )


def _runs_puppet(connection: Connection, node: str) -> bool:
    """muster's own agent remembers where it has put secrets. For Puppet's, the stored catalog must."""
    return bool(connection.scalar(select(nodes.c.pull_only).where(nodes.c.name == node)))


def rewrite_content(connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent) -> None:
    connection.execute(_CHANGE_STATE, {"owner": node, "sealed": cipher.seal(content, f"catalog of {node}")})


def with_collected_secrets(
    connection: Connection, cipher: ColumnCipher, content: CatalogContent, reads: ReadSet
) -> CatalogContent:
    """What another node's compile decrypted is as secret in the catalog that collects it."""
    collected = {secret for kind in reads.exports for secret in exported_secrets(connection, cipher, kind)}
    return replace(content, secrets=sorted(collected.union(content.secrets)))


def _stored_reads(connection: Connection, cipher: ColumnCipher, reads: ReadSet) -> dict[str, object]:
    files = sorted(reads.files)
    digest = cipher.digest(files)
    stored = select(file_reads.c.digest).where(file_reads.c.digest == digest).with_for_update(read=True)
    if connection.scalar(stored) is None:
        insert_missing(connection, file_reads, [{"digest": digest, "sealed": cipher.seal(files, "read set")}])
    others = {"facts": sorted(reads.facts), "exports": sorted(reads.exports), "queries": sorted(reads.queries)}
    return {"file_reads": digest, "reads": {**others, "uncacheable": reads.uncacheable, "probes": reads.probes}}


def _is_proven(connection: Connection, environment: str, version: str) -> bool:
    """False for code that has not got past its canaries, whose exports must not reach the rest of the fleet."""
    if deployed_version(connection, environment) == version:
        return True
    return last_deploy_state(connection, environment, version) not in _UNPROVEN


def release_held_exports(connection: Connection, cipher: ColumnCipher, environment: str, version: str) -> None:
    """For every catalog of this code."""
    of_code = (catalogs.c.environment == environment) & (catalogs.c.version == version)
    held = select(catalogs.c.node).where(catalogs.c.exports_held, of_code)
    for node in connection.scalars(held.order_by(catalogs.c.node)).all():
        release_exports(connection, cipher, node)


def release_exports(
    connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent | None = None
) -> None:
    """Lets other nodes collect what the node's stored catalog exports."""
    content = content or read_content(connection, cipher, node)
    if content is not None:
        publish_exports(connection, cipher, node, content.exports, content.secrets)
        connection.execute(update(catalogs).where(catalogs.c.node == node).values(exports_held=False))


def read_state(connection: Connection, node: str) -> CatalogRow | None:
    return fetch_row(connection, CatalogRow, _READ_STATE, owner=node)


def read_content(connection: Connection, cipher: ColumnCipher, node: str) -> CatalogContent | None:
    sealed = connection.scalar(select(catalogs.c.sealed).where(catalogs.c.node == node))
    return None if sealed is None else CatalogContent(**cipher.open(sealed, f"catalog of {node}"))


def read_files(connection: Connection, cipher: ColumnCipher, digest: str) -> list[list[str]]:
    sealed = connection.execute(select(file_reads.c.sealed).where(file_reads.c.digest == digest)).scalar_one()
    files: list[list[str]] = cipher.open(sealed, "read set")
    return files
