"""The entities that are made of catalogs. Secrets are hidden before anything is tested or shown."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from operator import methodcaller
from typing import Any, Final

import orjson
from sqlalchemy import ColumnElement, FromClause, case, func, null, select, union_all

from muster_model.catalog import CatalogContent, CatalogDocument, ResourceDocument, ref_of
from muster_model.errors import Refused
from muster_model.graph import Graph
from muster_model.redaction import Secrets
from muster_orchestrator.catalogs.bundles import open_bundles
from muster_orchestrator.catalogs.publishing import is_held, read_published
from muster_orchestrator.inventory.resources import resource_id
from muster_orchestrator.inventory.topics import ANY_RESOURCE, RUNS, resource_topic
from muster_orchestrator.puppetdb.entities.entity import MOST_DOCUMENTS, Entity, Scope, absent, carriers, expanded
from muster_orchestrator.puppetdb.entities.nodes import by_view, environment, of_nodes
from muster_orchestrator.puppetdb.relations import Field, Key, Relation, Row, View
from muster_orchestrator.puppetdb.values import Kind
from muster_orchestrator.store.database import favour_indexes
from muster_orchestrator.store.tables import catalogs, listings, node_bundles, nodes, resource_names

_RELATIONSHIPS: Final = {
    "before": "before",
    "notify": "notifies",
    "require": "required-by",
    "subscribe": "subscription-of",
}
_ENDS: Final = ("source_type", "source_title", "target_type", "target_title")
catalog_time: Final = func.nullif(catalogs.c.checked_at, 0.0)


def _members(view: View) -> FromClause:
    """Each `node` with each `bundle` that the view shows of it, its `listing`, and whether it holds `exports`."""
    columns = select(*node_bundles.c["node", "bundle", "listing", "exports"])
    if view.stored:
        return columns.where(node_bundles.c.stored, ~node_bundles.c.exports).subquery()
    published = columns.where(node_bundles.c.published)
    if not view.overlay.nodes:
        return published.subquery()
    others = published.where(node_bundles.c.node.not_in(view.overlay.names(view.connection)))
    return union_all(others, view.overlay.members(view.connection)).subquery()


def _resource_hash(resource: ResourceDocument) -> str:
    named = [resource["type"], resource["title"], resource.get("parameters")]
    return hashlib.sha256(orjson.dumps(named, option=orjson.OPT_SORT_KEYS)).hexdigest()[:40]


def resources(scope: Scope) -> Entity:
    view, members = scope.view, _members(scope.view)
    view.require("exports" if scope.choices.get("exported") == [True] else "catalogs")
    kinds = scope.texts("type")
    view.topics.update([ANY_RESOURCE] if kinds is None else map(resource_topic, kinds))

    def load(keys: Collection[Key]) -> Iterator[tuple[Key, ResourceDocument]]:
        places: dict[int, list[int]] = {}
        for bundle, place in keys:
            places.setdefault(bundle, []).append(place)
        for number, opened in open_bundles(view.connection, view.cipher, places):
            hide = Secrets.from_forms(opened.secrets).hide_resource
            yield from (((number, place), hide(opened.items[place])) for place in places[number])

    def sealed(kind: Kind, name: str) -> Field:
        return Field(kind, (members.c.bundle, listings.c.place), load, methodcaller("get", name))

    names = None if "certname" in scope.choices else select(resource_names)
    if names is not None and kinds is not None:
        names = names.where(resource_names.c.type.in_(kinds))
    fields = {
        **environment(),
        "resource": replace(sealed(Kind.TEXT, ""), pick=_resource_hash),
        "type": Field.column(Kind.TEXT, resource_names.c.type, dictionary=names),
        "title": Field.column(Kind.TEXT, resource_names.c.title, dictionary=names),
        "exported": Field.column(Kind.BOOLEAN, members.c.exports),
        "tags": sealed(Kind.TAGS, "tags"),
        "tag": replace(sealed(Kind.TAGS, "tags"), listed=False),
        "file": sealed(Kind.TEXT, "file"),
        "line": sealed(Kind.NUMBER, "line"),
        "parameters": sealed(Kind.JSON, "parameters"),
    }
    source = resource_names.join(listings, listings.c.resource == resource_names.c.id)
    source = source.join(members, members.c.listing == listings.c.id).join(nodes, nodes.c.name == members.c.node)
    relation = of_nodes(scope, source, fields)
    relation.order = [nodes.c.name, members.c.exports, resource_names.c.type, resource_names.c.title]
    if not view.stored:
        # An export that its own node collects is in the catalog too, and is listed once, among the exports.
        relation.where.append(members.c.exports | ~listings.c.exported)
    if kinds is not None:
        relation.where.append(resource_names.c.type.in_(kinds))
    if kinds and (titles := scope.texts("title")) and len(kinds) == 1:
        favour_indexes(view.connection)
        relation.where.append(
            relation.among([resource_names.c.id], {(resource_id(kinds[0], each),) for each in titles})
        )
    return Entity(relation)


def _shown_catalog(view: View, node: str) -> CatalogDocument:
    """With the node's exports among its resources."""
    is_overlaid = node in view.overlay.nodes
    content = view.overlay.content(node) if is_overlaid else read_published(view.connection, view.cipher, node)
    content = content or CatalogContent()
    exports: list[ResourceDocument] = [each | {"exported": True} for each in content.exports]
    exported = set(map(ref_of, exports))
    own: list[ResourceDocument] = [
        each | {"exported": False} for each in content.resources if ref_of(each) not in exported
    ]
    return Secrets.of(content).hide_catalog({"resources": own + exports, "edges": content.catalog.get("edges", [])})


def _edges_of(catalog: CatalogDocument) -> Iterator[Row]:
    graph = Graph(catalog)
    links = [(*edge, "contains") for edge in graph.containment]
    links += [(earlier, later, _RELATIONSHIPS[kind]) for earlier, later, kind in graph.declared]
    for start, end, relationship in links:
        if start in graph.resources and end in graph.resources:
            source, target = graph.resources[start], graph.resources[end]
            ends = source["type"], source["title"], target["type"], target["title"]
            yield {**dict(zip(_ENDS, ends, strict=True)), "relationship": relationship}


def _with_catalog(scope: Scope, fields: dict[str, Field]) -> Relation:
    scope.view.require("catalogs")
    return of_nodes(scope, nodes.join(catalogs, catalogs.c.node == nodes.c.name), fields)


def _listed_resources(loaded: tuple[str, CatalogDocument]) -> Row:
    node, catalog = loaded
    names = ("type", "title", "tags", "file", "line", "exported", "parameters")
    rows = [
        {"resource": _resource_hash(each)} | {name: each.get(name) for name in names} for each in catalog["resources"]
    ]
    return expanded(f"catalogs/{node}/resources", rows)


def _listed_edges(loaded: tuple[str, CatalogDocument]) -> Row:
    node, catalog = loaded
    return expanded(f"catalogs/{node}/edges", list(_edges_of(catalog)))


def catalogs_entity(scope: Scope) -> Entity:
    view = scope.view

    def load(keys: Collection[Key]) -> Iterator[tuple[Key, tuple[str, CatalogDocument]]]:
        if len(keys) > MOST_DOCUMENTS:
            raise Refused(f"The query matches more than {MOST_DOCUMENTS:,} catalogs: give a limit, or extract fields")
        return ((key, (key[0], _shown_catalog(view, key[0]))) for key in keys)

    def unless_held(column: ColumnElement[Any]) -> Field:
        """The columns are those of the stored catalog."""
        return Field.column(Kind.TEXT, by_view(view, column, case((is_held, null()), else_=column)), topic=RUNS)

    fields = {
        **environment(),
        "version": unless_held(func.substr(catalogs.c.version, 1, 12)),
        "code_id": unless_held(catalogs.c.version),
        "hash": unless_held(catalogs.c.digest),
        "producer_timestamp": Field.column(Kind.TIME, catalog_time, topic=RUNS),
        **absent("transaction_uuid", "catalog_uuid", "job_id", "producer"),
        "resources": Field(Kind.DOCUMENT, (nodes.c.name,), load, _listed_resources, topic=RUNS),
        "edges": Field(Kind.DOCUMENT, (nodes.c.name,), load, _listed_edges, topic=RUNS),
    }
    view.topics.add(ANY_RESOURCE)
    return Entity(_with_catalog(scope, fields))


def edges(scope: Scope) -> Entity:
    relation = _with_catalog(scope, {})
    scope.view.topics.update((ANY_RESOURCE, RUNS))

    def expand() -> Iterator[Row]:
        for owner, _ in carriers(relation):
            yield from (owner | edge for edge in _edges_of(_shown_catalog(scope.view, owner["certname"])))

    return Entity(relation, expand, dict.fromkeys(("relationship", *_ENDS), Kind.TEXT))
