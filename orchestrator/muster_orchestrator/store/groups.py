"""The versions of the node groups. Each is named by a keyed digest, since the broker sees the name."""

import time

from sqlalchemy import Connection, select

from muster_model.groups import NO_GROUPS, NODE_GROUPS
from muster_model.groups.group import Group
from muster_model.groups.hierarchy import Hierarchy
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.tables import group_versions
from muster_proto.errors import NotFound


def store_groups(connection: Connection, cipher: ColumnCipher, hierarchy: Hierarchy) -> str:
    """Gives their version."""
    if not hierarchy.groups:
        return NO_GROUPS
    document = hierarchy.to_json()
    version = cipher.digest(document)
    outline = {
        name: Group(parent=group.parent, rule=group.rule, pinned=group.pinned).to_json()
        for name, group in hierarchy.groups.items()
    }
    sealed = cipher.seal(document, f"groups {version}")
    upsert(
        connection,
        group_versions,
        [{"version": version, "wanted_at": time.time(), "outline": outline, "sealed": sealed}],
    )
    return version


def has_groups(connection: Connection, version: str) -> bool:
    stored = select(group_versions.c.version).where(group_versions.c.version == version)
    return version == NO_GROUPS or connection.scalar(stored) is not None


def read_groups(connection: Connection, cipher: ColumnCipher, version: str) -> Hierarchy:
    """With their secrets."""
    if version == NO_GROUPS:
        return Hierarchy({})
    sealed = connection.scalar(select(group_versions.c.sealed).where(group_versions.c.version == version))
    if sealed is None:
        raise NotFound(f"There is no version {version[:12]} of the node groups")
    return Hierarchy.from_json(cipher.open(sealed, f"groups {version}"))


def live_version(connection: Connection) -> str:
    return deployed_version(connection, NODE_GROUPS) or NO_GROUPS


def live_outline(connection: Connection) -> Hierarchy:
    """The live groups without what they give, which is enough to find their nodes."""
    outline = select(group_versions.c.outline).where(group_versions.c.version == live_version(connection))
    return Hierarchy.from_json(connection.scalar(outline) or {})
