"""Reads the folder of a Puppet CA."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Final

from cryptography import x509

from muster_proto.errors import Refused
from muster_proto.pki.certificates import Issuer, pem
from muster_proto.pki.keys import load_key

_CRL: Final = re.compile(rb"-----BEGIN X509 CRL-----.*?-----END X509 CRL-----", re.DOTALL)


@dataclass(frozen=True)
class PuppetCa:
    """What a Puppet CA's folder holds."""

    issuer: Issuer
    revoked: dict[str, float]
    """When each serial number, in hex, was revoked."""
    upper_crls: list[x509.CertificateRevocationList]
    """Those of the CAs above it, which an agent also checks."""
    signed: dict[str, bytes]
    """By file name."""


def read_ca_folder(folder: Path) -> PuppetCa:
    if not (folder / "ca_crt.pem").exists() and (folder / "ca" / "ca_crt.pem").exists():
        folder /= "ca"
    try:
        issuer = _issuer(folder)
        crls = _crls(folder / "ca_crl.pem")
        signed = {path.name: path.read_bytes() for path in sorted((folder / "signed").glob("*.pem"))}
    except OSError as error:
        raise Refused(
            f"Cannot read {error.filename}: {error.strerror}. "
            "Give the folder that `puppet config print --section server cadir` names."
        ) from None
    own = [crl for crl in crls if crl.issuer == issuer.certificate.subject]
    if not own or not all(crl.is_signature_valid(issuer.key.public_key()) for crl in own):
        raise Refused(f"{folder / 'ca_crl.pem'} has no list of revocations that this CA signed")
    revoked = {format(each.serial_number, "x"): each.revocation_date_utc.timestamp() for crl in own for each in crl}
    return PuppetCa(issuer, revoked, [crl for crl in crls if crl not in own], signed)


def _issuer(folder: Path) -> Issuer:
    try:
        key = load_key((folder / "ca_key.pem").read_bytes())
    except Refused as error:
        raise Refused(f"{folder / 'ca_key.pem'}: {error}") from None
    path = folder / "ca_crt.pem"
    try:
        bundle = x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise Refused(f"{path} holds no certificate in PEM") from None
    own = next((each for each in bundle if each.public_key() == key.public_key()), None)
    if own is None:
        raise Refused(f"No certificate in {path} is for the key in ca_key.pem")
    if own.not_valid_after_utc < datetime.now(UTC):
        raise Refused(f"The CA in {path} expired on {own.not_valid_after_utc:%Y-%m-%d}. Extend it first.")
    by_subject, chain = {each.subject: each for each in bundle}, [own]
    while chain[-1].issuer != chain[-1].subject:
        above = by_subject.pop(chain[-1].issuer, None)
        if above is None:
            raise Refused(f"{path} lacks the certificate of {chain[-1].issuer.rfc4514_string()}")
        chain.append(above)
    return Issuer(key, own, b"".join(map(pem, chain[1:])))


def _crls(path: Path) -> list[x509.CertificateRevocationList]:
    try:
        return [x509.load_pem_x509_crl(block) for block in _CRL.findall(path.read_bytes())]
    except (ValueError, x509.InvalidVersion):
        raise Refused(f"{path} is damaged") from None
