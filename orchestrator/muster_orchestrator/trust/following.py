"""The certificates of a member that asks for the fleet's current keys."""

import time

from cryptography import x509
from sqlalchemy import Connection

from muster_orchestrator.store.certificates import certificates_of_key
from muster_orchestrator.store.key_holders import note_holder
from muster_orchestrator.trust.authority import BROKER_DAYS, Authority
from muster_orchestrator.trust.keyring import KeyKind
from muster_orchestrator.trust.members import hosts_of, renew, require_member
from muster_proto.pki.certificates import pem
from muster_proto.pki.identity import Identity, Role, identity_of
from muster_proto.pki.keys import key_fingerprint


def follow(
    connection: Connection, authority: Authority, der: bytes, revision: int, *, days: float, instance: str = ""
) -> bytes:
    """Notes the revision that a member holds, and gives its certificate in PEM, a new one if that is due.

    It goes by the key on record, so a retired CA can vouch for nobody here: it only lets the holder be named.
    """
    certificate = x509.load_der_x509_certificate(der)
    holder, is_current = identity_of(certificate), authority.has_issued(certificate)
    require_member(connection, holder)
    note_holder(connection, holder.name, instance if holder.role is Role.WORKER else "", revision if is_current else 0)
    if is_current and holder.not_after - time.time() > (holder.not_after - holder.not_before) / 3:
        return pem(certificate)
    return renew(connection, authority, holder, BROKER_DAYS if holder.role is Role.BROKER else days)


def gateway_certificate(connection: Connection, authority: Authority, gateway: Identity, days: float) -> bytes:
    """What a gateway shows until the former CA is retired, since some of Puppet's agents may know no other."""
    former = authority.ring.keys[KeyKind.CA].former
    if not former:
        return b""
    issuer = former[-1].issuer()
    for row in certificates_of_key(connection, key_fingerprint(gateway.key)):
        is_fresh = row["revoked_at"] is None and row["expires_at"] - time.time() > days * 86_400 / 3
        if is_fresh and x509.load_pem_x509_certificate(row["pem"].encode()).issuer == issuer.certificate.subject:
            return row["pem"].encode()
    hosts = hosts_of(require_member(connection, gateway))
    name = gateway.name.rpartition(":")[2]
    return authority.sign(connection, gateway.key, Role.GATEWAY, name, days, hosts=hosts, issuer=issuer)
