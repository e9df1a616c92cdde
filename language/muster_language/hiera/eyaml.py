"""Decrypts the `ENC[PKCS7,...]` values that hiera-eyaml writes."""

import binascii
import os
import re
from typing import Final

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import padding, serialization
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from muster_language.code.inputs import Inputs
from muster_language.code.tree import read_file
from muster_language.errors import PuppetError
from muster_language.values import Hash

_TOKEN: Final = re.compile(r"ENC\[(?:(\w+),)?([a-zA-Z0-9+/ =\n]+)\]")
_AES_CBC_KEY_SIZES: Final = {
    bytes.fromhex("6086480165030401" + last): size for last, size in (("02", 16), ("16", 24), ("2a", 32))
}
_SEQUENCE: Final = 0x30
_SET: Final = 0x31


def decrypt_text(inputs: Inputs, text: str, options: Hash) -> str:
    """The text with each encrypted part in the clear. Those parts are noted among the compile's secrets."""
    if not re.search(r"ENC\[[^\]\n]*\]", text):
        return text
    key_source = (str(options.get("pkcs7_private_key_env_var") or ""), str(options.get("pkcs7_private_key") or ""))

    def decrypt(token: re.Match[str]) -> str:
        method = token[1] or str(options.get("encrypt_method") or "PKCS7")
        if method.upper() != "PKCS7":
            raise PuppetError(f"muster decrypts only eyaml's PKCS7 values, and this one is {method}")
        plain = inputs.remembered(("eyaml", key_source, token[2]), _decrypt, inputs, key_source, token[2])
        if plain.strip():
            inputs.secrets.add(plain.strip())
        return plain

    return re.sub(r"(?:\r\n|\n|\r)\Z", "", _TOKEN.sub(decrypt, text), count=1)


def _decrypt(inputs: Inputs, key_source: tuple[str, str], encoded: str) -> str:
    key = inputs.remembered(("eyaml key", key_source), _private_key, inputs, *key_source)
    try:
        wrapped_keys, key_size, vector, ciphertext = _open_envelope(binascii.a2b_base64(encoded + "=="))
    except (ValueError, LookupError):
        raise PuppetError("An encrypted value is damaged, or is not PKCS7 with AES") from None
    for wrapped in wrapped_keys:
        try:
            secret = key.decrypt(wrapped, PKCS1v15())
            if len(secret) == key_size:
                decryptor = Cipher(algorithms.AES(secret), modes.CBC(vector)).decryptor()
                unpadder = padding.PKCS7(128).unpadder()
                plain = unpadder.update(decryptor.update(ciphertext) + decryptor.finalize()) + unpadder.finalize()
                return plain.decode(errors="surrogateescape")
        except ValueError:
            continue
    raise PuppetError("An encrypted value was made for another key than this level's pkcs7_private_key, or is damaged")


def _private_key(inputs: Inputs, variable: str, file: str) -> RSAPrivateKey:
    """A key outside the code is not part of the read set: any key that opens a value opens it to the same text."""
    if variable and variable in os.environ:
        pem: bytes | None = os.environb[variable.encode()]
    elif file:
        path = inputs.path(file)
        pem = read_file("/", path) if path.startswith("/") else inputs.file(path)
    else:
        raise PuppetError("A value is encrypted, but its level has no pkcs7_private_key among its options")
    if pem is None:
        raise PuppetError(f"A value is encrypted, but the private key {file} does not exist")
    try:
        # The key is the operator's own, and checking its primes would take longer than the rest of a compile.
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise PuppetError(f"{file or variable} is not an RSA private key in PEM form without a passphrase")
    return key


def _open_envelope(der: bytes) -> tuple[list[bytes], int, bytes, bytes]:
    """The wrapped keys, key size, vector and ciphertext of a PKCS7 envelope.

    cryptography's own PKCS7 reader needs the recipient's certificate, and those that eyaml makes are not valid X.509.
    """
    content_info = _items(_items(der)[0][1])
    enveloped = _items(_items(content_info[1][1])[0][1])
    recipients = _items(dict(enveloped)[_SET])
    _, algorithm, ciphertext = _items(dict(enveloped)[_SEQUENCE])
    name, vector = _items(algorithm[1])
    return [_items(each)[3][1] for _, each in recipients], _AES_CBC_KEY_SIZES[name[1]], vector[1], ciphertext[1]


def _items(der: bytes) -> list[tuple[int, bytes]]:
    """The tag and content of each DER value in a run of them."""
    items = []
    position = 0
    while position < len(der):
        tag, length, start = der[position], der[position + 1], position + 2
        if length & 0x80:
            start += length & 0x7F
            length = int.from_bytes(der[position + 2 : start])
        position = start + length
        if position > len(der):
            raise ValueError("cut short")
        items.append((tag, der[start:position]))
    return items
