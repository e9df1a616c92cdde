"""Making certificate requests and certificates. Whom to give one is the orchestrator's decision."""

import hashlib
import ipaddress
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Final

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from muster_proto.pki.extensions import oid_named, text_extension
from muster_proto.pki.identity import ROLE_URI, Role, common_name
from muster_proto.pki.keys import SHA256, PrivateKey, PublicKey, make_key, usable_key

BACKDATING: Final = timedelta(days=1)
NO_HOST: Final = "node.invalid"
"""Without any host name, Puppet's agent would go by the common name, and a node named `puppet` could be its server."""


def pem(item: x509.Certificate | x509.CertificateSigningRequest) -> bytes:
    return item.public_bytes(Encoding.PEM)


def fingerprint(certificate: x509.Certificate) -> str:
    return hashlib.sha256(certificate.public_bytes(Encoding.DER)).hexdigest()


def make_csr(
    key: PrivateKey, name: str, extensions: Mapping[str, str] | None = None, attributes: Mapping[str, str] | None = None
) -> bytes:
    """A request in PEM for a common name. Extensions and attributes go by short name or OID."""
    builder = x509.CertificateSigningRequestBuilder().subject_name(_subject(name))
    for extension, text in (extensions or {}).items():
        builder = builder.add_extension(text_extension(extension, text), critical=False)
    for attribute, text in (attributes or {}).items():
        builder = builder.add_attribute(oid_named(attribute), text.encode())
    return pem(builder.sign(key, SHA256))


@dataclass(frozen=True)
class Issuer:
    """A CA's key and certificate."""

    key: PrivateKey
    certificate: x509.Certificate
    above: bytes = b""
    """The certificates up to the root, in PEM."""

    @classmethod
    def create(cls, name: str = "muster CA", lifetime: timedelta = timedelta(days=15 * 365)) -> "Issuer":
        key = make_key()
        builder = _builder(_subject(name), _subject(name), key.public_key(), lifetime, authority=True)
        return cls(key, builder.sign(key, SHA256))

    def issue(
        self,
        key: PublicKey,
        role: Role,
        name: str,
        *,
        lifetime: timedelta = timedelta(days=90),
        hosts: Sequence[str] = (),
        extensions: Mapping[str, str] | None = None,
        for_puppet: bool = False,
    ) -> x509.Certificate:
        """`name` is without the role. Only a certificate with `hosts` can serve TLS. Puppet's name no role."""
        builder = _builder(_subject(common_name(role, name)), self.certificate.subject, key, lifetime, authority=False)
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH, *([ExtendedKeyUsageOID.SERVER_AUTH] if hosts else [])]
        marks = [] if for_puppet else [x509.UniformResourceIdentifier(ROLE_URI + role)]
        names = hosts or ([NO_HOST] if role is Role.NODE else [])
        added: Iterable[x509.ExtensionType] = (
            x509.SubjectAlternativeName([*marks, *map(_host, names)]),
            x509.ExtendedKeyUsage(uses),
            self.key_identifier(),
            *(text_extension(extension, text) for extension, text in (extensions or {}).items()),
        )
        for extension in added:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self.key, SHA256)

    def vouch_for(self, successor: x509.Certificate) -> x509.Certificate:
        """A certificate for another CA's name and key, by which whoever trusts only this one can trust that."""
        key, lifetime = usable_key(successor.public_key()), successor.not_valid_after_utc - datetime.now(UTC)
        builder = _builder(successor.subject, self.certificate.subject, key, lifetime, authority=True)
        return builder.add_extension(self.key_identifier(), critical=False).sign(self.key, SHA256)

    def key_identifier(self) -> x509.AuthorityKeyIdentifier:
        """An imported CA may have worked its own out in another way, and OpenSSL wants the two to match."""
        for extension in self.certificate.extensions:
            if isinstance(extension.value, x509.SubjectKeyIdentifier):
                return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key())


def _subject(name: str) -> x509.Name:
    # Host names run past X.509's 64 characters, and Puppet's certificates have always let them.
    with warnings.catch_warnings(action="ignore"):
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name, _validate=False)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: PublicKey, lifetime: timedelta, *, authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=authority,
        crl_sign=authority,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(issuer, subject, key, x509.random_serial_number(), now - BACKDATING, now + lifetime)
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key), critical=False)
    )
