"""Keeps what workers tell of each request: the node's facts, its catalog, and what the catalog read."""

import time
from dataclasses import dataclass, replace
from typing import Any, Final

import msgspec
from sqlalchemy import Connection, bindparam, select, update

from muster_model.bundles import BundledCatalog, Bundler
from muster_model.catalog import CatalogContent
from muster_model.groups import NO_GROUPS, NODE_GROUPS
from muster_model.groups.classification import Origins
from muster_model.item_pool import ItemPool
from muster_model.reads import ReadSet
from muster_model.secret_places import lasting_places
from muster_orchestrator.catalogs.bundles import MissingBundle, assemble, read_bundles, seal_outline
from muster_orchestrator.catalogs.publishing import is_proven, place_catalog, read_outline, release_catalog
from muster_orchestrator.catalogs.recovery import Recovery, queue_recovery
from muster_orchestrator.confinement import confined_patterns
from muster_orchestrator.inventory.exports import exported_secrets, note_collector, outdate_exports, query_key
from muster_orchestrator.inventory.facts import store_facts
from muster_orchestrator.inventory.nodes import change_nodes, claim_node
from muster_orchestrator.inventory.residents import sight_of_exports
from muster_orchestrator.inventory.topics import NODES, note_topics
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import (
    fetch_row,
    insert_missing,
    select_rows,
    storable,
    upsert,
)
from muster_orchestrator.store.rows import CatalogRow, NodeRow
from muster_orchestrator.store.sight import narrowed
from muster_orchestrator.store.tables import catalogs, file_reads

_READ_STATE: Final = select_rows(catalogs, CatalogRow).where(catalogs.c.node == bindparam("owner"))
_CLAIM_STATE: Final = _READ_STATE.with_for_update()
_HOLD_FILE_READS: Final = (
    select(file_reads.c.digest).where(file_reads.c.digest == bindparam("digest")).with_for_update(read=True)
)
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
    content: BundledCatalog | CatalogContent | None = None
    """None when the node already held the catalog, or the compile failed."""
    reads: ReadSet | None = None
    why: str = ""
    error: str | None = None
    preview: bool = False
    state_number: int = 0
    classification: str | None = None
    """The digest of the classifier's answer. A worker of the first release gives none."""
    groups: str = ""
    """The version of the node groups, if there were any."""
    origins: Origins | None = None


def store_compile(connection: Connection, cipher: ColumnCipher, record: Compile) -> None:
    """Records may come twice and out of order."""
    node = claim_node(connection, record.node)
    if node is None:
        return
    seen: dict[str, object] = {"seen_at": time.time()}
    proven = is_proven(connection, record.environment, record.version)
    proven = proven and (not record.groups or is_proven(connection, NODE_GROUPS, record.groups))
    if record.facts is not None:
        is_branch = record.preview and record.environment != (node["environment"] or record.environment)
        store_facts(connection, cipher, record.node, record.facts, record.at, hold=is_branch or not proven)
    if record.preview:
        # A noop run that was given the stored catalog again shows that it still holds with these facts.
        same = (catalogs.c.node == record.node) & (catalogs.c.digest == record.digest) & catalogs.c.current
        same &= (catalogs.c.version == record.version) & (catalogs.c.checked_at < record.at)
        if record.content is None:
            connection.execute(update(catalogs).where(same).values(checked_at=record.at))
    elif _store_catalog(connection, cipher, record, node, proven=proven):
        # A request that fails while its node is being classified has no environment.
        seen |= {"environment": record.environment or node["environment"], "expired": False}
        if node["expired"] or node["environment"] != seen["environment"]:
            note_topics(connection, NODES)
    change_nodes(connection, {record.node: seen})


def _store_catalog(
    connection: Connection, cipher: ColumnCipher, record: Compile, node: NodeRow, *, proven: bool
) -> bool:
    mine = {"owner": record.node}
    held = fetch_row(connection, CatalogRow, _CLAIM_STATE, owner=record.node)
    # The catalog of an earlier record is still wanted when a later one only said that the node holds it.
    if held and held["checked_at"] > record.at and (held["current"] or held["compiled_at"] > record.at):
        return False
    if record.content is not None and record.reads is not None and record.error is None:
        try:
            catalog = _bundled(connection, cipher, record, record.content, record.reads)
            _replace(connection, cipher, record, catalog, record.reads, held, node, proven=proven)
        except MissingBundle:
            _note_lacking(connection, record)
            return True
    elif held is None:
        return True
    elif record.error is not None or not _confirms(record, held, node):
        _note_lacking(connection, record)
        return True
    else:
        checked = {"environment": record.environment, "version": record.version, "checked_at": record.at}
        connection.execute(_CHANGE_STATE, {**mine, **checked, "current": True, **_classification(record)})
        if held["exports_held"] and proven:
            release_catalog(connection, cipher, record.node)
    if held and held["environment"] != record.environment and confined_patterns(connection):
        outdate_exports(connection, record.node)
    before = ReadSet.from_json(
        {"exports": held["reads"]["exports"], "queries": held["reads"]["queries"]} if held else {}
    )
    reads = record.reads or before
    if reads.exports or reads.queries or before.exports or before.queries:
        kinds = {*reads.exports, *(query_key(cipher, text) for text in reads.queries)}
        note_collector(connection, record.node, kinds, record.state_number, anew=record.reads is not None)
    return True


def _classification(record: Compile) -> dict[str, object]:
    origins = msgspec.to_builtins(record.origins)
    return {"classification": record.classification, "groups": record.groups, "origins": origins}


def _note_lacking(connection: Connection, record: Compile) -> None:
    """The stored catalog is not the node's. If the node has one, a worker is to compile it again."""
    connection.execute(_CHANGE_STATE, {"owner": record.node, "current": False, "checked_at": record.at})
    if record.error is None:
        wanted = Recovery(
            record.environment,
            record.version,
            [record.node],
            record.digest,
            record.at,
            record.state_number,
            record.groups,
        )
        queue_recovery(connection, wanted)


def _bundled(
    connection: Connection,
    cipher: ColumnCipher,
    record: Compile,
    given: BundledCatalog | CatalogContent,
    reads: ReadSet,
) -> BundledCatalog:
    """What another node's compile decrypted is as secret in the catalog that collects it."""
    if isinstance(given, BundledCatalog):
        if _collected_secrets(connection, cipher, reads, record.environment).issubset(given.outline.secrets):
            return given
        given = given.outline.content(read_bundles(connection, cipher, given.outline.digests, given.bodies))
    return Bundler().bundle(record.node, with_collected_secrets(connection, cipher, given, reads, record.environment))


def _confirms(record: Compile, held: CatalogRow, node: NodeRow) -> bool:
    """Whether the receipt that a worker has renewed is that of the stored catalog.

    The digest leaves out exports, so a node that never applied the stored version may hold an older catalog's receipt.
    """
    has_had_it = held["version"] in (record.version, node["version"] or held["version"])
    return has_had_it and held["digest"] == record.digest


def _replace(
    connection: Connection,
    cipher: ColumnCipher,
    record: Compile,
    catalog: BundledCatalog,
    reads: ReadSet,
    held: CatalogRow | None,
    node: NodeRow,
    *,
    proven: bool,
) -> None:
    outline, secrets = catalog.outline, catalog.hidden
    if held and node["pull_only"]:
        # muster's own agent remembers where it has put secrets. For Puppet's, the stored catalog must.
        outline = msgspec.structs.replace(outline, former_secrets=_lasting_secrets(connection, cipher, record.node))
    # Only the catalog and the file reads are encrypted, so the rest must hold no secret.
    reads = reads._replace(
        facts=frozenset(tuple(map(secrets.blank, path)) for path in reads.facts) if outline.secrets else reads.facts,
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
        **_classification(record),
        **place_catalog(connection, cipher, record.node, replace(catalog, outline=outline), hold=not proven),
        **_stored_reads(connection, cipher, reads, held),
    }
    upsert(connection, catalogs, [row])
    if held is None:
        note_topics(connection, NODES)


def _lasting_secrets(connection: Connection, cipher: ColumnCipher, node: str) -> dict[str, list[str]]:
    earlier = read_outline(connection, cipher, node)
    if earlier is None or not (earlier.may_be_private or earlier.former_secrets):
        return {}
    return lasting_places(assemble(connection, cipher, earlier))


def rewrite_former_secrets(
    connection: Connection, cipher: ColumnCipher, node: str, places: dict[str, list[str]]
) -> None:
    if outline := read_outline(connection, cipher, node):
        sealed = seal_outline(cipher, node, msgspec.structs.replace(outline, former_secrets=places))
        connection.execute(_CHANGE_STATE, {"owner": node, "sealed": sealed})


def with_collected_secrets(
    connection: Connection, cipher: ColumnCipher, content: CatalogContent, reads: ReadSet, environment: str
) -> CatalogContent:
    collected = _collected_secrets(connection, cipher, reads, environment)
    return replace(content, secrets=sorted(collected.union(content.secrets)))


def _collected_secrets(connection: Connection, cipher: ColumnCipher, reads: ReadSet, environment: str) -> set[str]:
    """Only of the exports that it can have collected. Hiding any other secret would confirm a guess at it."""
    with narrowed(connection, sight_of_exports(connection, environment) if reads.exports else None):
        return {secret for kind in reads.exports for secret in exported_secrets(connection, cipher, kind)}


def _stored_reads(
    connection: Connection, cipher: ColumnCipher, reads: ReadSet, held: CatalogRow | None
) -> dict[str, object]:
    files = sorted(reads.files)
    digest = cipher.digest(files)
    is_kept = held is not None and held["file_reads"] == digest
    if not is_kept and connection.scalar(_HOLD_FILE_READS, {"digest": digest}) is None:
        insert_missing(connection, file_reads, [{"digest": digest, "sealed": cipher.seal(files, "read set")}])
    others = {"facts": sorted(reads.facts), "exports": sorted(reads.exports), "queries": sorted(reads.queries)}
    return {"file_reads": digest, "reads": {**others, "uncacheable": reads.uncacheable, "probes": reads.probes}}


def read_state(connection: Connection, node: str) -> CatalogRow | None:
    return fetch_row(connection, CatalogRow, _READ_STATE, owner=node)


def groups_of_catalog(connection: Connection, node: str) -> str:
    """The version of the node groups under which its stored catalog was last found valid."""
    return connection.scalar(select(catalogs.c.groups).where(catalogs.c.node == node)) or NO_GROUPS


def read_origins(connection: Connection, node: str) -> Origins:
    """Those of the classification of the node's stored catalog."""
    return msgspec.convert(connection.scalar(select(catalogs.c.origins).where(catalogs.c.node == node)) or {}, Origins)


def read_content(
    connection: Connection, cipher: ColumnCipher, node: str, pool: ItemPool | None = None
) -> CatalogContent | None:
    outline = read_outline(connection, cipher, node)
    return None if outline is None else assemble(connection, cipher, outline, pool)


def read_files(connection: Connection, cipher: ColumnCipher, digest: str) -> list[list[str]]:
    sealed = connection.execute(select(file_reads.c.sealed).where(file_reads.c.digest == digest)).scalar_one()
    files: list[list[str]] = cipher.open(sealed, "read set")
    return files
