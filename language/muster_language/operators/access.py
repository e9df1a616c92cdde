"""The `[]` operator on strings, arrays, hashes and types."""

from muster_language.errors import PuppetError
from muster_language.operators.arithmetic import to_number
from muster_language.types import PType, type_name
from muster_language.values import Value, flatten, to_key
from muster_language.values.binary import Binary
from muster_language.values.objects import NativeObject


def access(target: Value, keys: list[Value], strict: bool = False) -> Value:
    kind = type(target)
    if kind is dict and keys:
        if len(keys) == 1:
            return target.get(to_key(keys[0]))
        return [item for key in keys if (item := target.get(to_key(key))) is not None]
    if kind is list:
        indexes = keys if len(keys) == 1 and type(keys[0]) is int else _indexes(target, keys, strict)
        if len(indexes) == 2:
            return target[_span(len(target), *indexes)]
        return target[indexes[0]] if -len(target) <= indexes[0] < len(target) else None
    if kind is str:
        return target[_span(len(target), *_indexes(target, keys, False))]
    if kind is Binary:
        return Binary(target.data[_span(len(target.data), *_indexes(target, keys, False))])
    if isinstance(target, PType):
        return target.parameterize(keys)
    if isinstance(target, NativeObject):
        return target.index(keys)
    if kind is dict:
        raise PuppetError("[] on a Hash needs a key")
    raise PuppetError(f"[] does not apply to {'undef' if target is None else f'a value of type {type_name(target)}'}")


def _indexes(target: Value, keys: list[Value], strict: bool) -> list[int]:
    flat = flatten(keys)
    if not 1 <= len(flat) <= 2:
        raise PuppetError(f"{type_name(target)}[] takes an index, or a start and a count, not {len(flat)} values")
    try:
        indexes = [to_number(key, strict) for key in flat]
    except PuppetError as error:
        raise PuppetError(f"{type_name(target)} values are indexed by integers. {error.message}") from None
    for index in indexes:
        if type(index) is not int:
            raise PuppetError(f"{type_name(target)} values are indexed by integers, not by {type_name(index)} values")
    return indexes


def _span(length: int, start: int, count: int = 1) -> slice:
    """A negative start counts from the end, and a negative count names the last place from the end."""
    if start < 0:
        start += length
    stop = length + count + 1 if count < 0 else start + count
    return slice(max(start, 0), max(stop, 0))
