"""The rows of PuppetDB's entities, made from what muster stores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Final

from sqlalchemy import select

from muster_orchestrator.catalogs.content import Content
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.resources import resource_id
from muster_orchestrator.puppetdb.catalogs import catalog_rows, count_resources, edge_rows, whole_catalog
from muster_orchestrator.puppetdb.history import cached_status, event_rows, report_hash, report_rows, whole_report
from muster_orchestrator.puppetdb.source import Known, Source, expanded, owner, time_text
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.tables import environments, exports, node_resources, resource_names


def _nodes(source: Source, known: Known) -> Iterator[Record]:
    for node in source.nodes(known):
        yield {
            "certname": node["name"],
            "deactivated": None,
            "expired": None,
            **dict.fromkeys(("catalog_environment", "facts_environment"), node["environment"]),
            "report_environment": node["report_environment"],
            "catalog_timestamp": time_text(node["checked_at"]),
            "facts_timestamp": time_text(node["facts_at"]),
            "report_timestamp": time_text(node["reported_at"]),
            "latest_report_status": node["status"] if node["status"] in ("unchanged", "changed", "failed") else None,
            "latest_report_hash": report_hash(node["report"]),
            "latest_report_noop": node["report_noop"],
            "latest_report_noop_pending": node["pending"] > 0 if node["report"] else None,
            "latest_report_corrective_change": node["drift"] + node["flapping"] > 0 if node["report"] else None,
            "cached_catalog_status": cached_status(node["report_catalog"]),
        }


def _environments(source: Source, known: Known) -> Iterator[Record]:
    names = {*source.connection.scalars(select(environments.c.name)), *(n["environment"] for n in source.nodes({}))}
    return ({"name": name} for name in sorted(names - {None}))


def _factsets(source: Source, known: Known) -> Iterator[Record]:
    for node, facts in source.facts(known):
        listed = expanded(f"factsets/{node['name']}/facts", [{"name": name, "value": facts[name]} for name in facts])
        times = dict.fromkeys(("timestamp", "producer_timestamp"), time_text(node["facts_at"]))
        yield {**owner(node), **times, "facts": listed}


def _inventory(source: Source, known: Known) -> Iterator[Record]:
    for node, facts in source.facts(known):
        yield {**owner(node), "timestamp": time_text(node["facts_at"]), "facts": facts, "trusted": facts["trusted"]}


def _facts(source: Source, known: Known) -> Iterator[Record]:
    for node, facts in source.facts(known):
        yield from (
            {**owner(node), "name": name, "value": facts[name]} for name in facts if known.get("name", name) == name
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
        content = read_content(connection, source.cipher, name) if name in holding else None
        yield from _listed(node, content, known, exported=False)
        published = select(exports.c.sealed).where(exports.c.node == name)
        for sealed in connection.scalars(
            published.where(exports.c.type == kind) if isinstance(kind, str) else published
        ).all():
            opened = source.cipher.open(sealed, f"exports of {name}")
            yield from _listed(node, Content({}, opened["resources"], opened["secrets"]), known, exported=True)


def _listed(node: Record, content: Content | None, known: Known, *, exported: bool) -> Iterator[Record]:
    if content is not None:
        secrets = content.hider()
        for resource in content.exports if exported else content.resources:
            if known.get("type", resource["type"]) == resource["type"]:
                shown = secrets.hide_resource(resource)
                fields = {key: shown.get(key) for key in ("type", "title", "tags", "file", "line", "parameters")}
                yield {**owner(node), **fields, "exported": exported}


@dataclass(frozen=True)
class Entity:
    rows: Callable[[Source, Known], Iterator[Record]]
    fields: str
    whole: Callable[[Source, Record], Record] | None = None
    """Adds the costly parts, which no query can name, to a row that is in the answer."""
    count: Callable[[Source, Known], int] | None = None
    """A quick count, for a query that fixes nothing but certname and environment."""


ENTITIES: Final = {
    "nodes": Entity(
        _nodes,
        "certname deactivated expired catalog_environment facts_environment report_environment catalog_timestamp "
        "facts_timestamp report_timestamp latest_report_status latest_report_hash latest_report_noop "
        "latest_report_noop_pending latest_report_corrective_change cached_catalog_status",
    ),
    "inventory": Entity(_inventory, "certname environment timestamp facts trusted"),
    "facts": Entity(_facts, "certname environment name value"),
    "fact_contents": Entity(_fact_contents, "certname environment name path value"),
    "resources": Entity(
        _resources, "certname environment type title tag tags file line parameters exported", count=count_resources
    ),
    "environments": Entity(_environments, "name"),
    "factsets": Entity(_factsets, "certname environment timestamp producer_timestamp"),
    "catalogs": Entity(catalog_rows, "certname environment version code_id hash producer_timestamp", whole_catalog),
    "edges": Entity(edge_rows, "certname relationship source_type source_title target_type target_title"),
    "reports": Entity(
        report_rows,
        "hash certname environment status noop noop_pending corrective_change start_time end_time producer_timestamp "
        "receive_time configuration_version code_id transaction_uuid puppet_version report_format "
        "cached_catalog_status latest_report?",
        whole_report,
    ),
    "events": Entity(
        event_rows,
        "certname environment report status resource_type resource_title property old_value new_value "
        "corrective_change containing_class file line timestamp run_start_time run_end_time report_receive_time "
        "configuration_version latest_report?",
    ),
}
