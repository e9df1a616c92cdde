"""Encryption to a recipient's public key: X25519 for the agreement, then AES-GCM."""

import hmac
import os
from functools import lru_cache
from typing import Final

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from muster_proto.errors import Refused

NONCE_SIZE: Final = 12


def make_secret() -> bytes:
    return os.urandom(32)


def derive(secret: bytes, purpose: str) -> bytes:
    """A key for one purpose, which tells nothing of the secret or of its other keys."""
    return hmac.digest(secret, f"muster {purpose}".encode(), "sha256")


def encrypt(cipher: AESGCM, content: bytes, context: bytes) -> bytes:
    nonce = os.urandom(NONCE_SIZE)
    return nonce + cipher.encrypt(nonce, content, context)


def decrypt(cipher: AESGCM, sealed: bytes, context: bytes) -> bytes:
    try:
        return cipher.decrypt(sealed[:NONCE_SIZE], sealed[NONCE_SIZE:], context)
    except (InvalidTag, ValueError):
        raise Refused("The payload is damaged, or sealed to another key") from None


class SealKey:
    """A key pair made from a secret, or from a random one that lasts as long as the object."""

    def __init__(self, secret: bytes | None = None) -> None:
        self._private = X25519PrivateKey.from_private_bytes(derive(secret or make_secret(), "seal"))
        self.public = self._private.public_key().public_bytes_raw()
        self._cipher = lru_cache(256)(self._shared_cipher)

    def seal(self, recipient: bytes, content: bytes, context: bytes) -> bytes:
        return encrypt(self._cipher(recipient, self.public + recipient), content, context)

    def unseal(self, sender: bytes, sealed: bytes, context: bytes) -> bytes:
        return decrypt(self._cipher(sender, sender + self.public), sealed, context)

    def _shared_cipher(self, other: bytes, direction: bytes) -> AESGCM:
        try:
            shared = self._private.exchange(X25519PublicKey.from_public_bytes(other))
        except ValueError:
            raise Refused("The sealing key is malformed") from None
        return AESGCM(hmac.digest(direction, shared, "sha256"))


class Grants:
    """A worker's word that a node may fetch a blob. The orchestrator checks it without looking anything up."""

    def __init__(self, pool_secret: bytes) -> None:
        self.use(pool_secret)

    def use(self, pool_secret: bytes) -> None:
        self._key = derive(pool_secret, "grant")

    def grant(self, node: str, digest: str) -> str:
        return hmac.digest(self._key, f"{node} {digest}".encode(), "sha256")[:16].hex()

    def allows(self, node: str, digest: str, grant: str) -> bool:
        return hmac.compare_digest(self.grant(node, digest).encode(), grant.encode())
