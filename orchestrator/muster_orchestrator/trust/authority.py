"""The CA and the fleet's secrets, which live in files and never in the database."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Final

import msgspec
from cryptography import x509
from sqlalchemy import Connection

from muster_orchestrator.store.certificates import add_certificate
from muster_orchestrator.store.rows import CertificateRow
from muster_orchestrator.trust.keyring import Key, KeyKind, KeyRing
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused
from muster_proto.messages import Enrolment
from muster_proto.pki.certificates import Issuer, fingerprint, pem
from muster_proto.pki.identity import Role, identity_of
from muster_proto.pki.keys import PublicKey, key_fingerprint
from muster_proto.runtime.storage import read_record, write_file, write_record
from muster_proto.wire.sealing import SealKey, make_secret

FIRST_FORMAT: Final = 1
FORMAT: Final = 2
FIRST_SECRETS: Final = ("pool", "seal", "storage")
BROKER_DAYS: Final = 5 * 365
SECRETS_FILE: Final = "secrets.json"
UPPER_CRLS_FILE: Final = "upper-crls.pem"
"""Where release 1 kept the CRLs of the CAs above an imported one."""


@dataclass(frozen=True)
class Authority:
    """The CA that signs the fleet's certificates, with the secrets that members and the database are keyed by.

    Until the first rotation they are in three files. From then on secrets.json holds the whole ring, so that one write
    takes each step, and ca.pem and ca-key.pem are copies.
    """

    ring: KeyRing

    @classmethod
    def create(cls, folder: Path, issuer: Issuer | None) -> None:
        secrets = {name: make_secret() for name in FIRST_SECRETS}
        cls(KeyRing.first(Key.of(issuer or Issuer.create()), *secrets.values())).write_copies(folder)
        # Written last, since it is what marks the folder as complete.
        write_record(folder / SECRETS_FILE, FIRST_FORMAT, {name: secret.hex() for name, secret in secrets.items()})

    @classmethod
    def load(cls, folder: Path) -> "Authority | None":
        secrets = read_record(folder / SECRETS_FILE, FORMAT)
        if secrets is None:
            return None
        try:
            if "ring" in secrets:
                ring = msgspec.convert(secrets["ring"], KeyRing)
            else:
                ca = Key((folder / "ca-key.pem").read_bytes(), (folder / "ca.pem").read_bytes())
                ring = KeyRing.first(ca, *(bytes.fromhex(secrets[name]) for name in FIRST_SECRETS))
            ring.keys[KeyKind.CA].current.issuer()
        except (OSError, ValueError, KeyError, msgspec.ValidationError) as error:
            raise Refused(f"The CA in {folder} is damaged ({error}). Restore the folder from a backup.") from None
        return cls(ring)

    def save(self, folder: Path) -> None:
        write_record(folder / SECRETS_FILE, FORMAT, {"ring": msgspec.to_builtins(self.ring)})
        self.write_copies(folder)

    def write_copies(self, folder: Path) -> None:
        copies = (("ca-key.pem", self.ring.keys[KeyKind.CA].current.secret, 0o600), ("ca.pem", self.ca, 0o644))
        for name, content, mode in copies:
            if not (folder / name).exists() or (folder / name).read_bytes() != content:
                write_file(folder / name, content, mode)

    @cached_property
    def issuer(self) -> Issuer:
        return self.ring.keys[KeyKind.CA].current.issuer()

    @property
    def ca(self) -> bytes:
        """In PEM: the issuer's certificate and any above it, and during a rotation those of the other CA."""
        return b"".join(key.certificates for key in self.ring.keys[KeyKind.CA].accepted)

    @property
    def pool_secret(self) -> bytes:
        return self.ring.keys[KeyKind.POOL].current.secret

    @property
    def seal_secret(self) -> bytes:
        return self.ring.keys[KeyKind.ORCHESTRATOR].current.secret

    @property
    def storage_secret(self) -> bytes:
        return self.ring.keys[KeyKind.STORAGE].current.secret

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.issuer.certificate)

    def has_issued(self, certificate: x509.Certificate) -> bool:
        """Whether a certificate that is known to be the fleet's is from its current CA."""
        return certificate.issuer == self.issuer.certificate.subject

    def sign(
        self,
        connection: Connection,
        key: PublicKey,
        role: Role,
        name: str,
        days: float,
        *,
        hosts: Sequence[str] = (),
        extensions: Mapping[str, str] | None = None,
        for_puppet: bool = False,
        issuer: Issuer | None = None,
    ) -> bytes:
        """Issues a certificate and records it. Gives it in PEM."""
        lifetime = timedelta(days=days)
        certificate = (issuer or self.issuer).issue(
            key, role, name, lifetime=lifetime, hosts=hosts, extensions=extensions, for_puppet=for_puppet
        )
        add_certificate(connection, certificate_row(certificate))
        return pem(certificate)

    def enrolment(self, certificate: bytes, role: Role, broker: Broker) -> Enrolment:
        return Enrolment(
            certificate=certificate,
            ca=self.ca,
            brokers=broker.addresses,
            virtual_host=broker.virtual_host,
            pool_key=SealKey(self.pool_secret).public,
            orchestrator_key=SealKey(self.seal_secret).public,
            pool_secret=self.pool_secret if role is Role.WORKER else b"",
            other_pool_secrets=self.ring.secrets_of(KeyKind.POOL)[1:] if role is Role.WORKER else (),
            keys_revision=self.ring.revision,
        )


def certificate_row(certificate: x509.Certificate) -> CertificateRow:
    identity = identity_of(certificate)
    return {
        "serial": identity.serial,
        "name": identity.name,
        "role": identity.role.value,
        "pem": pem(certificate).decode(),
        "key_fingerprint": key_fingerprint(identity.key),
        "issued_at": time.time(),
        "expires_at": identity.not_after,
        "revoked_at": None,
        "from_puppet": identity.from_puppet,
    }
