"""The CA and the fleet's secrets, which live in files and never in the database."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Final

from cryptography import x509
from sqlalchemy import Connection

from muster_orchestrator.store.certificates import add_certificate
from muster_orchestrator.store.rows import CertificateRow
from muster_proto.amqp.broker import Broker
from muster_proto.errors import Refused
from muster_proto.messages import Enrolment
from muster_proto.pki.certificates import Issuer, fingerprint, pem
from muster_proto.pki.identity import Role, identity_of
from muster_proto.pki.keys import PublicKey, key_fingerprint, key_pem, load_key
from muster_proto.runtime.storage import read_record, write_file, write_record
from muster_proto.wire.sealing import SealKey, make_secret

FORMAT: Final = 1
SECRETS_FILE: Final = "secrets.json"
UPPER_CRLS_FILE: Final = "upper-crls.pem"
"""Where release 1 kept the CRLs of the CAs above an imported one."""


@dataclass(frozen=True)
class Authority:
    """The CA that signs the fleet's certificates, with the secrets that members and the database are keyed by."""

    issuer: Issuer
    ca: bytes
    """In PEM: the issuer's certificate, then any above it."""
    pool_secret: bytes = field(repr=False)
    seal_secret: bytes = field(repr=False)
    storage_secret: bytes = field(repr=False)

    @classmethod
    def create(cls, folder: Path, issuer: Issuer | None) -> None:
        issuer = issuer or Issuer.create()
        write_file(folder / "ca-key.pem", key_pem(issuer.key))
        write_file(folder / "ca.pem", pem(issuer.certificate) + issuer.above, 0o644)
        # Written last, since it is what marks the folder as complete.
        write_record(folder / SECRETS_FILE, FORMAT, {name: make_secret().hex() for name in ("pool", "seal", "storage")})

    @classmethod
    def load(cls, folder: Path) -> "Authority | None":
        secrets = read_record(folder / SECRETS_FILE, FORMAT)
        if secrets is None:
            return None
        try:
            ca = (folder / "ca.pem").read_bytes()
            issuer = Issuer(load_key((folder / "ca-key.pem").read_bytes()), x509.load_pem_x509_certificate(ca))
            return cls(issuer, ca, *(bytes.fromhex(secrets[name]) for name in ("pool", "seal", "storage")))
        except (OSError, ValueError, KeyError) as error:
            raise Refused(f"The CA in {folder} is damaged ({error}). Restore the folder from a backup.") from None

    def replace_pool_secret(self, folder: Path) -> None:
        secrets = {"pool": make_secret(), "seal": self.seal_secret, "storage": self.storage_secret}
        write_record(folder / SECRETS_FILE, FORMAT, {name: secret.hex() for name, secret in secrets.items()})

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.issuer.certificate)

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
    ) -> bytes:
        """Issues a certificate and records it. Gives it in PEM."""
        lifetime = timedelta(days=days)
        certificate = self.issuer.issue(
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
