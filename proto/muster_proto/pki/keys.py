"""Signing keys: P-256 for the ones that muster makes, and RSA too for the ones that it adopts."""

import hashlib
from typing import Final

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

from muster_proto.errors import Refused

PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
PublicKey = ec.EllipticCurvePublicKey | rsa.RSAPublicKey

SHA256: Final = hashes.SHA256()
ECDSA: Final = ec.ECDSA(SHA256)
PSS: Final = padding.PSS(padding.MGF1(SHA256), padding.PSS.DIGEST_LENGTH)


def make_key() -> PrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: PrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def load_key(pem: bytes) -> PrivateKey:
    try:
        key = serialization.load_pem_private_key(pem, None)
    except (ValueError, TypeError):
        raise Refused("The key is not an unencrypted private key in PEM") from None
    if not isinstance(key, PrivateKey):
        raise Refused("The key must be an RSA or ECDSA key")
    return key


def usable_key(key: object) -> PublicKey:
    if isinstance(key, ec.EllipticCurvePublicKey) and key.key_size >= 256:
        return key
    if isinstance(key, rsa.RSAPublicKey) and 2048 <= key.key_size <= 8192:
        return key
    raise Refused("The key must be ECDSA of 256 bits or more, or RSA of 2048 to 8192 bits")


def key_fingerprint(key: PublicKey) -> str:
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return hashlib.sha256(der).hexdigest()


def sign(key: PrivateKey, content: bytes) -> bytes:
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.sign(content, ECDSA)
    return key.sign(content, PSS, SHA256)


def verifies(key: PublicKey, signature: bytes, content: bytes) -> bool:
    try:
        if isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, content, ECDSA)
        else:
            key.verify(signature, content, PSS, SHA256)
    except InvalidSignature:
        return False
    return True
