"""The kinds of digest by which Puppet compares a file with its source."""

import hashlib
from typing import BinaryIO, Final

from muster_model.errors import Refused

DIGEST_KINDS: Final = ("md5", "md5lite", "sha1", "sha1lite", "sha224", "sha256", "sha256lite", "sha384", "sha512")
LITE_BYTES: Final = 512
_CHUNK_BYTES: Final = 2**18


def file_checksum(file: BinaryIO, kind: str) -> str:
    """A `lite` kind covers only the start of the file."""
    if kind not in DIGEST_KINDS:
        raise Refused(f"{kind[:40]!r} is not a kind of checksum")
    digest = hashlib.new(kind.removesuffix("lite"), usedforsecurity=False)
    if kind.endswith("lite"):
        digest.update(file.read(LITE_BYTES))
    else:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()
