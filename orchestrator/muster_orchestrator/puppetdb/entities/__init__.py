"""PuppetDB's entities: the builder of each, and the fields on which two of them join."""

from collections.abc import Callable
from typing import Final

from muster_orchestrator.puppetdb.entities import catalogs, facts, nodes, reports
from muster_orchestrator.puppetdb.entities.entity import Entity, Scope

ENTITIES: Final[dict[str, Callable[[Scope], Entity]]] = {
    "nodes": reports.nodes_with_reports,
    "environments": nodes.environments_entity,
    "inventory": facts.inventory,
    "facts": facts.top_level_facts,
    "factsets": facts.factsets_entity,
    "fact_contents": facts.fact_contents,
    "fact_paths": facts.fact_paths,
    "resources": catalogs.resources,
    "catalogs": catalogs.catalogs_entity,
    "edges": catalogs.edges,
    "reports": reports.reports_entity,
    "events": reports.events,
}
_JOINS: Final = {
    ("facts", "fact_contents"): (["certname", "name"], ["certname", "name"]),
    ("fact_paths", "facts"): (["name"], ["name"]),
    ("fact_paths", "fact_contents"): (["path"], ["path"]),
    ("reports", "events"): (["hash"], ["report"]),
}


def join_fields(entity: str, other: str) -> tuple[list[str], list[str]]:
    """The fields of each side on which an implicit subquery joins two entities."""
    if (entity, other) in _JOINS:
        return _JOINS[entity, other]
    if (other, entity) in _JOINS:
        return _JOINS[other, entity][::-1]
    if "environments" in (entity, other):
        ours = "facts_environment" if entity == "nodes" else "environment"
        theirs = "facts_environment" if other == "nodes" else "environment"
        return ["name" if entity == "environments" else ours], ["name" if other == "environments" else theirs]
    return ["certname"], ["certname"]
