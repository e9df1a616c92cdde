"""The fleet's catalogs as one compile is to see them: as published, but for some nodes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Final, Protocol

from sqlalchemy import Connection, Select, false, null, select

from muster_model.catalog import CatalogContent, CollectedResource
from muster_orchestrator.catalogs.publishing import open_content
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.exports import as_collected, read_exports
from muster_orchestrator.inventory.residents import sight_of_exports
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.tables import catalogs, node_bundles


class Overlay(Protocol):
    """Catalogs that take the place of the published ones."""

    @property
    def nodes(self) -> Collection[str]: ...

    @property
    def version(self) -> str:
        """Of the code whose reports it shows, although that is not live. It may be empty."""

    def names(self, connection: Connection) -> Select[Any]:
        """Its nodes, for SQL."""

    def members(self, connection: Connection) -> Select[Any]:
        """Each node with each of its bundles, the bundle's listing, and whether it holds exports."""

    def content(self, node: str) -> CatalogContent: ...

    def exports(self, node: str) -> CatalogContent:
        """It need hold no more than exports and secrets."""


@dataclass(frozen=True)
class HeldCatalogs:
    """The catalogs of one rollout's code, which the nodes that are pinned to that code see of each other."""

    connection: Connection
    cipher: ColumnCipher
    version: str
    sealed_exports: Mapping[str, bytes]

    @classmethod
    def of(cls, connection: Connection, cipher: ColumnCipher, version: str) -> "HeldCatalogs":
        held = select(catalogs.c.node, catalogs.c.held_exports).where(catalogs.c.held_exports.is_not(None))
        of_rollout = (catalogs.c.version == version) | (catalogs.c.groups == version)
        rows = connection.execute(held.where(of_rollout)) if version else ()
        return cls(connection, cipher, version, {row.node: row.held_exports for row in rows})

    @property
    def nodes(self) -> Collection[str]:
        return self.sealed_exports.keys()

    def names(self, connection: Connection) -> Select[Any]:
        held = catalogs.alias()
        of_rollout = (held.c.version == self.version) | (held.c.groups == self.version)
        return select(held.c.node).where(held.c.held_exports.is_not(None), of_rollout)

    def members(self, connection: Connection) -> Select[Any]:
        members = node_bundles.alias()
        columns = select(*members.c["node", "bundle", "listing", "exports"])
        return columns.where(members.c.stored, members.c.node.in_(self.names(connection)))

    def content(self, node: str) -> CatalogContent:
        return read_content(self.connection, self.cipher, node) or CatalogContent()

    def exports(self, node: str) -> CatalogContent:
        return open_content(self.cipher, node, self.sealed_exports[node])


class _NoCatalogs:
    """The overlay of a compile that sees the fleet as published."""

    nodes: Collection[str] = ()
    version = ""

    def names(self, connection: Connection) -> Select[Any]:
        return select(null()).where(false())

    def members(self, connection: Connection) -> Select[Any]:
        return select(*node_bundles.c["node", "bundle", "listing", "exports"]).where(false())

    def content(self, node: str) -> CatalogContent:
        raise KeyError(node)

    exports = content


NO_OVERLAY: Final[Overlay] = _NoCatalogs()


def collect_for(
    connection: Connection, cipher: ColumnCipher, environment: str, kind: str, overlay: Overlay
) -> list[CollectedResource]:
    """Those that an environment's code may collect."""
    sight = sight_of_exports(connection, environment)
    return [each for each in collect(connection, cipher, kind, overlay) if not sight or each["certname"] in sight.nodes]


def collect(connection: Connection, cipher: ColumnCipher, kind: str, overlay: Overlay) -> list[CollectedResource]:
    """The exports of one type, in the order of their nodes."""
    resources = [each for each in read_exports(connection, cipher, kind) if each["certname"] not in overlay.nodes]
    for node in overlay.nodes:
        content = overlay.exports(node)
        resources += as_collected(node, [each for each in content.exports if each["type"] == kind], content.secrets)
    return sorted(resources, key=lambda resource: resource["certname"])
