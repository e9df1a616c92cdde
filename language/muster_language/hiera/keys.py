"""Dotted keys: splitting them, and following their segments into a value."""

import re
from functools import lru_cache
from typing import Final, NamedTuple

from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.values import MISSING, Value

Segments = tuple[str | int, ...]
_SEGMENT: Final = re.compile(r"""\s*"([^"]+)"\s*|\s*'([^']+)'\s*|([^'".]+)""")
_INDEX_LIMIT: Final = 100_000


class LookupKey(NamedTuple):
    """A key split at its dots. Data files hold the root, and the segments lead into its value."""

    text: str
    root: str
    segments: Segments
    """Those after the root."""
    module: str | None


@lru_cache(maxsize=20_000)
def parse_key(text: str) -> LookupKey:
    root, *segments = _split(text) if "." in text or "'" in text or '"' in text else [text]
    if isinstance(root, int):
        raise PuppetError(f"The dotted key '{text}' starts with a number", hint="Put quotes around that part of it.")
    module, qualified, _ = root.partition("::")
    return LookupKey(text, root, tuple(segments), module if qualified and module else None)


def _split(text: str) -> list[str | int]:
    segments: list[str | int] = []
    position = 0
    while match := _SEGMENT.match(text, position):
        if match[3] is None:
            segments.append(match[1] or match[2])
        else:
            bare = match[3].strip()
            segments.append(int(bare) if re.fullmatch(r"[+-]?[0-9]{1,100}", bare) else bare)
        if match.end() == len(text):
            return segments
        if text[match.end()] != ".":
            break
        position = match.end() + 1
    raise PuppetError(f"The key '{text}' has a misplaced dot or quote")


def dig(key: LookupKey, value: Value) -> Value:
    """What the key's segments lead to within its root's value, or MISSING."""
    for segment in key.segments:
        kind = type(value)
        if kind is dict:
            value = value.get(segment, MISSING)
        elif kind is FactView:
            value = value.entry(segment) if isinstance(segment, str) else MISSING
        elif kind is list and isinstance(segment, int):
            value = value[segment] if 0 <= segment < len(value) else MISSING
        elif value is None or value is MISSING:
            return MISSING
        else:
            raise PuppetError(f"In the key '{key.text}', what comes before '{segment}' is not a hash")
    return value


def bury(key: LookupKey, value: Value) -> Value:
    """The smallest value in which `dig` finds this one."""
    for segment in reversed(key.segments):
        if isinstance(segment, str):
            value = {segment: value}
        elif 0 <= segment <= _INDEX_LIMIT:
            value = [*[None] * segment, value]
        else:
            raise PuppetError(f"The index {segment} in the key '{key.text}' is out of range")
    return value
