"""JSON compressed with zstd, with limits on what it may expand to."""

import threading
from typing import Any, Final, NamedTuple

import msgspec
import orjson
import zstandard

from muster_model.fact_limits import FACTS_DEPTH_LIMIT, FACTS_LIMIT, FACTS_VALUES_LIMIT
from muster_proto.errors import Refused

DOCUMENT_LIMIT: Final = 128 * 2**20
NOT_STRUCTURE: Final = bytes(set(range(256)) - set(b'"[]{}'))
NOT_BEFORE_VALUE: Final = bytes(set(range(256)) - set(b'"[{,'))
BRACES_AS_BRACKETS: Final = bytes.maketrans(b"{}", b"[]")


class Bounds(NamedTuple):
    """The limits on what is unpacked, which are tighter for what comes from nodes."""

    subject: str
    size: int
    depth: int
    values: int
    takes_nul: bool


FACTS: Final = Bounds("Facts", FACTS_LIMIT, FACTS_DEPTH_LIMIT, FACTS_VALUES_LIMIT, takes_nul=False)
REPORT: Final = Bounds("A report", 32 * 2**20, 64, 500_000, takes_nul=True)
RESULT: Final = Bounds("A result", 16 * 2**20, 100, 500_000, takes_nul=True)


class _Contexts(threading.local):
    """One thread's decompressor.

    Making a decompressor costs more than using it on a node's facts, and threads can't share one.
    """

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
    return _from_node(packed, FACTS)


def unpack_report(packed: bytes) -> dict[str, Any]:
    return _from_node(packed, REPORT)


def pack_result(value: dict[str, Any]) -> bytes:
    """A task may give an integer of any size, which orjson would round."""
    return compress(msgspec.json.encode(value))


def unpack_result(packed: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(_bounded_text(packed, RESULT), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError):
        raise Refused("A result must be a JSON object") from None


def _from_node(packed: bytes, bounds: Bounds) -> dict[str, Any]:
    document = _parse(_bounded_text(packed, bounds))
    if not isinstance(document, dict):
        raise Refused(f"{bounds.subject} must be a JSON object")
    return document


def _bounded_text(packed: bytes, bounds: Bounds) -> bytes:
    """The bounds are checked on the text: once parsed, a few kilobytes of zstd could take gigabytes."""
    text = expand(packed, bounds.size)
    plain = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    if not bounds.takes_nul and b"\\u0000" in plain:
        raise Refused(f"{bounds.subject} may not hold NUL characters")
    _check_structure(plain, bounds)
    return text


def _parse(text: bytes) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refused(f"The document is not valid JSON: {error.msg}") from None


def _check_structure(plain: bytes, bounds: Bounds) -> None:
    """Peels the innermost brackets off JSON that has no escaped quotes, which is far quicker than walking its value."""
    # Most documents are too short to hold too many values, and are spared the counting.
    if len(plain) > bounds.values and _has_more_values(plain, bounds.values):
        raise Refused(f"{bounds.subject} may not hold more than {bounds.values:,} values")
    brackets = _outside_strings(plain.translate(BRACES_AS_BRACKETS, NOT_STRUCTURE))
    for _ in range(bounds.depth):
        if not (brackets := brackets.replace(b"[]", b"")):
            return
    if 2 * brackets.count(b"[") != len(brackets):
        raise Refused("The document is not valid JSON: its brackets don't match")
    raise Refused(f"{bounds.subject} may not nest more than {bounds.depth} deep")


def _has_more_values(plain: bytes, most: int) -> bool:
    """A value has two strings at most, with its key, and all but the outermost follow a comma or a bracket."""
    return plain.count(b'"') > 4 * most or len(_outside_strings(plain.translate(None, NOT_BEFORE_VALUE))) > most


def _outside_strings(marks: bytes) -> bytes:
    return b"".join(marks.replace(b'""', b"").split(b'"')[::2])
