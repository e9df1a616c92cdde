"""Compresses and encrypts what the database must not hold in the clear."""

import hashlib
import hmac
import os
from typing import Any, Final

import orjson
import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from muster_proto.errors import Unavailable

FORMAT: Final = 1
SALT_BYTES: Final = 24


class ColumnCipher:
    """Encrypts the values of `sealed` columns with the fleet's storage key.

    `place` names the row that a value belongs to, so that one moved to another row does not open.
    """

    def __init__(self, key: bytes) -> None:
        self._key = key

    def _aead(self, salt: bytes) -> AESGCM:
        # A key for each value: a large fleet writes more values than one GCM key may safely cover.
        return AESGCM(hmac.digest(self._key, b"seal" + salt, hashlib.sha256))

    def seal_bytes(self, content: bytes, place: str) -> bytes:
        salt = os.urandom(SALT_BYTES)
        sealed = self._aead(salt).encrypt(salt[:12], zstandard.compress(content, 3), place.encode())
        return bytes([FORMAT]) + salt + sealed

    def open_bytes(self, sealed: bytes, place: str) -> bytes:
        if sealed[0] != FORMAT:
            raise Unavailable(f"The stored {place} has format {sealed[0]}, from a newer muster")
        salt, body = sealed[1 : 1 + SALT_BYTES], sealed[1 + SALT_BYTES :]
        try:
            return zstandard.decompress(self._aead(salt).decrypt(salt[:12], body, place.encode()))
        except InvalidTag:
            raise Unavailable(f"The stored {place} is damaged, or secrets.json is not this database's") from None

    def seal(self, value: Any, place: str) -> bytes:
        return self.seal_bytes(orjson.dumps(value), place)

    def open(self, sealed: bytes, place: str) -> Any:
        return orjson.loads(self.open_bytes(sealed, place))

    def number(self, value: Any) -> int:
        """A digest that fits a column of integers."""
        return int.from_bytes(bytes.fromhex(self.digest(value)[:16]), signed=True)

    def digest(self, value: Any) -> str:
        """Tells equal values apart from others without letting a reader of the database guess at them."""
        return hmac.digest(self._key, b"digest" + orjson.dumps(value), hashlib.sha256).hex()
