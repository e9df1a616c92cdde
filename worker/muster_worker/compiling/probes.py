"""A catalog's probes as its receipt holds them. Only compile processes write and check this form."""

import hashlib
import json
import os
from typing import Final

from muster_language import Compiled, Environment, Probe, Results
from muster_model.report import printable
from muster_proto.wire.packing import compress, expand

KEY_SIZE: Final = 16
DIGEST_SIZE: Final = 16


def pack_probes(compiled: Compiled) -> bytes:
    """The questions, with a digest of each answer. The key is this list's own, since the process has no other."""
    answers = compiled.probes
    if not answers:
        return b""
    key = os.urandom(KEY_SIZE)
    digests = [_digest(key, answer) for answer in answers.values()]
    # The read set has each one's words with the secrets blanked.
    shown = set(compiled.reads.probes)
    secret = [probe for probe in answers if str(probe) not in shown]
    # Unlike orjson, this takes the names of files that are not UTF-8.
    return compress(json.dumps([key.hex(), list(answers), digests, secret]).encode())


def changed_probe(environment: Environment, packed: bytes, results: Results) -> str | None:
    """The first of the probes that gives another answer now, in words."""
    key_text, rows, digests, secret = json.loads(expand(packed))
    key = bytes.fromhex(key_text)
    expected = {Probe(*row): digest for row, digest in zip(rows, digests, strict=True)}
    changed = environment.changed_probe(expected, lambda answer: _digest(key, answer), results)
    if changed is None:
        return None
    return (
        "something outside the code whose name holds a secret" if list(changed) in secret else printable(str(changed))
    )


def _digest(key: bytes, answer: str) -> str:
    return hashlib.blake2b(answer.encode(errors="surrogatepass"), key=key, digest_size=DIGEST_SIZE).hexdigest()
