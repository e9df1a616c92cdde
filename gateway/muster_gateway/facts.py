"""Reads the facts that Puppet's agent sends."""

from typing import Any, Final

import orjson

from muster_proto.errors import Forbidden, Refused
from muster_proto.wire.packing import pack, unpack_facts

MOST_VALUES: Final = 3_000_000
"""Parsed, a list of empty lists takes thirty times its text."""


def read_object(content: bytes, what: str) -> dict[str, Any]:
    """PSON, which an agent falls back on, is JSON whose strings may hold any bytes."""
    if sum(map(content.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise Refused(f"{what} may not hold more than {MOST_VALUES:,} values")
    try:
        document = orjson.loads(content if content.isascii() else content.decode(errors="replace"))
    except orjson.JSONDecodeError as error:
        raise Refused(f"{what} must be JSON: {error.msg}") from None
    if not isinstance(document, dict):
        raise Refused(f"{what} must be a JSON object")
    return document


def packed_facts(node: str, content: bytes) -> bytes:
    document = read_object(content, "Facts")
    if document.get("name", node) != node:
        raise Forbidden(f"{node} sent the facts of another node")
    try:
        packed = pack(document.get("values"))
    except orjson.JSONEncodeError:
        raise Refused("The facts nest too deep") from None
    unpack_facts(packed)
    return packed
