"""The index of which nodes have which resources."""

import hashlib
from collections.abc import Iterable
from typing import Final

from sqlalchemy import Connection, select

from muster_model.reference import Reference
from muster_orchestrator.store.database import chunks, insert_missing, lock, storable
from muster_orchestrator.store.tables import listings, node_bundles, resource_names

SHARED_ROWS_LOCK: Final = "resource names"
"""Shared by whoever is about to refer to a name, a listing or a bundle, so that retention can't drop it meanwhile."""

node_resources: Final = (
    select(node_bundles.c.node, listings.c.resource)
    .join(listings, listings.c.id == node_bundles.c.listing)
    .where(node_bundles.c.stored, ~node_bundles.c.exports)
    .subquery("node_resources")
)
"""Each resource of each stored catalog. Titles that differ only in a secret give the same row twice."""


def resource_id(kind: str, title: str) -> int:
    """A digest, so that writers need not agree on numbers and a title of any length can be a key."""
    name = str(Reference.of(kind, title) if kind == "Class" else Reference(kind, title))
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], signed=True)


def name_resources(connection: Connection, resources: Iterable[tuple[str, str]], longest: int = 4000) -> None:
    named = {resource_id(kind, title): (kind, title) for kind, title in resources}
    if named:
        lock(connection, SHARED_ROWS_LOCK, shared=True)
    for ids in chunks(list(named)):
        for known in connection.scalars(select(resource_names.c.id).where(resource_names.c.id.in_(ids))):
            del named[known]
    rows = [
        {"id": key, "type": storable(named[key][0], 200), "title": storable(named[key][1], longest)}
        for key in sorted(named)
    ]
    insert_missing(connection, resource_names, rows)
