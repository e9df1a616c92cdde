"""Decides on certificate requests: by join token, by the autosign policy, or by an operator's approval."""

import time
from dataclasses import dataclass
from typing import Final

import structlog
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from cryptography.x509.oid import NameOID
from sqlalchemy import Connection, func, select, update

from muster_orchestrator.context import AppContext
from muster_orchestrator.store.database import Record, fetch_all, fetch_one, lock, upsert
from muster_orchestrator.store.tables import broker_users, certificates, enrolments
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import PUPPET_DAYS, admit, live_certificate
from muster_orchestrator.trust.tokens import spend_join_token
from muster_proto.errors import Conflict, Forbidden, NotFound, Refused, Unavailable
from muster_proto.pki.extensions import AUTHORISATION_ARC, trusted_extensions
from muster_proto.pki.identity import Role, common_name
from muster_proto.pki.keys import PublicKey, key_fingerprint, usable_key
from muster_proto.runtime.programs import run_program

MAX_CSR_BYTES: Final = 32_000
MAX_PENDING: Final = 10_000
log = structlog.get_logger()


@dataclass(frozen=True)
class CertificateRequest:
    name: str
    key: PublicKey
    extensions: dict[str, str]
    csr: bytes
    from_puppet: bool = False
    """Puppet's agent sent it, through a gateway."""


@dataclass(frozen=True)
class Admission:
    name: str
    """With its role, as the broker knows it."""
    role: Role
    certificate: bytes


def read_csr(content: bytes) -> CertificateRequest:
    if len(content) > MAX_CSR_BYTES:
        raise Refused(f"A certificate request may have at most {MAX_CSR_BYTES:,} bytes")
    try:
        csr = x509.load_pem_x509_csr(content)
        (name,) = (str(attribute.value) for attribute in csr.subject.get_attributes_for_oid(NameOID.COMMON_NAME))
        key, signed, requested = usable_key(csr.public_key()), csr.is_signature_valid, list(csr.extensions)
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension):
        raise Refused("This is not a certificate request in PEM with one common name") from None
    if not signed:
        raise Refused("The certificate request is not signed by its own key")
    for extension in requested:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            raise Forbidden("A certificate request may not ask for alternative names")
        if extension.oid.dotted_string.startswith(AUTHORISATION_ARC):
            raise Forbidden("A certificate request may not ask for authorisation extensions")
    extensions = trusted_extensions(requested)
    if any("\0" in value for value in extensions.values()):
        raise Refused("A certificate extension may not hold a NUL character")
    return CertificateRequest(common_name(Role.NODE, name), key, extensions, content)


def enrol(context: AppContext, applicant: CertificateRequest, token: str) -> Admission | None:
    """None while the request awaits approval. Asking again with the same key gives the same answer."""
    with context.database.read() as connection:
        if known := _already_admitted(connection, applicant):
            return known
        if not token:
            _check_name_is_free(connection, applicant, Role.NODE)
            _check_may_wait(connection, applicant)
    allowed = not token and _policy_allows(context.settings.autosign, context.settings.autosign_seconds, applicant)
    with context.database.write() as connection:
        lock(connection, f"identity {applicant.name}")
        if known := _already_admitted(connection, applicant):
            return known
        if token:
            spent = spend_join_token(connection, token)
            return _admit(context, connection, applicant, Role(spent["role"]), f"join token {spent['id']}")
        if allowed:
            return _admit(context, connection, applicant, Role.NODE, "autosign")
        _check_may_wait(connection, applicant)
        request = {
            "name": applicant.name,
            "public_key": applicant.key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
            "key_fingerprint": key_fingerprint(applicant.key),
            "extensions": applicant.extensions,
            "state": "pending",
            "requested_at": time.time(),
            "from_puppet": applicant.from_puppet,
        }
        upsert(connection, enrolments, [request])
    return None


def _already_admitted(connection: Connection, applicant: CertificateRequest) -> Admission | None:
    same_key = select(certificates).where(certificates.c.key_fingerprint == key_fingerprint(applicant.key))
    for row in fetch_all(connection, same_key.order_by(certificates.c.issued_at.desc())):
        if row["revoked_at"] is not None:
            raise Forbidden(f"This key was revoked with {row['name']}. Remove the node's key and enrol again.")
        if row["from_puppet"] and not applicant.from_puppet:
            raise Conflict(f"This key has the Puppet certificate of {row['name']}. Set puppet_ssldir to adopt it.")
        if row["name"] == common_name(Role(row["role"]), applicant.name) and row["expires_at"] > time.time():
            return Admission(row["name"], Role(row["role"]), row["pem"].encode())
    return None


def _check_name_is_free(connection: Connection, applicant: CertificateRequest, role: Role) -> None:
    name = common_name(role, applicant.name)
    held = live_certificate(connection, name)
    if held and held["key_fingerprint"] != key_fingerprint(applicant.key):
        raise Conflict(f"{name} is already enrolled with another key. Retire it first.")
    leaving = select(broker_users.c.name).where(broker_users.c.name == name, ~broker_users.c.wanted)
    if connection.scalar(leaving):
        raise Unavailable(f"The broker has yet to drop the last holder of the name {name}")


def _check_may_wait(connection: Connection, applicant: CertificateRequest) -> None:
    waiting = fetch_one(connection, select(enrolments).where(enrolments.c.name == applicant.name))
    if waiting is None:
        if connection.execute(select(func.count()).select_from(enrolments)).scalar_one() >= MAX_PENDING:
            raise Unavailable(f"{MAX_PENDING:,} requests already await approval")
    elif waiting["key_fingerprint"] == key_fingerprint(applicant.key):
        if waiting["state"] == "rejected":
            raise Forbidden(f"An operator rejected the request of {applicant.name}")
        # What an operator has been shown must be what an approval signs.
        if waiting["extensions"] != applicant.extensions:
            raise Conflict(f"A request for {applicant.name} with other extensions awaits approval")
    elif waiting["state"] == "pending":
        raise Conflict(f"A request for {applicant.name} with another key awaits approval")


def _admit(
    context: AppContext, connection: Connection, applicant: CertificateRequest, role: Role, actor: str
) -> Admission:
    _check_name_is_free(connection, applicant, role)
    if applicant.from_puppet and role is not Role.NODE:
        raise Forbidden(f"Puppet's agent can't enrol with a join token for a {role}")
    certificate = admit(
        connection,
        context.authority,
        applicant.key,
        role,
        applicant.name,
        PUPPET_DAYS if applicant.from_puppet else context.settings.certificate_days,
        hosts=context.settings.gateway_names if role is Role.GATEWAY else (),
        extensions=applicant.extensions,
        for_puppet=applicant.from_puppet,
    )
    name = common_name(role, applicant.name)
    audit.record(connection, actor, "enrol", name, key=key_fingerprint(applicant.key))
    return Admission(name, role, certificate)


def _policy_allows(program: str, seconds: float, applicant: CertificateRequest) -> bool:
    """Puppet's contract: the name as the one argument, the request on standard input, and exit 0 to sign."""
    if not program:
        return False
    try:
        return run_program([program, applicant.name], input=applicant.csr, timeout=seconds).status == 0
    except TimeoutError:
        log.warning("autosign_timed_out", name=applicant.name, seconds=seconds)
    except OSError as error:
        log.error("autosign_failed", program=program, reason=error.strerror)
    return False


def _request(connection: Connection, name: str) -> Record:
    lock(connection, f"identity {name}")
    request = fetch_one(connection, select(enrolments).where(enrolments.c.name == name))
    if request is None:
        raise NotFound(f"No request from {name!r} awaits approval")
    return request


def approve(context: AppContext, connection: Connection, name: str, fingerprint: str | None, actor: str) -> None:
    request = _request(connection, name)
    if fingerprint is not None and fingerprint.replace(":", "").lower() != request["key_fingerprint"]:
        raise Conflict(f"The key of the request from {name} has the fingerprint {request['key_fingerprint']}")
    key = usable_key(load_pem_public_key(request["public_key"].encode()))
    applicant = CertificateRequest(name, key, request["extensions"], b"", request["from_puppet"])
    _admit(context, connection, applicant, Role.NODE, actor)


def reject(connection: Connection, name: str, actor: str) -> None:
    _request(connection, name)
    connection.execute(update(enrolments).where(enrolments.c.name == name).values(state="rejected"))
    audit.record(connection, actor, "reject", name)
