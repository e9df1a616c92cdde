"""Who a certificate names, in which role, and whether the fleet's CA vouches for it."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Final

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.x509.oid import NameOID

from muster_proto.errors import Refused
from muster_proto.pki.extensions import trusted_extensions
from muster_proto.pki.keys import PublicKey, usable_key

ROLE_URI: Final = "urn:muster:role:"
NAME: Final = re.compile(r"[a-z0-9_][a-z0-9_.-]{0,199}")
ENVIRONMENT: Final = re.compile(r"[A-Za-z0-9_]{1,100}")
REMEMBERED_CERTIFICATES: Final = 20_000


class UnknownIssuer(Refused):
    """A certificate from no CA that is trusted here, which may be a new one of the fleet's."""


class Role(StrEnum):
    """What a certificate's holder is in the fleet, which decides what it may send."""

    NODE = "node"
    WORKER = "worker"
    ORCHESTRATOR = "orchestrator"
    GATEWAY = "gateway"
    OPERATOR = "operator"
    BROKER = "broker"


@dataclass(frozen=True, slots=True)
class Identity:
    """What a verified certificate says of its holder."""

    name: str
    """The certificate's common name, which is also its broker user."""
    role: Role
    serial: str
    not_before: float
    not_after: float
    extensions: Mapping[str, str]
    """`$trusted['extensions']`."""
    key: PublicKey
    from_puppet: bool = False
    """The certificate names no role: it was made for Puppet's own agent."""


def common_name(role: Role, name: str) -> str:
    """A service's name starts with its role and a colon, so no node can ever share a service's broker user."""
    if not NAME.fullmatch(name):
        raise Refused(f"{name[:80]!r} is not a valid name: use up to 200 lower-case letters, digits, '.', '-' and '_'")
    return name if role is Role.NODE else f"{role}:{name}"


def check_environment(name: str) -> str:
    if not ENVIRONMENT.fullmatch(name):
        raise Refused(f"{name[:80]!r} is not a valid environment: use up to 100 letters, digits and '_'")
    return name


def identity_of(certificate: x509.Certificate) -> Identity:
    """What a certificate claims. Only `Trust` says whether to believe it."""
    names = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    name = str(names[0].value) if len(names) == 1 else ""
    named = _role(certificate)
    role = named or Role.NODE
    if common_name(role, name.removeprefix(f"{role}:")) != name:
        raise Refused(f"The certificate of {name} is not named for its role, {role}")
    return Identity(
        name,
        role,
        format(certificate.serial_number, "x"),
        certificate.not_valid_before_utc.timestamp(),
        certificate.not_valid_after_utc.timestamp(),
        trusted_extensions(certificate.extensions),
        usable_key(certificate.public_key()),
        named is None,
    )


def _role(certificate: x509.Certificate) -> Role | None:
    roles: list[str] = []
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.BasicConstraints) and extension.value.ca:
            raise Refused("A CA's certificate is not an identity")
        if isinstance(extension.value, x509.SubjectAlternativeName):
            uris = extension.value.get_values_for_type(x509.UniformResourceIdentifier)
            roles += [uri.removeprefix(ROLE_URI) for uri in uris if uri.startswith(ROLE_URI)]
    if len(roles) > 1 or not set(roles) <= set(Role):
        raise Refused("A certificate must have one known role at most")
    return Role(roles[0]) if roles else None


class Trust:
    """The fleet's CA certificates, and the serial numbers that were revoked."""

    def __init__(self, ca: bytes, revoked: Iterable[str] = ()) -> None:
        self.revoked = frozenset(revoked)
        self.adopted: frozenset[str] = frozenset()
        self.use(ca)

    def use(self, ca: bytes) -> None:
        """Trusts these CAs from now on, and no others."""
        chain = x509.load_pem_x509_certificates(ca)
        # What a root above the fleet's CA signs for others is no member of the fleet.
        above = {each.issuer for each in chain if each.issuer != each.subject}
        self._issuers = [each for each in chain if each.subject not in above]
        self._issued = lru_cache(REMEMBERED_CERTIFICATES)(self._check_issuer)

    def identify(self, certificate: bytes) -> Identity:
        """The holder of a certificate in DER, if it is good now."""
        identity = self._issued(certificate)
        if identity.serial in self.revoked:
            raise Refused(f"The certificate of {identity.name} is revoked")
        if not identity.not_before <= time.time() <= identity.not_after:
            raise Refused(f"The certificate of {identity.name} has expired, or a clock is wrong")
        return identity

    def puppet_node(self, certificate: bytes) -> Identity:
        """As `identify`, for the only nodes that a gateway may speak for: those that run Puppet's agent."""
        identity = self.identify(certificate)
        if not identity.from_puppet:
            raise Refused(f"{identity.name} is not a node of Puppet's, so no gateway speaks for it")
        if identity.serial in self.adopted:
            raise Refused(f"{identity.name} has moved to muster's agent. `muster migrate revert` moves it back.")
        return identity

    def _check_issuer(self, der: bytes) -> Identity:
        try:
            certificate = x509.load_der_x509_certificate(der)
            if any(_issued_by(certificate, issuer) for issuer in self._issuers):
                return identity_of(certificate)
        except (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
            raise Refused("The certificate is malformed") from None
        raise UnknownIssuer("The certificate is not from this fleet's CA")


def _issued_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True
