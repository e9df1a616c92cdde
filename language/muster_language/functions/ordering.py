"""Built-ins that compare and sort. They order values as Ruby does, which is not always as `<` does."""

import re
from collections.abc import Callable, Sequence
from functools import cmp_to_key
from typing import Final, TypeAlias

from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.types.comparison import compare_values
from muster_language.types.text import ruby_text
from muster_language.values import Block, Value, identity
from muster_language.values.ruby_numbers import leading_float
from muster_language.values.semver import SemVer
from muster_language.values.sizes import check_nested
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp

_Comparison: TypeAlias = Callable[[Value, Value], float]
_NUMBERS: Final = frozenset({int, float})
_ORDERED_SINCE_8: Final = ({SemVer}, {Timespan}, {Timestamp})
"""Puppet 7's `max` and `min` compare these by their text."""
_LOOKS_NUMERIC: Final = re.compile(r"-?[0-9]+([._eE][0-9]+)?")
_ASCII_LOWER: Final = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


def sign(left: Value, right: Value) -> int:
    if left > right:
        return 1
    return -1 if left < right else 0


@builtin("compare", "String", "String", "Boolean?")
def compare_strings(left: str, right: str, ignore_case: bool = True) -> int:
    return sign(left.translate(_ASCII_LOWER), right.translate(_ASCII_LOWER)) if ignore_case else sign(left, right)


@builtin("compare", "Numeric", "Numeric")
@builtin("compare", "SemVer", "SemVer")
@builtin("compare", "Variant[Numeric, Timespan]", "Variant[Numeric, Timespan]")
@builtin("compare", "Variant[Numeric, Timestamp]", "Variant[Numeric, Timestamp]")
def compare(left: Value, right: Value) -> int:
    if (type(left) is str and type(right) is str) or (type(left) in _NUMBERS and type(right) in _NUMBERS):
        return sign(left, right)
    if type(left) is list and type(right) is list:
        return next(filter(None, map(compare, left, right)), 0) or sign(len(left), len(right))
    if identity(left) == identity(right):
        return 0
    return compare_values(left, right)


@builtin("sort", "String")
@builtin("sort", "String", block=2)
def sort_characters(text: str, *, block: Block | None = None) -> str:
    return "".join(sort(list(text), block=block))


@builtin("sort", "Array")
@builtin("sort", "Array", block=2)
def sort(array: list[Value], *, block: Block | None = None) -> list[Value]:
    if block:
        return _merge_sort(array, _comparison(block))
    kinds = set(map(type, array))
    if kinds == {str} or kinds <= _NUMBERS:
        return sorted(array)
    check_nested(array, "sort")
    return sorted(array, key=cmp_to_key(compare))


def _merge_sort(array: list[Value], comparison: _Comparison) -> list[Value]:
    """Asks what Ruby's sort asks on Linux, so that even a lambda that contradicts itself gives Puppet's order."""
    if len(array) < 2:
        return list(array)
    middle = len(array) // 2
    left, right = _merge_sort(array[:middle], comparison), _merge_sort(array[middle:], comparison)
    merged = []
    from_left = from_right = 0
    while from_left < len(left) and from_right < len(right):
        if comparison(left[from_left], right[from_right]) <= 0:
            merged.append(left[from_left])
            from_left += 1
        else:
            merged.append(right[from_right])
            from_right += 1
    return merged + left[from_left:] + right[from_right:]


def _comparison(block: Block) -> _Comparison:
    def ask(left: Value, right: Value) -> float:
        answer: float = block.call([left, right])
        if type(answer) not in _NUMBERS:
            raise PuppetError("A lambda that compares must give a number: below 0, 0 or above 0")
        return answer

    return ask


@builtin("max", "Any+", scope=True)
@builtin("max", "Any*", scope=True, block=2)
def maximum(scope: Scope, *values: Value, block: Block | None = None) -> Value:
    return _extreme(scope, values, 1, block)


@builtin("min", "Any+", scope=True)
@builtin("min", "Any*", scope=True, block=2)
def minimum(scope: Scope, *values: Value, block: Block | None = None) -> Value:
    return _extreme(scope, values, -1, block)


def _extreme(scope: Scope, values: Sequence[Value], direction: int, block: Block | None) -> Value:
    if len(values) == 1 and type(values[0]) is list:
        values = values[0]
    if not values:
        if block:
            return None
        raise PuppetError("An empty array has no greatest or least value")
    comparison: _Comparison = _compare_as_text
    if block:
        comparison = _comparison(block)
    elif _NUMBERS.issuperset(map(type, values)):
        comparison = sign
    elif set(map(type, values)) in _ORDERED_SINCE_8 and scope.compilation.settings.puppet >= 8:
        comparison = compare_values
    else:
        check_nested(values, "max" if direction > 0 else "min")
    best = values[0]
    for value in values[1:]:
        if comparison(value, best) * direction > 0:
            best = value
    return best


def _compare_as_text(left: Value, right: Value) -> int:
    left, right = ruby_text(left), ruby_text(right)
    if _LOOKS_NUMERIC.fullmatch(left) and _LOOKS_NUMERIC.fullmatch(right):
        return sign(leading_float(left), leading_float(right))
    return sign(left, right)
