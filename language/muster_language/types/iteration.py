"""What can be iterated over, and what that gives."""

from collections.abc import Iterable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.base import UNIT, PType
from muster_language.types.collections import pair_type
from muster_language.types.inference import detailed_type
from muster_language.types.scalars import IntegerType
from muster_language.types.strings import CHARACTER, EnumType
from muster_language.types.text import inspect
from muster_language.types.unions import variant
from muster_language.types.wrappers import is_iterable
from muster_language.values import Value, from_key
from muster_language.values.iterator import Iterator
from muster_language.values.objects import NativeObject

__all__ = ["MAX_RANGE", "Iterator", "element_type", "is_iterable", "iterate"]

MAX_RANGE: Final = 10_000_000
"""How many numbers an integer or an Integer type may stand for in an iteration."""


def iterate(value: Value) -> Iterable[Value]:
    kind = type(value)
    if kind is list or kind is str or kind is Iterator:
        items: Iterable[Value] = value
        return items
    if kind is dict:
        return [[from_key(key), item] for key, item in value.items()]
    if not is_iterable(value):
        raise PuppetError(f"{inspect(value)} can't be iterated over")
    if kind is int:
        return _numbers(0, value)
    if isinstance(value, NativeObject):
        return value.elements or []
    ptype = value.resolved()
    return ptype.values if isinstance(ptype, EnumType) else _numbers(ptype.low, ptype.high + 1)


def _numbers(start: int, stop: int) -> range:
    if stop - start > MAX_RANGE:
        raise PuppetError(f"A range of {stop - start:,} numbers is above the limit of {MAX_RANGE:,}")
    return range(start, stop)


def element_type(value: Value) -> PType | None:
    """The type of the elements of an iterable value."""
    kind = type(value)
    if kind is str:
        return CHARACTER
    if kind is dict:
        keys = variant(detailed_type(from_key(key)) for key in value)
        return pair_type(keys, variant(map(detailed_type, value.values()))) if value else pair_type(UNIT, UNIT)
    if kind is list:
        return variant(map(detailed_type, value)) if value else UNIT
    if kind is int:
        return IntegerType(0, value - 1) if value else UNIT
    if isinstance(value, NativeObject):
        return element_type(value.elements)
    found: PType | None = value.element_type if kind is Iterator else value.resolved()
    return found
