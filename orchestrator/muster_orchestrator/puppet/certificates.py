"""The CA's work for Puppet's agents, and the moves of a node between their agent and ours."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import AttributeOID
from sqlalchemy import Connection

from muster_orchestrator.context import AppContext
from muster_orchestrator.enrolment import enrol, read_csr
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.nodes import claim_node, set_pull_only
from muster_orchestrator.store.broker_users import drop_user, want_user
from muster_orchestrator.store.certificates import (
    add_certificate,
    find_certificate,
    live_certificate,
    puppet_certificate,
    revocations,
)
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.key_holders import note_holder
from muster_orchestrator.store.upper_crls import read_upper_crls
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.authority import UPPER_CRLS_FILE, certificate_row
from muster_orchestrator.trust.keyring import KeyKind
from muster_orchestrator.trust.members import PUPPET_DAYS, RENEWAL_SECONDS, list_node, require_member
from muster_proto.errors import Conflict, NotFound, Refused, Unavailable
from muster_proto.messages import PuppetFiles, PuppetTrust
from muster_proto.pki.certificates import BACKDATING, Issuer, fingerprint, pem
from muster_proto.pki.identity import Identity, Role, identity_of
from muster_proto.pki.keys import SHA256, key_fingerprint


def submit(context: AppContext, name: str, csr: bytes) -> None:
    """A join token may stand as the request's challengePassword."""
    request = replace(read_csr(csr), from_puppet=True)
    if request.name != name:
        raise Refused(f"The request is for {request.name}, and was sent for another name")
    try:
        attribute = x509.load_pem_x509_csr(csr).attributes.get_attribute_for_oid(AttributeOID.CHALLENGE_PASSWORD)
        password = attribute.value.decode().strip()
    except (x509.AttributeNotFound, ValueError):
        password = ""
    enrol(context, request, password if password.startswith("muster_") else "")


def introduce(connection: Connection, holder: Identity, der: bytes) -> bool:
    """Records a certificate that Puppet's CA signed, and gives whether it was new."""
    lock(connection, f"identity {holder.name}")
    known = find_certificate(connection, holder.serial)
    if known is not None:
        if known["revoked_at"] is not None:
            raise Conflict(f"The certificate of {holder.name} is revoked")
        if known["name"] != holder.name:
            raise Conflict(f"The certificate of {holder.name} has the serial number of {known['name']}'s")
        return False
    held = live_certificate(connection, holder.name)
    if held and held["key_fingerprint"] != key_fingerprint(holder.key):
        raise Conflict(f"{holder.name} is already enrolled with another key. Retire it first.")
    add_certificate(connection, certificate_row(x509.load_der_x509_certificate(der)))
    if held is None:
        list_node(connection, holder.name, holder.extensions, pull_only=True)
    else:
        note_change(connection)
    return True


def renew(context: AppContext, connection: Connection, holder: Identity) -> bytes:
    lock(connection, f"identity {holder.name}")
    newest = puppet_certificate(connection, holder.name)
    if newest is None or newest["key_fingerprint"] != key_fingerprint(holder.key):
        raise Conflict(f"The certificate of {holder.name} is revoked or unknown")
    is_recent = newest["serial"] != holder.serial and newest["issued_at"] > time.time() - RENEWAL_SECONDS
    if is_recent and context.authority.has_issued(x509.load_pem_x509_certificate(newest["pem"].encode())):
        return newest["pem"].encode()
    return context.authority.sign(
        connection, holder.key, Role.NODE, holder.name, PUPPET_DAYS, extensions=holder.extensions, for_puppet=True
    )


def current_certificate(context: AppContext, name: str) -> bytes:
    """In PEM, or empty. One from an earlier CA is replaced, for an agent that has dropped it to start afresh."""
    with context.database.read() as connection:
        found = puppet_certificate(connection, name)
    if found is None:
        return b""
    certificate = x509.load_pem_x509_certificate(found["pem"].encode())
    if context.authority.has_issued(certificate):
        return pem(certificate)
    with context.database.write() as connection:
        return renew(context, connection, identity_of(certificate))


def lacking_files(context: AppContext, holder: Identity, held: PuppetTrust) -> PuppetFiles:
    """What an agent needs to follow a rotation of the CA. One that needs nothing is noted as having done so."""
    context.keys.refresh()
    authority, files = context.authority, PuppetFiles()
    if not authority.ring.keys[KeyKind.CA].changed:
        return files
    if _fingerprints(authority.ca) != _fingerprints(authority.ca + authority.ring.retired_cas) & set(held.trusted):
        files.ca, files.crl = authority.ca, revocation_lists(context)
    with context.database.write() as connection:
        require_member(connection, holder)
        if not authority.has_issued(x509.load_der_x509_certificate(held.certificate)):
            files.certificate = renew(context, connection, holder)
        if not files.ByteSize():
            note_holder(connection, holder.name, "", authority.ring.revision)
    return files


def _fingerprints(certificates: bytes) -> set[str]:
    return set(map(fingerprint, x509.load_pem_x509_certificates(certificates)))


def revocation_lists(context: AppContext) -> bytes:
    """In PEM, the CA's own first. During a rotation, there is one from each CA."""
    issuers = [key.issuer() for key in context.authority.ring.keys[KeyKind.CA].accepted]
    with context.database.read() as connection:
        upper = read_upper_crls(connection) if any(issuer.above for issuer in issuers) else b""
        revoked = [
            x509.RevokedCertificateBuilder(int(serial, 16), datetime.fromtimestamp(at, UTC)).build()
            for serial, at in revocations(connection).items()
        ]
    if upper is None:
        # An agent would keep a short chain, and then trust no server.
        raise Unavailable(
            "The database lacks the CRLs of the CAs above the fleet's. Start the replica that has "
            f"{UPPER_CRLS_FILE} in its state folder, or run `muster ca import` again."
        )
    return b"".join(_revocation_list(issuer, revoked) for issuer in issuers) + upper


def _revocation_list(issuer: Issuer, revoked: list[x509.RevokedCertificate]) -> bytes:
    """Agents keep their copy for good, so it lasts as long as the CA."""
    authority, now = issuer.certificate, datetime.now(UTC)
    builder = (
        x509.CertificateRevocationListBuilder(
            authority.subject, now - BACKDATING, authority.not_valid_after_utc, revoked_certificates=revoked
        )
        .add_extension(issuer.key_identifier(), critical=False)
        .add_extension(x509.CRLNumber(int(now.timestamp())), critical=False)
    )
    return builder.sign(issuer.key, SHA256).public_bytes(Encoding.PEM)


def adopt(connection: Connection, holder: Identity, der: bytes) -> bytes:
    """The node's certificate now serves muster's agent, and no gateway speaks for it. Gives it in PEM."""
    introduce(connection, holder, der)
    want_user(connection, holder.name, Role.NODE.value)
    if set_pull_only(connection, holder.name, False):
        note_change(connection)
        audit.record(connection, holder.name, "adopt", holder.name)
    return pem(x509.load_der_x509_certificate(der))


def revert(connection: Connection, name: str) -> None:
    """Hands an adopted node back to Puppet's agent, and cuts ours off from the broker."""
    lock(connection, f"identity {name}")
    if claim_node(connection, name) is None:
        raise NotFound(f"No node is named {name!r}")
    if puppet_certificate(connection, name) is None:
        raise Conflict(f"{name} has no Puppet certificate. Retire it, and enrol Puppet's agent under its name.")
    set_pull_only(connection, name, True)
    drop_user(connection, name)
    note_change(connection)
