"""Saved facts and catalogs in a database in memory, so that a compile with no server asks the fleet's own engine."""

import os
from collections.abc import Mapping

from sqlalchemy import Connection, insert

from muster_model.bundles import Bundler
from muster_model.catalog import CatalogContent, CatalogDocument
from muster_model.puppetdb.queries import read_query
from muster_model.puppetdb.saved import SavedNode
from muster_model.reads import ReadSet
from muster_orchestrator.catalogs.publishing import replace_exports
from muster_orchestrator.catalogs.records import Compile, store_compile
from muster_orchestrator.inventory.facts import store_facts
from muster_orchestrator.puppetdb.answers import answer
from muster_orchestrator.puppetdb.relations import Row, View
from muster_orchestrator.store import tables
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import memory_connection


class SavedFleet:
    """Saved nodes and their catalogs. It refuses a query for a kind of thing that was not saved at all."""

    def __init__(self, nodes: Mapping[str, SavedNode], catalogs: Mapping[str, CatalogDocument] | None) -> None:
        self._connection: Connection = memory_connection()
        self._cipher = ColumnCipher(os.urandom(32))
        self._lacking = {"reports": "The query asks for reports, which only a fleet has"}
        if nodes and all(node.facts is None for node in nodes.values()):
            self._lacking["facts"] = "The query asks for facts, and no saved facts were given"
        if nodes and catalogs is None:
            self._lacking["catalogs"] = "The query asks what is in catalogs, and no saved catalogs were given"
            if not any(node.exports for node in nodes.values()):
                self._lacking["exports"] = self._lacking["catalogs"]
        bundler = Bundler()
        for node in nodes.values():
            self._add(node, (catalogs or {}).get(node.name), bundler)

    def answer(self, text: str) -> list[Row]:
        return answer(View(self._connection, self._cipher, lacking=self._lacking), read_query(text))

    def _add(self, node: SavedNode, catalog: CatalogDocument | None, bundler: Bundler) -> None:
        connection, cipher = self._connection, self._cipher
        row = {"name": node.name, "extensions": node.extensions, "environment": node.environment}
        connection.execute(insert(tables.nodes), row | {"enrolled_at": 0, "seen_at": 0})
        if node.facts is not None:
            store_facts(connection, cipher, node.name, node.facts, node.at)
        if catalog is not None:
            bundled = bundler.bundle(node.name, CatalogContent(catalog, node.exports))
            record = Compile(node.name, 0, node.environment, version="", content=bundled, reads=ReadSet())
            store_compile(connection, cipher, record)
        elif node.exports:
            replace_exports(connection, cipher, node.name, node.exports)
