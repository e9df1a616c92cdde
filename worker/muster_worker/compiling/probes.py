"""A catalog's probes as its receipt holds them. Only compile processes write and check this form."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Final

from muster_language import Environment, Probe, Results
from muster_proto.wire.packing import compress, expand

KEY_SIZE: Final = 16
DIGEST_SIZE: Final = 16


def pack_probes(answers: Mapping[Probe, str]) -> bytes:
    """The questions, with a digest of each answer. The key is this list's own, since the process has no other."""
    if not answers:
        return b""
    key = os.urandom(KEY_SIZE)
    digests = [_digest(key, answer) for answer in answers.values()]
    # Unlike orjson, this takes the names of files that are not UTF-8.
    return compress(json.dumps([key.hex(), list(answers), digests]).encode())


def changed_probe(environment: Environment, packed: bytes, results: Results) -> Probe | None:
    """The first of the probes that gives another answer now."""
    key_text, rows, digests = json.loads(expand(packed))
    key = bytes.fromhex(key_text)
    expected = {Probe(*row): digest for row, digest in zip(rows, digests, strict=True)}
    return environment.changed_probe(expected, lambda answer: _digest(key, answer), results)


def _digest(key: bytes, answer: str) -> str:
    return hashlib.blake2b(answer.encode(errors="surrogatepass"), key=key, digest_size=DIGEST_SIZE).hexdigest()
