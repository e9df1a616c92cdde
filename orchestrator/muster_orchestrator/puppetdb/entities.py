"""The rows of PuppetDB's entities, made from what muster stores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import Connection, select

from muster_orchestrator.catalogs.content import Content
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.catalogs.resources import resource_id
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.database import Record, fetch_all
from muster_orchestrator.store.tables import catalogs, exports, factsets, node_resources, nodes, resource_names
from muster_orchestrator.store.vault import Vault

Known = Mapping[str, Any]
"""The values that the query requires of some fields. An entity may use them to make fewer rows."""


@dataclass(frozen=True)
class Source:
    connection: Connection
    vault: Vault

    def nodes(self, known: Known) -> list[Record]:
        statement = (
            select(nodes, factsets.c.at.label("facts_at"), catalogs.c.compiled_at)
            .outerjoin(factsets, factsets.c.node == nodes.c.name)
            .outerjoin(catalogs, catalogs.c.node == nodes.c.name)
            .where(active, ~nodes.c.expired, factsets.c.at.is_not(None))
        )
        if isinstance(name := known.get("certname"), str):
            statement = statement.where(nodes.c.name == name)
        return fetch_all(self.connection, statement.order_by(nodes.c.name))

    def facts(self, known: Known) -> Iterator[tuple[Record, Record]]:
        """Each node with its facts, among which PuppetDB has the trusted data."""
        for node in self.nodes(known):
            stored = read_facts(self.connection, self.vault, node["name"])
            hostname, _, domain = node["name"].partition(".")
            trusted = {"certname": node["name"], "hostname": hostname, "domain": domain or None}
            trusted |= {"authenticated": "remote", "extensions": node["extensions"], "external": {}}
            yield node, {**(stored["facts"] if stored else {}), "trusted": trusted}


def _time(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _owner(node: Record) -> Record:
    return {"certname": node["name"], "environment": node["environment"]}


def _nodes(source: Source, known: Known) -> Iterator[Record]:
    for node in source.nodes(known):
        yield {
            "certname": node["name"],
            "deactivated": None,
            "expired": None,
            **dict.fromkeys(("catalog_environment", "facts_environment", "report_environment"), node["environment"]),
            "catalog_timestamp": _time(node["compiled_at"]),
            "facts_timestamp": _time(node["facts_at"]),
            "report_timestamp": _time(node["reported_at"]),
            "latest_report_status": node["status"] if node["status"] in ("unchanged", "changed", "failed") else None,
        }


def _inventory(source: Source, known: Known) -> Iterator[Record]:
    for node, facts in source.facts(known):
        yield {**_owner(node), "timestamp": _time(node["facts_at"]), "facts": facts, "trusted": facts["trusted"]}


def _facts(source: Source, known: Known) -> Iterator[Record]:
    for node, facts in source.facts(known):
        yield from (
            {**_owner(node), "name": name, "value": facts[name]} for name in facts if known.get("name", name) == name
        )


def _leaves(value: Any, path: list[Any]) -> Iterator[tuple[list[Any], Any]]:
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(entry, [*path, key])
    else:
        yield path, value


def _fact_contents(source: Source, known: Known) -> Iterator[Record]:
    for fact in _facts(source, known):
        yield from ({**fact, "path": path, "value": value} for path, value in _leaves(fact["value"], [fact["name"]]))


def _resources(source: Source, known: Known) -> Iterator[Record]:
    """Secrets are hidden: any node's code may ask, and the answer ends up in its catalog."""
    connection, kind, title = source.connection, known.get("type"), known.get("title")
    holders = select(node_resources.c.node).distinct()
    if isinstance(kind, str) and isinstance(title, str):
        holders = holders.where(node_resources.c.resource == resource_id(kind, title))
    elif isinstance(kind, str):
        holders = holders.where(
            node_resources.c.resource.in_(select(resource_names.c.id).where(resource_names.c.type == kind))
        )
    holding = set() if known.get("exported") is True else set(connection.scalars(holders))
    for node in source.nodes(known):
        name = node["name"]
        content = read_content(connection, source.vault, name) if name in holding else None
        yield from _listed(node, content, known, exported=False)
        published = select(exports.c.sealed).where(exports.c.node == name)
        for sealed in connection.scalars(
            published.where(exports.c.type == kind) if isinstance(kind, str) else published
        ).all():
            opened = source.vault.open(sealed, f"exports of {name}")
            yield from _listed(node, Content({}, opened["resources"], opened["secrets"]), known, exported=True)


def _listed(node: Record, content: Content | None, known: Known, *, exported: bool) -> Iterator[Record]:
    if content is not None:
        secrets = content.hider()
        for resource in content.exports if exported else content.resources:
            if known.get("type", resource["type"]) == resource["type"]:
                shown = secrets.hide_resource(resource)
                fields = {key: shown.get(key) for key in ("type", "title", "tags", "file", "line", "parameters")}
                yield {**_owner(node), **fields, "exported": exported}


@dataclass(frozen=True)
class Entity:
    rows: Callable[[Source, Known], Iterator[Record]]
    fields: str


ENTITIES: Final = {
    "nodes": Entity(
        _nodes,
        "certname deactivated expired catalog_environment facts_environment report_environment catalog_timestamp "
        "facts_timestamp report_timestamp latest_report_status",
    ),
    "inventory": Entity(_inventory, "certname environment timestamp facts trusted"),
    "facts": Entity(_facts, "certname environment name value"),
    "fact_contents": Entity(_fact_contents, "certname environment name path value"),
    "resources": Entity(_resources, "certname environment type title tag tags file line parameters exported"),
}
