"""Compresses and encrypts what the database must not hold in the clear.

Each value has a key and a nonce of its own, since a large fleet writes more values than one GCM key may safely cover.
Under the fleet's first storage key they are derived from a salt in the value's head. Under a later key they stand in
the head, encrypted. So a rotation rewrites only heads, and need not know what a value is, or where it belongs.
"""

import hashlib
import hmac
import os
from typing import Any, Final

import orjson
import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV

from muster_proto.errors import Unavailable
from muster_proto.wire.sealing import derive

DERIVED: Final = b"\x01"
WRAPPED: Final = b"\x02"
"""The first byte of a value, which is its format."""
SALT_BYTES: Final = 24
KEY_BYTES: Final = 32
NONCE_BYTES: Final = 12
MARK_BYTES: Final = 9
WRAPPED_HEAD_BYTES: Final = MARK_BYTES + KEY_BYTES + NONCE_BYTES + 16


class _FirstKey:
    """The storage key that a fleet starts with."""

    mark = DERIVED

    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    def new_head(self) -> tuple[bytes, bytes]:
        """With the value's own key and nonce."""
        head = self.mark + os.urandom(SALT_BYTES)
        return head, self.split(head)[0]

    def split(self, sealed: bytes) -> tuple[bytes, bytes]:
        """A value's own key and nonce, and its body."""
        salt, body = sealed[1 : 1 + SALT_BYTES], sealed[1 + SALT_BYTES :]
        return hmac.digest(self._secret, b"seal" + salt, hashlib.sha256) + salt[:NONCE_BYTES], body


class _LaterKey:
    """A storage key from a rotation. Its mark names it at the start of each value."""

    def __init__(self, secret: bytes) -> None:
        self.mark = (WRAPPED + derive(secret, "storage mark"))[:MARK_BYTES]
        self._wrapper = AESSIV(derive(secret, "storage one") + derive(secret, "storage two"))

    def head_for(self, value_key: bytes) -> bytes:
        return self.mark + self._wrapper.encrypt(value_key, None)

    def new_head(self) -> tuple[bytes, bytes]:
        value_key = os.urandom(KEY_BYTES + NONCE_BYTES)
        return self.head_for(value_key), value_key

    def split(self, sealed: bytes) -> tuple[bytes, bytes]:
        return self._wrapper.decrypt(sealed[MARK_BYTES:WRAPPED_HEAD_BYTES], None), sealed[WRAPPED_HEAD_BYTES:]


class ColumnCipher:
    """Encrypts the values of `sealed` columns with the fleet's storage key.

    `place` names the row that a value belongs to, so that one moved to another row does not open.
    """

    def __init__(self, key: bytes) -> None:
        """`key` is the fleet's first. It goes on making the digests after a rotation."""
        self._key = key
        self.use(key)

    def use(self, current: bytes, *others: bytes) -> None:
        """It opens values with all of these, and with no other."""
        self._keys = [_FirstKey(secret) if secret == self._key else _LaterKey(secret) for secret in (current, *others)]

    def outdated_marks(self) -> list[bytes]:
        """How the values begin that it can open, and that are not under the current key."""
        return [key.mark for key in self._keys[1:]]

    def seal_bytes(self, content: bytes, place: str) -> bytes:
        head, value_key = self._keys[0].new_head()
        key, nonce = value_key[:KEY_BYTES], value_key[KEY_BYTES:]
        return head + AESGCM(key).encrypt(nonce, zstandard.compress(content, 3), place.encode())

    def open_bytes(self, sealed: bytes, place: str) -> bytes:
        try:
            value_key, body = self._key_of(sealed, place).split(sealed)
            key, nonce = value_key[:KEY_BYTES], value_key[KEY_BYTES:]
            return zstandard.decompress(AESGCM(key).decrypt(nonce, body, place.encode()))
        except InvalidTag:
            raise Unavailable(f"The stored {place} is damaged, or secrets.json is not this database's") from None

    def reseal(self, sealed: bytes) -> bytes:
        """The same value under the current key. One with a damaged head stays as unreadable as it was."""
        current = self._keys[0]
        assert isinstance(current, _LaterKey)
        try:
            value_key, body = self._key_of(sealed, "value").split(sealed)
        except InvalidTag:
            return current.mark + sealed[MARK_BYTES:]
        return current.head_for(value_key) + body

    def _key_of(self, sealed: bytes, place: str) -> _FirstKey | _LaterKey:
        for key in self._keys:
            if sealed.startswith(key.mark):
                return key
        if sealed[:1] not in (DERIVED, WRAPPED):
            raise Unavailable(f"The stored {place} has format {sealed[0]}, from a newer muster")
        raise Unavailable(f"The stored {place} is under a storage key that secrets.json lacks")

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
