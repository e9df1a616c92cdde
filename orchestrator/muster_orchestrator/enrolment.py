"""Decides on certificate requests: by join token, by the autosign policy, or by an operator's approval."""

import time
from dataclasses import dataclass
from typing import Final

import structlog
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_public_key
from cryptography.x509.oid import NameOID
from sqlalchemy import Connection

from muster_model.states import EnrolmentState
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.broker_users import is_being_dropped
from muster_orchestrator.store.certificates import certificates_of_key, live_certificate
from muster_orchestrator.store.database import (
    lock,
)
from muster_orchestrator.store.enrolments import count_requests, find_request, reject_request, save_request
from muster_orchestrator.store.rows import EnrolmentRow
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import PUPPET_DAYS, admit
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
    """A checked request to join the fleet."""

    name: str
    key: PublicKey
    extensions: dict[str, str]
    csr: bytes
    from_puppet: bool = False
    """Puppet's agent sent it, through a gateway."""


@dataclass(frozen=True)
class Admission:
    """A certificate that a request was granted, in PEM."""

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


def enrol(context: AppContext, request: CertificateRequest, token: str) -> Admission | None:
    """None while the request awaits approval. Asking again with the same key gives the same answer."""
    with context.database.read() as connection:
        if known := _already_admitted(connection, request):
            return known
        if not token:
            _check_name_is_free(connection, request, Role.NODE)
            _check_may_wait(connection, request)
    allowed = not token and _policy_allows(context.settings.autosign, context.settings.autosign_seconds, request)
    with context.database.write() as connection:
        lock(connection, f"identity {request.name}")
        if known := _already_admitted(connection, request):
            return known
        if token:
            spent = spend_join_token(connection, token)
            return _admit(context, connection, request, Role(spent["role"]), f"join token {spent['id']}")
        if allowed:
            return _admit(context, connection, request, Role.NODE, "autosign")
        _check_may_wait(connection, request)
        row: EnrolmentRow = {
            "name": request.name,
            "public_key": request.key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode(),
            "key_fingerprint": key_fingerprint(request.key),
            "extensions": request.extensions,
            "state": EnrolmentState.PENDING,
            "requested_at": time.time(),
            "from_puppet": request.from_puppet,
        }
        save_request(connection, row)
    return None


def _already_admitted(connection: Connection, request: CertificateRequest) -> Admission | None:
    for row in certificates_of_key(connection, key_fingerprint(request.key)):
        if row["revoked_at"] is not None:
            raise Forbidden(f"This key was revoked with {row['name']}. Remove the node's key and enrol again.")
        if row["from_puppet"] and not request.from_puppet:
            raise Conflict(f"This key has the Puppet certificate of {row['name']}. Set puppet_ssldir to adopt it.")
        if row["name"] == common_name(Role(row["role"]), request.name) and row["expires_at"] > time.time():
            return Admission(row["name"], Role(row["role"]), row["pem"].encode())
    return None


def _check_name_is_free(connection: Connection, request: CertificateRequest, role: Role) -> None:
    name = common_name(role, request.name)
    held = live_certificate(connection, name)
    if held and held["key_fingerprint"] != key_fingerprint(request.key):
        raise Conflict(f"{name} is already enrolled with another key. Retire it first.")
    if is_being_dropped(connection, name):
        raise Unavailable(f"The broker has yet to drop the last holder of the name {name}")


def _check_may_wait(connection: Connection, request: CertificateRequest) -> None:
    waiting = find_request(connection, request.name)
    if waiting is None:
        if count_requests(connection) >= MAX_PENDING:
            raise Unavailable(f"{MAX_PENDING:,} requests already await approval")
    elif waiting["key_fingerprint"] == key_fingerprint(request.key):
        if waiting["state"] == EnrolmentState.REJECTED:
            raise Forbidden(f"An operator rejected the request of {request.name}")
        # What an operator has been shown must be what an approval signs.
        if waiting["extensions"] != request.extensions:
            raise Conflict(f"A request for {request.name} with other extensions awaits approval")
    elif waiting["state"] == EnrolmentState.PENDING:
        raise Conflict(f"A request for {request.name} with another key awaits approval")


def _admit(
    context: AppContext, connection: Connection, request: CertificateRequest, role: Role, actor: str
) -> Admission:
    _check_name_is_free(connection, request, role)
    if request.from_puppet and role is not Role.NODE:
        raise Forbidden(f"Puppet's agent can't enrol with a join token for a {role}")
    certificate = admit(
        connection,
        context.authority,
        request.key,
        role,
        request.name,
        PUPPET_DAYS if request.from_puppet else context.settings.certificate_days,
        hosts=context.settings.gateway_names if role is Role.GATEWAY else (),
        extensions=request.extensions,
        for_puppet=request.from_puppet,
    )
    name = common_name(role, request.name)
    audit.record(connection, actor, "enrol", name, key=key_fingerprint(request.key))
    return Admission(name, role, certificate)


def _policy_allows(program: str, seconds: float, request: CertificateRequest) -> bool:
    """Puppet's contract: the name as the one argument, the request on standard input, and exit 0 to sign."""
    if not program:
        return False
    try:
        return run_program([program, request.name], input=request.csr, timeout=seconds).status == 0
    except TimeoutError:
        log.warning("autosign_timed_out", name=request.name, seconds=seconds)
    except OSError as error:
        log.error("autosign_failed", program=program, reason=error.strerror)
    return False


def check_request(connection: Connection, name: str, fingerprint: str | None, *, if_pending: bool) -> EnrolmentRow:
    """Locks a request, and refuses it unless it is still what an operator was shown."""
    lock(connection, f"identity {name}")
    row = find_request(connection, name)
    if row is None:
        raise NotFound(f"No request from {name!r} awaits approval")
    if fingerprint is not None and fingerprint.replace(":", "").lower() != row["key_fingerprint"]:
        raise Conflict(f"The key of the request from {name} has the fingerprint {row['key_fingerprint']}")
    if if_pending and row["state"] == EnrolmentState.REJECTED:
        raise Conflict(f"The request from {name} has been rejected meanwhile. `muster node approve` overrules that.")
    return row


def approve(
    context: AppContext,
    connection: Connection,
    name: str,
    fingerprint: str | None,
    actor: str,
    *,
    if_pending: bool = False,
) -> None:
    row = check_request(connection, name, fingerprint, if_pending=if_pending)
    key = usable_key(load_pem_public_key(row["public_key"].encode()))
    request = CertificateRequest(name, key, row["extensions"], b"", row["from_puppet"])
    _admit(context, connection, request, Role.NODE, actor)


def reject(connection: Connection, name: str, actor: str) -> None:
    check_request(connection, name, None, if_pending=False)
    reject_request(connection, name)
    audit.record(connection, actor, "reject", name)
