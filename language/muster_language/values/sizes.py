"""The limits on what one call of a built-in may make."""

from collections.abc import Sequence
from typing import Final

from muster_language.errors import PuppetError
from muster_language.values import Value

MAX_TEXT: Final = 64 * 1024 * 1024
MAX_ELEMENTS: Final = 10_000_000


def check_length(length: int, function: str) -> None:
    if length > MAX_TEXT:
        raise PuppetError(f"{function}() would make too long a string: the limit is {MAX_TEXT:,} characters")


def check_elements(count: int, function: str) -> None:
    if count > MAX_ELEMENTS:
        raise PuppetError(f"{function}() would handle too many elements: the limit is {MAX_ELEMENTS:,}")


def check_nested(values: Sequence[Value], function: str) -> None:
    """A collection that holds another many times over is small in memory, but may be vast to walk through."""
    check_elements(_count(values, {}), function)


def _count(collection: Value, known: dict[int, int]) -> int:
    total = len(collection)
    items = collection.values() if type(collection) is dict else collection
    for item in items:
        if type(item) is list or type(item) is dict:
            if id(item) not in known:
                known[id(item)] = _count(item, known)
            total += known[id(item)]
    return total
