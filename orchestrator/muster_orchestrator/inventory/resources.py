"""The index of which nodes have which resources."""

import hashlib
from collections.abc import Iterable
from typing import Final

from sqlalchemy import Connection, delete, select

from muster_model.reference import Reference
from muster_orchestrator.store.database import chunks, insert_missing, lock, storable
from muster_orchestrator.store.tables import node_resources, resource_names

NAMES_LOCK: Final = "resource names"
"""Shared by whoever is about to refer to a name, so that retention can't drop it meanwhile."""


def resource_id(kind: str, title: str) -> int:
    """A digest, so that writers need not agree on numbers and a title of any length can be a key."""
    name = str(Reference.of(kind, title) if kind == "Class" else Reference(kind, title))
    return int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], signed=True)


def name_resources(connection: Connection, resources: Iterable[tuple[str, str]]) -> None:
    named = {resource_id(kind, title): (kind, title) for kind, title in resources}
    if named:
        lock(connection, NAMES_LOCK, shared=True)
    for ids in chunks(list(named)):
        for known in connection.scalars(select(resource_names.c.id).where(resource_names.c.id.in_(ids))):
            del named[known]
    rows = [
        {"id": key, "type": storable(named[key][0], 200), "title": storable(named[key][1])} for key in sorted(named)
    ]
    insert_missing(connection, resource_names, rows)


def index_resources(connection: Connection, node: str, resources: Iterable[tuple[str, str]]) -> None:
    wanted = {resource_id(kind, title): (kind, title) for kind, title in resources}
    mine = node_resources.c.node == node
    held: set[int] = set(connection.scalars(select(node_resources.c.resource).where(mine)))
    for ids in chunks(held - wanted.keys()):
        connection.execute(delete(node_resources).where(mine, node_resources.c.resource.in_(ids)))
    added = wanted.keys() - held
    name_resources(connection, [wanted[key] for key in added])
    insert_missing(connection, node_resources, [{"node": node, "resource": key} for key in added])
