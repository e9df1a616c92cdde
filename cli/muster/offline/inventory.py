"""Answers a compile's collectors and `puppetdb_query` from saved files, with the fleet's own query engine."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import orjson

from muster.offline.facts_file import facts_files, read_facts
from muster.offline.saved import catalog_files, read_catalog, read_puppetdb
from muster.options.fleet import OfflineFleet
from muster_language import PuppetError
from muster_model.catalog import CatalogDocument, CollectedResource
from muster_model.errors import Refused
from muster_model.puppetdb.saved import SavedNode

if TYPE_CHECKING:
    from muster_orchestrator.puppetdb.saved import SavedFleet


class SavedInventory:
    """The rest of the fleet, as saved files show it. It reads them when a compile first asks."""

    def __init__(self, fleet: OfflineFleet, *, skip_unreadable: bool = False) -> None:
        """`skip_unreadable` is for a caller that reports a node's unreadable files itself."""
        self._fleet = fleet
        self._skip_unreadable = skip_unreadable
        self._answers: dict[str, bytes] = {}

    def exported(self, type_name: str) -> list[CollectedResource]:
        nodes, _ = self._saved
        return [
            cast(CollectedResource, {**export, "certname": node.name})
            for node in nodes.values()
            for export in node.exports
            if export["type"] == type_name
        ]

    def query(self, query: str) -> list[Any]:
        if query not in self._answers:
            try:
                self._answers[query] = orjson.dumps(self._queried.answer(query))
            except Refused as error:
                raise PuppetError(str(error)) from None
            except orjson.JSONEncodeError as error:
                raise PuppetError(f"The saved facts hold a value that no fleet could store: {error}") from None
        return list(orjson.loads(self._answers[query]))

    @cached_property
    def _queried(self) -> "SavedFleet":
        """As in a fleet, a query sees no Sensitive value, though a collector does."""
        # Only a compile that asks a query pays for loading SQL's libraries.
        from muster_orchestrator.puppetdb.saved import SavedFleet

        nodes, catalogs = self._saved
        return SavedFleet(nodes, catalogs if self._fleet.catalogs else None)

    @cached_property
    def _saved(self) -> tuple[Mapping[str, SavedNode], Mapping[str, CatalogDocument]]:
        """The nodes with their facts and exports, and their catalogs."""
        fleet = self._fleet
        in_folder = fleet.facts is not None and fleet.facts.is_dir()
        answers = [fleet.facts] if fleet.facts and not in_folder else []
        nodes = read_puppetdb(answers, fleet.exports, fleet.environment)
        fact_files = facts_files(str(fleet.facts)) if in_folder else {}
        saved_catalogs = catalog_files(fleet.catalogs) if fleet.catalogs else {}
        catalogs = {}
        for name in sorted(fact_files.keys() | saved_catalogs.keys()):
            node = nodes.setdefault(name, SavedNode(name, environment=fleet.environment))
            try:
                if name in fact_files:
                    facts = read_facts(fact_files[name])
                    node.facts = facts.values
                    node.extensions = facts.extensions()
                if name in saved_catalogs:
                    catalogs[name] = _take_catalog(node, saved_catalogs[name])
            except PuppetError:
                if not self._skip_unreadable:
                    raise
        return nodes, catalogs


def _take_catalog(node: SavedNode, path: Path) -> CatalogDocument:
    """Gives the node the catalog's environment and exports, and returns the rest."""
    saved = read_catalog(path, from_puppetdb=True)
    catalog = saved.catalog
    node.environment = catalog.get("environment") or node.environment
    exports = [*(each for each in catalog["resources"] if each.get("exported")), *saved.exports, *node.exports]
    node.exports = list({(each["type"], each["title"]): each for each in exports}.values())
    return {"resources": [each for each in catalog["resources"] if not each.get("exported")], "edges": catalog["edges"]}
