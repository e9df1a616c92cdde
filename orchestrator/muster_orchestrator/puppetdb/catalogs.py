"""Catalogs and their edges, in PuppetDB's terms and with secrets hidden."""

from collections.abc import Iterator
from typing import Final

from sqlalchemy import func, select

from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.puppetdb.source import Known, Source, expanded, owner, time_text
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.tables import exports, node_resources

_RELATIONSHIPS: Final = {
    "before": "before",
    "notify": "notifies",
    "require": "required-by",
    "subscribe": "subscription-of",
}
_OTHER_NAMES: Final = ("alias", "name", "path")


def catalog_rows(source: Source, known: Known) -> Iterator[Record]:
    for node in source.nodes(known):
        if version := node["catalog_version"]:
            made = {"version": version[:12], "code_id": version, "hash": node["digest"], "transaction_uuid": None}
            yield {**owner(node), **made, "producer_timestamp": time_text(node["checked_at"])}


def whole_catalog(source: Source, row: Record) -> Record:
    name, catalog = row["certname"], _shown(source, row["certname"])
    fields = ("type", "title", "tags", "file", "line", "exported", "parameters")
    resources = [{key: resource.get(key) for key in fields} for resource in catalog["resources"]]
    return row | {
        "resources": expanded(f"catalogs/{name}/resources", resources),
        "edges": expanded(f"catalogs/{name}/edges", list(_edges(catalog))),
    }


def edge_rows(source: Source, known: Known) -> Iterator[Record]:
    for node in source.nodes(known):
        yield from ({"certname": node["name"], **edge} for edge in _edges(_shown(source, node["name"])))


def _shown(source: Source, node: str) -> Record:
    content = read_content(source.connection, source.cipher, node)
    return content.hider().hide_catalog(content.catalog) if content else {"resources": [], "edges": []}


def _edges(catalog: Record) -> Iterator[Record]:
    resources = catalog["resources"]
    named = {
        f"{each['type']}[{name}]": each for each in resources for key in _OTHER_NAMES for name in _texts(each, key)
    }
    named |= {f"{each['type']}[{each['title']}]": each for each in resources}
    links = [(named.get(edge["source"]), "contains", named.get(edge["target"])) for edge in catalog["edges"]]
    for resource in resources:
        for parameter, relationship in _RELATIONSHIPS.items():
            for reference in _texts(resource, parameter):
                other = named.get(reference) or named.get(reference.replace("/]", "]"))
                forward = parameter in ("before", "notify")
                links.append((resource, relationship, other) if forward else (other, relationship, resource))
    for start, relationship, end in links:
        if start and end:
            ends = {
                f"{side}_{key}": each[key]
                for side, each in (("source", start), ("target", end))
                for key in ("type", "title")
            }
            yield {**ends, "relationship": relationship}


def _texts(resource: Record, parameter: str) -> list[str]:
    value = resource["parameters"].get(parameter)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


def count_resources(source: Source, known: Known) -> int:
    """Without opening a catalog, for a query that names a node or an environment at most."""
    names = {node["name"] for node in source.nodes(known) if known.items() <= owner(node).items()}
    held = source.connection.execute(select(node_resources.c.node, func.count()).group_by(node_resources.c.node))
    total = sum(count for node, count in held if node in names)
    for row in source.connection.execute(select(exports)):
        if row.node in names:
            total += len(source.cipher.open(row.sealed, f"exports of {row.node}")["resources"])
    return int(total)
