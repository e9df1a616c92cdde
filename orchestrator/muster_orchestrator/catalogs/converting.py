"""Converts what was stored before bundles and groups of facts: one sealed catalog for each node, and its facts."""

from dataclasses import replace
from typing import Final

import msgspec
import structlog
from sqlalchemy import Connection, delete, select, update

from muster_model.bundles import Bundler
from muster_model.catalog import CatalogContent
from muster_orchestrator.catalogs.bundles import Member, Membership, change_membership, seal_outline, store_bundles
from muster_orchestrator.catalogs.publishing import open_content
from muster_orchestrator.inventory.exports import exports_of
from muster_orchestrator.inventory.facts import group_stored_facts
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database, count_rows, lock
from muster_orchestrator.store.tables import catalogs, unconverted

NODES_A_STEP: Final = 50
log = structlog.get_logger()


def convert_stored_nodes(database: Database, cipher: ColumnCipher) -> None:
    """Each step is a transaction, so a start that is cut short goes on where it stopped."""
    bundler = Bundler()
    while True:
        with database.write() as connection:
            lock(connection, "migration")
            names = connection.scalars(select(unconverted.c.node).limit(NODES_A_STEP)).all()
            if not names:
                return
            log.info("converting_nodes", left=count_rows(connection, unconverted))
            for name in names:
                group_stored_facts(connection, cipher, name)
                _convert_catalog(connection, cipher, bundler, name)
            connection.execute(delete(unconverted).where(unconverted.c.node.in_(names)))


def _convert_catalog(connection: Connection, cipher: ColumnCipher, bundler: Bundler, node: str) -> None:
    def convert(content: CatalogContent) -> tuple[bytes, frozenset[Member]]:
        bundled = bundler.bundle(node, content)
        outline = msgspec.structs.replace(bundled.outline, former_secrets=content.former_secrets)
        return seal_outline(cipher, node, outline), store_bundles(connection, cipher, bundled)

    mine = catalogs.c.node == node
    row = connection.execute(select(*catalogs.c["sealed", "published", "exports_held"]).where(mine)).first()
    if row is None:
        _, members = convert(exports_of(connection, cipher, node))
        imported = frozenset(each for each in members if each.exports)
        change_membership(connection, node, Membership(), Membership(published=imported))
        return
    content = open_content(cipher, node, row.sealed)
    sealed, stored = convert(content)
    columns, published = {"sealed": sealed}, stored
    if row.exports_held:
        shown = open_content(cipher, node, row.published) if row.published else content
        exported = exports_of(connection, cipher, node)
        secrets = sorted({*shown.secrets, *exported.secrets})
        sealed_shown, published = convert(replace(shown, exports=exported.exports, secrets=secrets))
        columns |= {"published": sealed_shown} if row.published else {}
    connection.execute(update(catalogs).where(mine).values(columns))
    change_membership(connection, node, Membership(), Membership(stored, published))
