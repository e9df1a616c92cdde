"""Admits identities to the fleet, renews them, and retires them."""

import time
from collections.abc import Mapping, Sequence
from typing import Final

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from sqlalchemy import Connection

from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.exports import publish_exports
from muster_orchestrator.inventory.facts import forget_facts
from muster_orchestrator.inventory.nodes import add_node, claim_node, mark_retired
from muster_orchestrator.store.broker_users import drop_user, want_user
from muster_orchestrator.store.certificates import certificates_of_key, live_certificate, revoke_name
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import (
    lock,
)
from muster_orchestrator.store.enrolments import delete_request
from muster_orchestrator.store.job_nodes import skip_node
from muster_orchestrator.store.key_holders import forget_holder
from muster_orchestrator.store.rows import CertificateRow
from muster_orchestrator.trust.authority import Authority
from muster_proto.errors import Forbidden, NotFound
from muster_proto.pki.identity import Identity, Role, common_name, identity_of
from muster_proto.pki.keys import PublicKey, key_fingerprint

BROKER_ROLES: Final = (Role.NODE, Role.WORKER, Role.GATEWAY, Role.ORCHESTRATOR)
RENEWAL_SECONDS: Final = 3600.0
PUPPET_DAYS: Final = 5 * 365
"""Before Puppet 8, its agent never renews a certificate."""


def admit(
    connection: Connection,
    authority: Authority,
    key: PublicKey,
    role: Role,
    name: str,
    days: float,
    *,
    hosts: Sequence[str] = (),
    extensions: Mapping[str, str] | None = None,
    for_puppet: bool = False,
) -> bytes:
    """Gives the certificate in PEM. The broker learns of the new user afterwards."""
    certificate = authority.sign(
        connection, key, role, name, days, hosts=hosts, extensions=extensions, for_puppet=for_puppet
    )
    if role in BROKER_ROLES and not for_puppet:
        want_user(connection, common_name(role, name), role.value)
    if role is Role.NODE:
        list_node(connection, name, extensions or {}, pull_only=for_puppet)
    return certificate


def list_node(connection: Connection, name: str, extensions: Mapping[str, str], *, pull_only: bool) -> None:
    add_node(connection, name, extensions, pull_only=pull_only)
    delete_request(connection, name)


def certificate_der(row: CertificateRow) -> bytes:
    return x509.load_pem_x509_certificate(row["pem"].encode()).public_bytes(Encoding.DER)


def require_member(connection: Connection, holder: Identity) -> CertificateRow:
    """The newest certificate of the holder's name and key.

    It goes by the key, since a restored database lacks the serial numbers that were issued after its backup.
    """
    held = [row for row in certificates_of_key(connection, key_fingerprint(holder.key)) if row["name"] == holder.name]
    live = [row for row in held if row["revoked_at"] is None]
    if not live or any(row["serial"] == holder.serial and row["revoked_at"] is not None for row in held):
        raise Forbidden(f"The certificate of {holder.name} is revoked or unknown")
    return live[0]


def renew(connection: Connection, authority: Authority, holder: Identity, days: float) -> bytes:
    """The same key, name and extensions: a renewal can ask for nothing new."""
    lock(connection, f"identity {holder.name}")
    newest = require_member(connection, holder)
    on_record = x509.load_pem_x509_certificate(newest["pem"].encode())
    if newest["issued_at"] > time.time() - RENEWAL_SECONDS and authority.has_issued(on_record):
        return newest["pem"].encode()
    name, extensions = holder.name.rpartition(":")[2], identity_of(on_record).extensions
    return authority.sign(
        connection, holder.key, holder.role, name, days, hosts=hosts_of(newest), extensions=extensions
    )


def hosts_of(row: CertificateRow) -> list[str]:
    """The names under which a service's certificate serves TLS."""
    return [
        str(entry.value)
        for extension in x509.load_pem_x509_certificate(row["pem"].encode()).extensions
        if isinstance(extension.value, x509.SubjectAlternativeName) and row["role"] != Role.NODE
        for entry in extension.value
        if isinstance(entry, x509.DNSName | x509.IPAddress)
    ]


def revoke(connection: Connection, name: str) -> None:
    """Revokes every certificate with this common name, and has its broker user deleted."""
    lock(connection, f"identity {name}")
    if not revoke_name(connection, name):
        raise NotFound(f"{name!r} has no certificate")
    drop_user(connection, name)
    forget_holder(connection, name)
    note_change(connection)


def retire_node(connection: Connection, cipher: ColumnCipher, name: str) -> None:
    """Its reports stay until they age out. Nothing else is left for a later node of that name to inherit."""
    if claim_node(connection, name) is None:
        raise NotFound(f"No node is named {name!r}")
    # A node that came from PuppetDB alone has no certificate.
    if live_certificate(connection, name):
        revoke(connection, name)
    publish_exports(connection, cipher, name, [])
    forget_facts(connection, name)
    skip_node(connection, name, "The node was retired", time.time())
    mark_retired(connection, name)
