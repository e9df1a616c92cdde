"""A fleet as saved facts and catalogs show it, for compiling with no server."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from muster_model.catalog import CatalogDocument, ResourceDocument, empty_catalog
from muster_model.errors import Refused
from muster_model.puppetdb.entities import ENTITIES
from muster_model.puppetdb.source import Known, Row, Source, owner, resource_row, time_text, trusted_data


@dataclass
class SavedNode:
    """What was saved of one node, from Puppet, PuppetDB or an earlier compile."""

    name: str
    at: float = 0.0
    """When its facts were gathered, or 0 if that was not saved."""
    environment: str = "production"
    facts: Row | None = None
    extensions: dict[str, str] = field(default_factory=dict)
    exports: list[ResourceDocument] = field(default_factory=list)


class SavedSource(Source):
    """Saved nodes and their catalogs. It refuses a query for a kind of thing that was not saved at all."""

    def __init__(self, nodes: Mapping[str, SavedNode], catalogs: Mapping[str, CatalogDocument] | None) -> None:
        self._nodes = dict(sorted(nodes.items()))
        self._catalogs = catalogs

    def nodes(self, known: Known) -> Iterator[Row]:
        for node in self._nodes.values():
            if known.get("certname", node.name) == node.name:
                yield dict.fromkeys(ENTITIES["nodes"].fields.split()) | {
                    "certname": node.name,
                    "catalog_environment": node.environment,
                    "facts_environment": node.environment,
                    "facts_timestamp": time_text(node.at or None),
                }

    def facts(self, known: Known) -> Iterator[tuple[Row, Row]]:
        if self._nodes and all(node.facts is None for node in self._nodes.values()):
            raise Refused("The query asks for facts, and no saved facts were given")
        for row in self.nodes(known):
            node = self._nodes[row["certname"]]
            if node.facts is not None:
                yield row, {**node.facts, "trusted": trusted_data(node.name, node.extensions)}

    def environments(self) -> set[str]:
        return {node.environment for node in self._nodes.values()}

    def resources(self, known: Known) -> Iterator[Row]:
        only_exports = known.get("exported") is True and any(node.exports for node in self._nodes.values())
        for row in self.nodes(known):
            name = row["certname"]
            held = [] if only_exports else self.catalog(name)["resources"]
            for resources, exported in ((held, False), (self._nodes[name].exports, True)):
                for resource in resources:
                    if known.get("type", resource["type"]) == resource["type"]:
                        yield resource_row(row, resource, exported=exported)

    def catalogs(self, known: Known) -> Iterator[Row]:
        for row in self.nodes(known):
            if self.catalog(row["certname"])["resources"]:
                yield dict.fromkeys(ENTITIES["catalogs"].fields.split()) | owner(row)

    def catalog(self, node: str) -> CatalogDocument:
        if self._catalogs is None:
            raise Refused("The query asks what is in catalogs, and no saved catalogs were given")
        return self._catalogs.get(node) or empty_catalog()

    def reports(self, known: Known) -> Iterator[Row]:
        raise Refused("The query asks for reports, which only a fleet has")

    events = reports

    def whole_report(self, row: Row) -> Row:
        return row
