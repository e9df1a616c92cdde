"""The CRLs of the CAs above an imported one, which every replica must serve with the CA's own."""

from sqlalchemy import Connection, select

from muster_orchestrator.store.database import insert_missing, upsert
from muster_orchestrator.store.tables import upper_crls


def read_upper_crls(connection: Connection) -> bytes | None:
    """In PEM. None when no import has stored any, which differs from an import that found none."""
    pem: bytes | None = connection.scalar(select(upper_crls.c.pem))
    return pem


def replace_upper_crls(connection: Connection, pem: bytes) -> None:
    upsert(connection, upper_crls, [{"id": 1, "pem": pem}])


def offer_upper_crls(connection: Connection, pem: bytes) -> None:
    """Leaves any that are stored as they are."""
    insert_missing(connection, upper_crls, [{"id": 1, "pem": pem}])
