"""The orchestrators that share the database, and the parcels of keys that they leave for each other."""

import time
from typing import Final

from sqlalchemy import Connection, delete, select, update
from typing_extensions import TypedDict

from muster_orchestrator.store.database import fetch_rows, select_rows, upsert
from muster_orchestrator.store.tables import replicas

SILENT_SECONDS: Final = 60.0
FORGOTTEN_SECONDS: Final = 7 * 86_400.0


class ReplicaRow(TypedDict):
    """A replica, with the revision of the keys and the certificate that it works with."""

    name: str
    revision: int
    serial: str
    offer: str
    seen_at: float


def note_replica(connection: Connection, name: str, revision: int, serial: str, offer: str) -> None:
    row = ReplicaRow(name=name, revision=revision, serial=serial, offer=offer, seen_at=time.time())
    upsert(connection, replicas, [row])


def present_replicas(connection: Connection, seconds: float = SILENT_SECONDS) -> list[ReplicaRow]:
    present = select_rows(replicas, ReplicaRow).where(replicas.c.seen_at > time.time() - seconds)
    return fetch_rows(connection, ReplicaRow, present.order_by(replicas.c.name))


def known_replicas(connection: Connection) -> list[ReplicaRow]:
    """Also those that are off, and may come back."""
    return present_replicas(connection, FORGOTTEN_SECONDS)


def forget_replicas(connection: Connection, silent_seconds: float = SILENT_SECONDS) -> None:
    connection.execute(delete(replicas).where(replicas.c.seen_at <= time.time() - silent_seconds))


def leave_parcel(connection: Connection, name: str, parcel: str) -> None:
    connection.execute(update(replicas).where(replicas.c.name == name).values(parcel=parcel))


def find_parcel(connection: Connection, name: str) -> str | None:
    parcel: str | None = connection.scalar(select(replicas.c.parcel).where(replicas.c.name == name))
    return parcel
