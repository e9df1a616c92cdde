"""The fleet's catalogs as one compile is to see them: as published, but for some nodes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Final, Protocol

from sqlalchemy import Connection, select

from muster_model.catalog import CatalogContent, CollectedResource
from muster_orchestrator.catalogs.publishing import open_content
from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.exports import as_collected, read_exports
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.tables import catalogs


class Overlay(Protocol):
    """Catalogs that take the place of the published ones."""

    @property
    def nodes(self) -> Collection[str]: ...

    def content(self, node: str) -> CatalogContent: ...

    def exports(self, node: str) -> CatalogContent:
        """It need hold no more than exports and secrets."""


@dataclass(frozen=True)
class HeldCatalogs:
    """The catalogs of one rollout's code, which the nodes that are pinned to that code see of each other."""

    connection: Connection
    cipher: ColumnCipher
    sealed_exports: Mapping[str, bytes]

    @classmethod
    def of(cls, connection: Connection, cipher: ColumnCipher, version: str) -> "HeldCatalogs":
        held = select(catalogs.c.node, catalogs.c.held_exports).where(catalogs.c.held_exports.is_not(None))
        of_rollout = (catalogs.c.version == version) | (catalogs.c.groups == version)
        rows = connection.execute(held.where(of_rollout)) if version else ()
        return cls(connection, cipher, {row.node: row.held_exports for row in rows})

    @property
    def nodes(self) -> Collection[str]:
        return self.sealed_exports.keys()

    def content(self, node: str) -> CatalogContent:
        return read_content(self.connection, self.cipher, node) or CatalogContent()

    def exports(self, node: str) -> CatalogContent:
        return open_content(self.cipher, node, self.sealed_exports[node])


class _NoCatalogs:
    """The overlay of a compile that sees the fleet as published."""

    nodes: Collection[str] = ()

    def content(self, node: str) -> CatalogContent:
        raise KeyError(node)

    exports = content


NO_OVERLAY: Final[Overlay] = _NoCatalogs()


def collect(connection: Connection, cipher: ColumnCipher, kind: str, overlay: Overlay) -> list[CollectedResource]:
    """The exports of one type, in the order of their nodes."""
    resources = [each for each in read_exports(connection, cipher, kind) if each["certname"] not in overlay.nodes]
    for node in overlay.nodes:
        content = overlay.exports(node)
        resources += as_collected(node, [each for each in content.exports if each["type"] == kind], content.secrets)
    return sorted(resources, key=lambda resource: resource["certname"])
