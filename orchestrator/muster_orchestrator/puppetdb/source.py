"""The fleet's database as a source of PuppetDB's rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from muster_model.catalog import CatalogContent, CatalogDocument, empty_catalog
from muster_model.puppetdb.source import Known, Row, Source, owner, resource_row, time_text, trusted_data
from muster_model.redaction import Secrets
from muster_orchestrator.catalogs.publishing import is_held, read_published
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay
from muster_orchestrator.inventory.facts import read_facts, read_published_facts
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.puppet_terms import cached_status
from muster_orchestrator.inventory.resources import node_resources, resource_id
from muster_orchestrator.puppetdb import history
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import fetch_rows
from muster_orchestrator.store.rows import NodeRow
from muster_orchestrator.store.tables import (
    catalogs,
    environments,
    exports,
    factsets,
    nodes,
    reports,
    resource_names,
)


class _StoredNode(NodeRow):
    """A node that has sent facts, with what PuppetDB tells of its last catalog and report."""

    facts_at: float
    checked_at: float | None
    digest: str | None
    catalog_version: str | None
    report_noop: bool | None
    report_catalog: str | None
    report_environment: str | None


@dataclass(frozen=True)
class StoredSource(Source):
    """What the orchestrator has stored of its nodes, as one transaction sees it.

    It shows each node's published catalog and facts, except for the catalogs of the overlay.
    """

    connection: Connection
    cipher: ColumnCipher
    overlay: Overlay = NO_OVERLAY

    def nodes(self, known: Known) -> list[Row]:
        return list(map(_node_row, self._stored_nodes(known)))

    def facts(self, known: Known) -> Iterator[tuple[Row, Row]]:
        for node in self._stored_nodes(known):
            facts = self._facts(node["name"])
            yield _node_row(node), {**facts, "trusted": trusted_data(node["name"], node["extensions"])}

    def environments(self) -> set[str]:
        deployed = self.connection.scalars(select(environments.c.name))
        return {*deployed, *filter(None, (node["environment"] for node in self._stored_nodes({})))}

    def resources(self, known: Known) -> Iterator[Row]:
        holders = set() if known.get("exported") is True else self._holders(known)
        for node in self.nodes(known):
            name = node["certname"]
            content = self._content(name) if name in holders else None
            if content is not None:
                yield from _resource_rows(node, content, known, exported=False)
            for content in self._exports(name, known.get("type")):
                yield from _resource_rows(node, content, known, exported=True)

    def count_resources(self, known: Known) -> int:
        """It opens no catalog, unless some are not the ones that the index has."""
        if self._unindexed():
            return super().count_resources(known)
        names = {node["certname"] for node in self.nodes(known) if known.items() <= owner(node).items()}
        held = self.connection.execute(select(node_resources.c.node, func.count()).group_by(node_resources.c.node))
        total = sum(count for node, count in held if node in names)
        for row in self.connection.execute(select(exports)):
            if row.node in names:
                listed = self.cipher.open(row.sealed, f"exports of {row.node}")["resources"]
                ids = {resource_id(each["type"], each["title"]) for each in listed}
                counted = select(node_resources.c.resource).where(node_resources.c.node == row.node)
                total += len(ids.difference(self.connection.scalars(counted)))
        return int(total)

    def catalogs(self, known: Known) -> Iterator[Row]:
        for node in self._stored_nodes(known):
            if version := node["catalog_version"]:
                yield {
                    **owner(_node_row(node)),
                    "version": version[:12],
                    "code_id": version,
                    "hash": node["digest"],
                    "transaction_uuid": None,
                    "producer_timestamp": time_text(node["checked_at"]),
                }

    def catalog(self, node: str) -> CatalogDocument:
        content = self._content(node)
        return Secrets.of(content).hide_catalog(content.catalog) if content else empty_catalog()

    def reports(self, known: Known) -> Iterator[Row]:
        return history.report_rows(self.connection, known)

    def whole_report(self, row: Row) -> Row:
        return history.whole_report(self.connection, self.cipher, row)

    def events(self, known: Known) -> Iterator[Row]:
        return history.event_rows(self.connection, self.cipher, known)

    def _content(self, node: str) -> CatalogContent | None:
        if node in self.overlay.nodes:
            return self.overlay.content(node)
        return read_published(self.connection, self.cipher, node)

    def _facts(self, node: str) -> Row:
        if node not in self.overlay.nodes:
            return read_published_facts(self.connection, self.cipher, node)
        stored = read_facts(self.connection, self.cipher, node)
        return stored["facts"] if stored else {}

    def _unindexed(self) -> set[str]:
        """The nodes of which another catalog is shown than the stored one."""
        return {*self.connection.scalars(select(catalogs.c.node).where(is_held)), *self.overlay.nodes}

    def _stored_nodes(self, known: Known) -> list[_StoredNode]:
        last = (reports.c[name].label(f"report_{name}") for name in ("noop", "catalog", "environment"))
        statement = (
            select(nodes, factsets.c.at.label("facts_at"), catalogs.c.checked_at, *last)
            .add_columns(catalogs.c.digest, catalogs.c.version.label("catalog_version"))
            .outerjoin(factsets, factsets.c.node == nodes.c.name)
            .outerjoin(catalogs, catalogs.c.node == nodes.c.name)
            .outerjoin(reports, reports.c.id == nodes.c.report)
            .where(active, ~nodes.c.expired, factsets.c.at.is_not(None))
        )
        if isinstance(name := known.get("certname"), str):
            statement = statement.where(nodes.c.name == name)
        return fetch_rows(self.connection, _StoredNode, statement.order_by(nodes.c.name))

    def _holders(self, known: Known) -> set[str]:
        """The nodes whose catalog has a resource of the type and title that the query requires."""
        kind, title = known.get("type"), known.get("title")
        holders = select(node_resources.c.node).distinct()
        if isinstance(kind, str) and isinstance(title, str):
            holders = holders.where(node_resources.c.resource == resource_id(kind, title))
        elif isinstance(kind, str):
            of_type = select(resource_names.c.id).where(resource_names.c.type == kind)
            holders = holders.where(node_resources.c.resource.in_(of_type))
        return self._unindexed().union(self.connection.scalars(holders))

    def _exports(self, node: str, kind: object) -> Iterator[CatalogContent]:
        if node in self.overlay.nodes:
            yield self.overlay.exports(node)
            return
        published = select(exports.c.sealed).where(exports.c.node == node)
        if isinstance(kind, str):
            published = published.where(exports.c.type == kind)
        for sealed in self.connection.scalars(published).all():
            opened = self.cipher.open(sealed, f"exports of {node}")
            yield CatalogContent(empty_catalog(), opened["resources"], opened["secrets"])


def _node_row(node: _StoredNode) -> Row:
    return {
        "certname": node["name"],
        "deactivated": None,
        "expired": None,
        "catalog_environment": node["environment"],
        "facts_environment": node["environment"],
        "report_environment": node["report_environment"],
        "catalog_timestamp": time_text(node["checked_at"]),
        "facts_timestamp": time_text(node["facts_at"]),
        "report_timestamp": time_text(node["reported_at"]),
        "latest_report_status": node["status"] if node["status"] in ("unchanged", "changed", "failed") else None,
        "latest_report_hash": history.report_hash(node["report"]),
        "latest_report_noop": node["report_noop"],
        "latest_report_noop_pending": node["pending"] > 0 if node["report"] else None,
        "latest_report_corrective_change": node["drift"] + node["flapping"] > 0 if node["report"] else None,
        "cached_catalog_status": cached_status(node["report_catalog"]),
    }


def _resource_rows(node: Row, content: CatalogContent, known: Known, *, exported: bool) -> Iterator[Row]:
    secrets = Secrets.of(content)
    for resource in content.exports if exported else content.resources:
        # An export that its own node collects is in the catalog too, and is listed once, among the exports.
        if not exported and resource.get("exported"):
            continue
        if known.get("type", resource["type"]) == resource["type"]:
            yield resource_row(node, secrets.hide_resource(resource), exported=exported)
