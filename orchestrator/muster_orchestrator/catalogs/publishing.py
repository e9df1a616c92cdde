"""Decides which of a node's catalogs the other nodes see, through collectors and `puppetdb_query`.

That is its stored catalog, unless the code that made it is not live: a rollout's, or code that was rolled back. Then
the catalog is held, and the `published` column keeps the one that others see meanwhile. Facts are held likewise, since
custom facts are code.
"""

from typing import Final

from sqlalchemy import ColumnElement, Connection, func, select, update

from muster_model.catalog import CatalogContent
from muster_model.states import DeployState
from muster_orchestrator.inventory.exports import has_query_readers, note_queried_changes, publish_exports
from muster_orchestrator.inventory.facts import release_facts
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import deployed_version, last_deploy_state
from muster_orchestrator.store.tables import catalogs

is_held: Final = catalogs.c.published.is_not(None)
"""A condition on catalogs."""


def is_proven(connection: Connection, environment: str, version: str) -> bool:
    """False for code that has yet to go live, never did, or was rolled back."""
    if deployed_version(connection, environment) == version:
        return True
    return last_deploy_state(connection, environment, version) in (None, DeployState.DEPLOYED)


def seal_content(cipher: ColumnCipher, node: str, content: CatalogContent) -> bytes:
    return cipher.seal(content, f"catalog of {node}")


def open_content(cipher: ColumnCipher, node: str, sealed: bytes) -> CatalogContent:
    return CatalogContent(**cipher.open(sealed, f"catalog of {node}"))


def read_published(connection: Connection, cipher: ColumnCipher, node: str) -> CatalogContent | None:
    return _read(connection, cipher, node, func.coalesce(catalogs.c.published, catalogs.c.sealed))


def _read(
    connection: Connection, cipher: ColumnCipher, node: str, column: ColumnElement[bytes]
) -> CatalogContent | None:
    sealed = connection.scalar(select(column).where(catalogs.c.node == node))
    return None if sealed is None else open_content(cipher, node, sealed)


def holding(connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent) -> dict[str, object]:
    """The columns to store with a new catalog that is to be held."""
    published = read_published(connection, cipher, node) or CatalogContent()
    exports = CatalogContent(exports=content.exports, secrets=content.secrets)
    return {
        "exports_held": True,
        "published": seal_content(cipher, node, published),
        "held_exports": seal_content(cipher, node, exports),
    }


def publishing(connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent) -> dict[str, object]:
    """Lets other nodes see a catalog, and gives the columns to store with it."""
    if has_query_readers(connection):
        note_queried_changes(connection, read_published(connection, cipher, node) or CatalogContent(), content)
    publish_exports(connection, cipher, node, content.exports, content.secrets)
    return {"exports_held": False, "published": None, "held_exports": None}


def release_catalog(connection: Connection, cipher: ColumnCipher, node: str) -> None:
    """Lets other nodes see the node's stored catalog."""
    if content := _read(connection, cipher, node, catalogs.c.sealed):
        columns = publishing(connection, cipher, node, content)
        connection.execute(update(catalogs).where(catalogs.c.node == node).values(columns))


def release_held_catalogs(connection: Connection, cipher: ColumnCipher, environment: str, version: str) -> None:
    """For every catalog of this code."""
    of_code = (catalogs.c.environment == environment) & (catalogs.c.version == version)
    for node in connection.scalars(select(catalogs.c.node).where(is_held, of_code).order_by(catalogs.c.node)).all():
        release_catalog(connection, cipher, node)
        release_facts(connection, node)


def publish_instead(connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent) -> None:
    """Lets other nodes see a catalog that the node has yet to ask for, and holds its stored one."""
    columns = publishing(connection, cipher, node, content)
    columns |= {"exports_held": True, "published": seal_content(cipher, node, content)}
    connection.execute(update(catalogs).where(catalogs.c.node == node).values(columns))
