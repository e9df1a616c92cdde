"""Decides which of a node's catalogs the other nodes see, through collectors and `puppetdb_query`.

That is its stored catalog, unless the code that made it is not live: a rollout's, or code that was rolled back. Then
the catalog is held, and the `published` column keeps the one that others see meanwhile. Facts are held likewise, since
custom facts are code.
"""

from collections.abc import Sequence, Set
from typing import Final

import orjson
from sqlalchemy import ColumnElement, Connection, func, select, update

from muster_model.bundles import EMPTY_OUTLINE, BundledCatalog, Bundler, Outline
from muster_model.catalog import CatalogContent, ResourceDocument
from muster_model.groups import NODE_GROUPS
from muster_model.item_pool import ItemPool
from muster_model.states import DeployState
from muster_orchestrator.catalogs.bundles import (
    Member,
    Membership,
    assemble,
    change_membership,
    open_bundles,
    open_outline,
    read_bundles,
    read_membership,
    seal_outline,
    store_bundles,
)
from muster_orchestrator.inventory.exports import publish_exports
from muster_orchestrator.inventory.facts import release_facts
from muster_orchestrator.inventory.topics import ANY_RESOURCE, note_topics, resource_topic, watches_resources
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import deployed_version, last_deploy_state
from muster_orchestrator.store.tables import catalogs

is_held: Final = catalogs.c.published.is_not(None)
"""A condition on catalogs."""
_PUBLISHED_AS_STORED: Final[dict[str, object]] = {"exports_held": False, "published": None, "held_exports": None}
_PUBLISHED: Final = func.coalesce(catalogs.c.published, catalogs.c.sealed)


def is_proven(connection: Connection, environment: str, version: str) -> bool:
    """False for code that has yet to go live, never did, or was rolled back."""
    if deployed_version(connection, environment) == version:
        return True
    return last_deploy_state(connection, environment, version) in (None, DeployState.DEPLOYED)


def seal_content(cipher: ColumnCipher, node: str, content: CatalogContent) -> bytes:
    """For what is not kept in bundles."""
    return cipher.seal(content, f"catalog of {node}")


def open_content(cipher: ColumnCipher, node: str, sealed: bytes) -> CatalogContent:
    return CatalogContent(**cipher.open(sealed, f"catalog of {node}"))


def read_outline(connection: Connection, cipher: ColumnCipher, node: str, *, published: bool = False) -> Outline | None:
    sealed = connection.scalar(select(_PUBLISHED if published else catalogs.c.sealed).where(catalogs.c.node == node))
    return None if sealed is None else open_outline(cipher, node, sealed)


def read_published(
    connection: Connection, cipher: ColumnCipher, node: str, pool: ItemPool | None = None
) -> CatalogContent | None:
    outline = read_outline(connection, cipher, node, published=True)
    return None if outline is None else assemble(connection, cipher, outline, pool)


def place_catalog(
    connection: Connection, cipher: ColumnCipher, node: str, catalog: BundledCatalog, *, hold: bool
) -> dict[str, object]:
    """Stores the bundles of a node's new catalog, and gives the columns to store with it."""
    before = read_membership(connection, node)
    members = store_bundles(connection, cipher, catalog, before.stored | before.published)
    columns: dict[str, object] = {"sealed": seal_outline(cipher, node, catalog.outline)}
    if not hold:
        _change_membership(connection, cipher, node, before, Membership(members, members))
        if not any(each.exports for each in before.published | members):
            return columns | _PUBLISHED_AS_STORED
        return columns | _publishing(connection, cipher, node, catalog.outline)
    change_membership(connection, node, before, before._replace(stored=members))
    published = connection.scalar(select(_PUBLISHED).where(catalogs.c.node == node))
    return columns | {
        "exports_held": True,
        "published": published or seal_outline(cipher, node, EMPTY_OUTLINE),
        "held_exports": seal_content(cipher, node, _exports_in(connection, cipher, catalog.outline)),
    }


def _exports_in(connection: Connection, cipher: ColumnCipher, outline: Outline) -> CatalogContent:
    exports = outline.exports.items(read_bundles(connection, cipher, outline.exports.digests))
    return CatalogContent(exports=exports, secrets=outline.secrets)


def _publishing(connection: Connection, cipher: ColumnCipher, node: str, outline: Outline) -> dict[str, object]:
    """Lets other nodes collect a catalog's exports, and gives the columns to store with it."""
    publish_exports(connection, cipher, node, _exports_in(connection, cipher, outline).exports, outline.secrets)
    return dict(_PUBLISHED_AS_STORED)


def _change_membership(
    connection: Connection, cipher: ColumnCipher, node: str, before: Membership, after: Membership
) -> None:
    """Also tells the queries that read the published catalog."""
    change_membership(connection, node, before, after)
    if before.published != after.published and watches_resources(connection):
        old = _resources_of(connection, cipher, before.published - after.published)
        new = _resources_of(connection, cipher, after.published - before.published)
        if kinds := {kind for kind, _, _ in old ^ new}:
            note_topics(connection, ANY_RESOURCE, *map(resource_topic, kinds))


def _resources_of(connection: Connection, cipher: ColumnCipher, members: Set[Member]) -> set[tuple[str, bool, bytes]]:
    """Each resource's type, whether it is an export, and all that a query can see of it."""
    listed = [member for member in members if member.listing is not None]
    opened = dict(open_bundles(connection, cipher, {member.bundle for member in listed}))
    return {
        (resource["type"], member.exports, orjson.dumps(resource))
        for member in listed
        for resource in opened[member.bundle].shown_resources()
    }


def replace_exports(
    connection: Connection, cipher: ColumnCipher, node: str, resources: Sequence[ResourceDocument]
) -> None:
    """Makes these the node's only exports, whatever its catalog has."""
    publish_exports(connection, cipher, node, resources)
    members = store_bundles(connection, cipher, Bundler().bundle(node, CatalogContent(exports=list(resources))))
    before = read_membership(connection, node)
    published = {each for each in before.published if not each.exports} | {each for each in members if each.exports}
    _change_membership(connection, cipher, node, before, before._replace(published=frozenset(published)))


def release_catalog(connection: Connection, cipher: ColumnCipher, node: str) -> None:
    """Lets other nodes see the node's stored catalog."""
    if outline := read_outline(connection, cipher, node):
        before = read_membership(connection, node)
        _change_membership(connection, cipher, node, before, before._replace(published=before.stored))
        columns = _publishing(connection, cipher, node, outline)
        connection.execute(update(catalogs).where(catalogs.c.node == node).values(columns))


def release_held_catalogs(connection: Connection, cipher: ColumnCipher, environment: str, version: str) -> None:
    """For every catalog of this code, or of this version of the node groups."""
    of_code: ColumnElement[bool] = (catalogs.c.environment == environment) & (catalogs.c.version == version)
    if environment == NODE_GROUPS:
        of_code = catalogs.c.groups == version
    for node in connection.scalars(select(catalogs.c.node).where(is_held, of_code).order_by(catalogs.c.node)).all():
        release_facts(connection, cipher, node)
        # Whoever stores the node's next catalog takes this lock too.
        if connection.scalar(select(catalogs.c.node).where(catalogs.c.node == node, of_code).with_for_update()):
            release_catalog(connection, cipher, node)


def publish_instead(connection: Connection, cipher: ColumnCipher, node: str, content: CatalogContent) -> None:
    """Lets other nodes see a catalog that the node has yet to ask for, and holds its stored one."""
    catalog, before = Bundler().bundle(node, content), read_membership(connection, node)
    members = store_bundles(connection, cipher, catalog)
    _change_membership(connection, cipher, node, before, before._replace(published=members))
    columns = _publishing(connection, cipher, node, catalog.outline)
    columns |= {"exports_held": True, "published": seal_outline(cipher, node, catalog.outline)}
    connection.execute(update(catalogs).where(catalogs.c.node == node).values(columns))
