"""JSON compressed with zstd, with limits on what it may expand to."""

import threading
from typing import Any, Final

import orjson
import zstandard

from muster_proto.errors import Refused

DOCUMENT_LIMIT: Final = 128 * 2**20
FACTS_LIMIT: Final = 4 * 2**20
FACTS_DEPTH_LIMIT: Final = 32
NOT_STRUCTURE: Final = bytes(set(range(256)) - set(b'"[]{}'))
BRACES_AS_BRACKETS: Final = bytes.maketrans(b"{}", b"[]")


class _Contexts(threading.local):
    """Making a decompressor costs more than using it on a node's facts, and threads can't share one."""

    def __init__(self) -> None:
        self.decompressor = zstandard.ZstdDecompressor()


_contexts: Final = _Contexts()


def pack(value: Any) -> bytes:
    return compress(orjson.dumps(value))


def compress(text: bytes) -> bytes:
    return zstandard.compress(text, 3)


def expand(packed: bytes, limit: int = DOCUMENT_LIMIT) -> bytes:
    try:
        size = zstandard.frame_content_size(packed)
        if not 0 <= size <= limit:
            raise Refused(f"The document expands to more than its limit of {limit} bytes")
        return _contexts.decompressor.decompress(packed)
    except zstandard.ZstdError:
        raise Refused("The document is not valid zstd") from None


def unpack(packed: bytes, limit: int = DOCUMENT_LIMIT) -> Any:
    return _parse(expand(packed, limit))


def unpack_facts(packed: bytes) -> dict[str, Any]:
    """Facts come from nodes, so they are held to tighter limits than other documents."""
    text = expand(packed, FACTS_LIMIT)
    facts = _parse(text)
    if not isinstance(facts, dict):
        raise Refused("Facts must be a JSON object")
    plain = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    if b"\\u0000" in plain:
        raise Refused("Facts may not hold NUL characters")
    if _too_deep(plain):
        raise Refused(f"Facts may not nest more than {FACTS_DEPTH_LIMIT} deep")
    return facts


def _parse(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refused(f"The document is not valid JSON: {error.msg}") from None


def _too_deep(plain: bytes) -> bool:
    """Peels the innermost brackets off JSON that has no escaped quotes, which is far quicker than walking its value."""
    structure = plain.translate(BRACES_AS_BRACKETS, NOT_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(structure.split(b'"')[::2])
    for _ in range(FACTS_DEPTH_LIMIT):
        brackets = brackets.replace(b"[]", b"")
        if not brackets:
            return False
    return True
