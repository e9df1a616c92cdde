"""Decrypts the `ENC[PKCS7,...]` values that hiera-eyaml writes."""

import binascii
import os
import re
from typing import Final, NamedTuple

from asn1crypto import cms
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import padding, serialization
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from muster_language.code.inputs import Inputs
from muster_language.code.tree import read_file
from muster_language.errors import PuppetError
from muster_language.values import Hash
from muster_model.placeholders import placeholder

_TOKEN: Final = re.compile(r"ENC\[(?:(\w+),)?([a-zA-Z0-9+/ =\n]+)\]")
_LAST_LINE_END: Final = re.compile(r"(?:\r\n|\n|\r)\Z")
_WITHOUT_KEY: Final = "To check code where there is no key, give muster compile or validate the option --no-decrypt."


class _Envelope(NamedTuple):
    """A PKCS7 message: text under an AES key, and that key wrapped for each recipient."""

    wrapped_keys: list[bytes]
    key_size: int
    vector: bytes
    ciphertext: bytes


def with_placeholders(text: str, seed: int) -> str:
    """The text with a placeholder for each encrypted part, whatever its method."""
    if not _TOKEN.search(text):
        return text
    return _LAST_LINE_END.sub("", _TOKEN.sub(lambda token: placeholder(token[2], seed), text), count=1)


def decrypt_text(inputs: Inputs, text: str, options: Hash) -> str:
    """The text with each encrypted part in the clear. Those parts are noted among the compile's secrets."""
    if not re.search(r"ENC\[[^\]\n]*\]", text):
        return text
    key_source = (str(options.get("pkcs7_private_key_env_var") or ""), str(options.get("pkcs7_private_key") or ""))

    def decrypt(token: re.Match[str]) -> str:
        method = token[1] or str(options.get("encrypt_method") or "PKCS7")
        if method.upper() != "PKCS7":
            raise PuppetError(f"muster decrypts only eyaml's PKCS7 values, and this one is {method}", hint=_WITHOUT_KEY)
        plain = inputs.remembered(("eyaml", key_source, token[2]), _decrypt, inputs, key_source, token[2])
        if plain.strip():
            inputs.secrets.add(plain)
        return plain

    return _LAST_LINE_END.sub("", _TOKEN.sub(decrypt, text), count=1)


def _decrypt(inputs: Inputs, key_source: tuple[str, str], encoded: str) -> str:
    key = inputs.remembered(("eyaml key", key_source), _private_key, inputs, *key_source)
    try:
        wrapped_keys, key_size, vector, ciphertext = _open_envelope(binascii.a2b_base64(encoded + "=="))
    except (ValueError, LookupError, TypeError):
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
        raise PuppetError(
            "A value is encrypted, but its level has no pkcs7_private_key among its options", hint=_WITHOUT_KEY
        )
    if pem is None:
        raise PuppetError(f"A value is encrypted, but the private key {file} does not exist", hint=_WITHOUT_KEY)
    try:
        # The key is the operator's own, and checking its primes would take longer than the rest of a compile.
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise PuppetError(f"{file or variable} is not an RSA private key in PEM form without a passphrase")
    return key


def _open_envelope(der: bytes) -> _Envelope:
    """cryptography's own reader needs the recipient's certificate, and those that eyaml makes are not valid X.509."""
    enveloped = cms.ContentInfo.load(der)["content"]
    content = enveloped["encrypted_content_info"]
    algorithm = content["content_encryption_algorithm"]
    if (algorithm.encryption_cipher, algorithm.encryption_mode) != ("aes", "cbc"):
        raise ValueError("not AES in CBC mode")
    wrapped_keys = [recipient.chosen["encrypted_key"].native for recipient in enveloped["recipient_infos"]]
    return _Envelope(
        wrapped_keys, algorithm.key_length, algorithm.encryption_iv, content["encrypted_content"].native or b""
    )
