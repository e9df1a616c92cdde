"""A version is a snapshot of code, or of the node groups where it is for `NODE_GROUPS`."""

from sqlalchemy import Connection

from muster_model.groups import NODE_GROUPS
from muster_orchestrator.store.groups import has_groups
from muster_orchestrator.store.snapshots import SnapshotStore
from muster_proto.errors import NotFound


def is_kept(connection: Connection, snapshots: SnapshotStore, environment: str, version: str) -> bool:
    if environment == NODE_GROUPS:
        return has_groups(connection, version)
    return snapshots.find(connection, version) is not None


def require_version(connection: Connection, snapshots: SnapshotStore, environment: str, version: str) -> None:
    if not is_kept(connection, snapshots, environment, version):
        raise NotFound(f"There is no snapshot {version[:64]!r}")
