"""A folder that holds one identity: key.pem, certificate.pem and ca.pem, and served.pem if TLS is to show another."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from muster_proto.errors import Refused
from muster_proto.pki.identity import Identity, identity_of
from muster_proto.pki.keys import PrivateKey, key_pem, load_key
from muster_proto.runtime.storage import write_file

SERVED_FILE: Final = "served.pem"


def served_file(folder: Path) -> Path:
    """The chain that the folder's holder shows as a server."""
    return folder / (SERVED_FILE if (folder / SERVED_FILE).exists() else "certificate.pem")


@dataclass(frozen=True)
class Credentials:
    """A member's key and certificate, with the CA that it trusts."""

    folder: Path
    key: PrivateKey
    certificate: bytes
    """In DER."""
    ca: bytes
    """In PEM, one certificate or more."""
    identity: Identity

    @classmethod
    def load(cls, folder: Path) -> "Credentials":
        try:
            key = load_key((folder / "key.pem").read_bytes())
            certificate = x509.load_pem_x509_certificate((folder / "certificate.pem").read_bytes())
            ca = (folder / "ca.pem").read_bytes()
            x509.load_pem_x509_certificates(ca)
        except OSError as error:
            raise Refused(f"Cannot read {error.filename}: {error.strerror}") from None
        except ValueError:
            raise Refused(f"certificate.pem or ca.pem in {folder} is not a certificate in PEM") from None
        if certificate.public_key() != key.public_key():
            raise Refused(f"The certificate in {folder} is not for the key beside it")
        return cls(folder, key, certificate.public_bytes(Encoding.DER), ca, identity_of(certificate))

    @classmethod
    def save(cls, folder: Path, key: PrivateKey, certificate: bytes, ca: bytes, served: bytes = b"") -> "Credentials":
        """Takes the certificates in PEM."""
        folder.mkdir(0o700, parents=True, exist_ok=True)
        write_file(folder / "key.pem", key_pem(key))
        write_file(folder / "ca.pem", ca, 0o644)
        if served:
            write_file(folder / SERVED_FILE, served, 0o644)
        else:
            (folder / SERVED_FILE).unlink(missing_ok=True)
        write_file(folder / "certificate.pem", certificate, 0o644)
        return cls.load(folder)

    def is_outdated_by(self, certificate: bytes, ca: bytes, served: bytes = b"") -> bool:
        """Whether saving these would change anything."""
        der = x509.load_pem_x509_certificate(certificate).public_bytes(Encoding.DER)
        return (der, ca, served or certificate) != (self.certificate, self.ca, served_file(self.folder).read_bytes())

    def client_context(self, *, anonymous: bool = False) -> ssl.SSLContext:
        """Reads the folder again, so that a new connection shows a renewed certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # A node's certificate has its name as the common name, and that must not let it pose as a server.
        context.hostname_checks_common_name = False
        context.load_verify_locations(self.folder / "ca.pem")
        if not anonymous:
            context.load_cert_chain(self.folder / "certificate.pem", self.folder / "key.pem")
        return context
