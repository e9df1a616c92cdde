"""The certificates that the CA has issued or adopted, and their revocations."""

import time
from collections.abc import Sequence
from typing import Final

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from muster_orchestrator.store.database import count_rows, fetch_row, fetch_rows, insert_missing
from muster_orchestrator.store.rows import CertificateRow
from muster_orchestrator.store.tables import certificates, nodes

_UNREVOKED: Final = certificates.c.revoked_at.is_(None)
_NEWEST_FIRST: Final = select(certificates).order_by(certificates.c.issued_at.desc())


def add_certificate(connection: Connection, row: CertificateRow) -> None:
    connection.execute(insert(certificates), row)


def count_certificates(connection: Connection) -> int:
    return count_rows(connection, certificates)


def find_certificate(connection: Connection, serial: str) -> CertificateRow | None:
    return _newest(connection, certificates.c.serial == serial)


def live_certificate(connection: Connection, name: str) -> CertificateRow | None:
    """The newest that is not revoked. It may have expired."""
    return _newest(connection, certificates.c.name == name, _UNREVOKED)


def puppet_certificate(connection: Connection, name: str) -> CertificateRow | None:
    """The newest valid one that Puppet's agent can use."""
    unexpired = certificates.c.expires_at > time.time()
    return _newest(connection, certificates.c.name == name, certificates.c.from_puppet, _UNREVOKED, unexpired)


def has_revoked_certificate(connection: Connection, name: str) -> bool:
    """Whether one with this name is revoked and has yet to expire."""
    return bool(_newest(connection, certificates.c.name == name, ~_UNREVOKED, certificates.c.expires_at > time.time()))


def _newest(connection: Connection, *conditions: ColumnElement[bool]) -> CertificateRow | None:
    return fetch_row(connection, CertificateRow, _NEWEST_FIRST.where(*conditions).limit(1))


def certificates_of_key(connection: Connection, fingerprint: str) -> list[CertificateRow]:
    """Newest first, revoked or not."""
    return fetch_rows(connection, CertificateRow, _NEWEST_FIRST.where(certificates.c.key_fingerprint == fingerprint))


def revoke_name(connection: Connection, name: str) -> bool:
    """False when the name has no certificate to revoke."""
    live = update(certificates).where(certificates.c.name == name, _UNREVOKED)
    return bool(connection.execute(live.values(revoked_at=time.time())).rowcount)


def revoke_others(connection: Connection, role: str, kept: Sequence[str]) -> None:
    """All of a role but those with these serial numbers."""
    others = update(certificates).where(certificates.c.role == role, certificates.c.serial.not_in(kept), _UNREVOKED)
    connection.execute(others.values(revoked_at=time.time()))


def revoke_serial(connection: Connection, serial: str) -> None:
    connection.execute(update(certificates).where(certificates.c.serial == serial).values(revoked_at=time.time()))


def add_revocation(connection: Connection, serial: str, at: float, until: float) -> None:
    """For a certificate of which only the number is known."""
    unknown = {"name": "", "role": "node", "pem": "", "key_fingerprint": "", "issued_at": 0, "expires_at": until}
    insert_missing(connection, certificates, [{"serial": serial, "revoked_at": at, **unknown}])


def revocations(connection: Connection) -> dict[str, float]:
    """When each certificate that has yet to expire was revoked, by serial number."""
    revoked = select(certificates.c.serial, certificates.c.revoked_at).where(~_UNREVOKED)
    rows = connection.execute(revoked.where(certificates.c.expires_at > time.time()))
    return {row.serial: row.revoked_at for row in rows}


def first_expiries(connection: Connection, present_workers: Sequence[str]) -> dict[str, float]:
    """For each role, when the first of its members will be left without a valid certificate."""
    # A node that has gone, or a worker that was scaled away, will never renew, and needs no alert.
    in_use = (
        certificates.c.role.not_in(("node", "worker"))
        | certificates.c.name.in_(select(nodes.c.name).where(nodes.c.retired_at.is_(None), ~nodes.c.expired))
        | certificates.c.name.in_(present_workers)
    )
    newest = (
        select(certificates.c.role, func.max(certificates.c.expires_at).label("expiry"))
        .where(_UNREVOKED, in_use)
        .group_by(certificates.c.name, certificates.c.role)
        .subquery()
    )
    rows = connection.execute(select(newest.c.role, func.min(newest.c.expiry)).group_by(newest.c.role))
    return {row[0]: row[1] for row in rows}
