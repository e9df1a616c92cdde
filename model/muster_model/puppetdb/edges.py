"""A catalog's containment and relationships, as PuppetDB lists them."""

from collections.abc import Iterator
from typing import Final

from muster_model.catalog import CatalogDocument
from muster_model.graph import Graph
from muster_model.puppetdb.source import Row

_RELATIONSHIPS: Final = {
    "before": "before",
    "notify": "notifies",
    "require": "required-by",
    "subscribe": "subscription-of",
}


def edges_of(catalog: CatalogDocument) -> Iterator[Row]:
    graph = Graph(catalog)
    links = [(*edge, "contains") for edge in graph.containment]
    links += [(earlier, later, _RELATIONSHIPS[kind]) for earlier, later, kind in graph.declared]
    for start, end, relationship in links:
        if start in graph.resources and end in graph.resources:
            source, target = graph.resources[start], graph.resources[end]
            yield {
                "source_type": source["type"],
                "source_title": source["title"],
                "target_type": target["type"],
                "target_title": target["title"],
                "relationship": relationship,
            }
