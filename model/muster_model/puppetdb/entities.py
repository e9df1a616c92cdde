"""PuppetDB's entities: the fields of each, and how its rows are made from a source."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Final

from muster_model.puppetdb.edges import edges_of
from muster_model.puppetdb.source import Known, Row, Source, expanded, owner


def _environments(source: Source, known: Known) -> Iterator[Row]:
    return ({"name": name} for name in sorted(source.environments()))


def _factsets(source: Source, known: Known) -> Iterator[Row]:
    for node, facts in source.facts(known):
        listed = expanded(
            f"factsets/{node['certname']}/facts", [{"name": name, "value": facts[name]} for name in facts]
        )
        times = dict.fromkeys(("timestamp", "producer_timestamp"), node["facts_timestamp"])
        yield {**owner(node), **times, "facts": listed}


def _inventory(source: Source, known: Known) -> Iterator[Row]:
    for node, facts in source.facts(known):
        yield {**owner(node), "timestamp": node["facts_timestamp"], "facts": facts, "trusted": facts["trusted"]}


def _facts(source: Source, known: Known) -> Iterator[Row]:
    for node, facts in source.facts(known):
        yield from (
            {**owner(node), "name": name, "value": facts[name]} for name in facts if known.get("name", name) == name
        )


def _leaves(value: Any, path: list[Any]) -> Iterator[tuple[list[Any], Any]]:
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for key, entry in entries:
            yield from _leaves(entry, [*path, key])
    else:
        yield path, value


def _fact_contents(source: Source, known: Known) -> Iterator[Row]:
    for fact in _facts(source, known):
        yield from ({**fact, "path": path, "value": value} for path, value in _leaves(fact["value"], [fact["name"]]))


def _whole_catalog(source: Source, row: Row) -> Row:
    name = row["certname"]
    catalog = source.catalog(name)
    fields = ("type", "title", "tags", "file", "line", "exported", "parameters")
    resources = [{key: resource.get(key) for key in fields} for resource in catalog["resources"]]
    return row | {
        "resources": expanded(f"catalogs/{name}/resources", resources),
        "edges": expanded(f"catalogs/{name}/edges", list(edges_of(catalog))),
    }


def _edges(source: Source, known: Known) -> Iterator[Row]:
    for node in source.nodes(known):
        name = node["certname"]
        yield from ({"certname": name, **edge} for edge in edges_of(source.catalog(name)))


@dataclass(frozen=True)
class Entity:
    """A kind of row that a query can ask for."""

    rows: Callable[[Source, Known], Iterable[Row]]
    fields: str
    whole: Callable[[Source, Row], Row] | None = None
    """Adds the costly parts, which no query can name, to a row that is in the answer."""


ENTITIES: Final = {
    "nodes": Entity(
        lambda source, known: source.nodes(known),
        "certname deactivated expired catalog_environment facts_environment report_environment catalog_timestamp "
        "facts_timestamp report_timestamp latest_report_status latest_report_hash latest_report_noop "
        "latest_report_noop_pending latest_report_corrective_change cached_catalog_status",
    ),
    "inventory": Entity(_inventory, "certname environment timestamp facts trusted"),
    "facts": Entity(_facts, "certname environment name value"),
    "fact_contents": Entity(_fact_contents, "certname environment name path value"),
    "resources": Entity(
        lambda source, known: source.resources(known),
        "certname environment type title tag tags file line parameters exported",
    ),
    "environments": Entity(_environments, "name"),
    "factsets": Entity(_factsets, "certname environment timestamp producer_timestamp"),
    "catalogs": Entity(
        lambda source, known: source.catalogs(known),
        "certname environment version code_id hash producer_timestamp",
        _whole_catalog,
    ),
    "edges": Entity(_edges, "certname relationship source_type source_title target_type target_title"),
    "reports": Entity(
        lambda source, known: source.reports(known),
        "hash certname environment status noop noop_pending corrective_change start_time end_time producer_timestamp "
        "receive_time configuration_version code_id transaction_uuid puppet_version report_format "
        "cached_catalog_status latest_report?",
        lambda source, row: source.whole_report(row),
    ),
    "events": Entity(
        lambda source, known: source.events(known),
        "certname environment report status resource_type resource_title property old_value new_value "
        "corrective_change containing_class file line timestamp run_start_time run_end_time report_receive_time "
        "configuration_version latest_report?",
    ),
}
