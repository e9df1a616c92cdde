"""Equality, order, matching and `in`, which the operators, `case` and some types' parameters share."""

from typing import Any, Protocol

from muster_language.errors import PuppetError
from muster_language.types import PType, type_name
from muster_language.types.text import fold_case
from muster_language.values import DEFAULT, Value, from_key
from muster_language.values.binary import Binary
from muster_language.values.regexp import Match, Regexp
from muster_language.values.semver import SemVer, SemVerRange
from muster_language.values.timespan import SECOND, TimeValue


class HoldsMatches(Protocol):
    """A scope, as far as `in` needs one: the place for the last regex match."""

    matches: Any


def equals(left: Value, right: Value) -> bool:
    """`==`, which takes two types for equal if each accepts the other."""
    if type(left) is str:
        if type(right) is not str:
            return False
        return left == right or (len(left) == len(right) and fold_case(left) == fold_case(right))
    if left is None or right is None:
        return left is right
    if isinstance(left, PType):
        return isinstance(right, PType) and (left == right or (left.accepts(right) and right.accepts(left)))
    return _same(left, right)


def _same(left: Value, right: Value) -> bool:
    kind = type(left)
    other = type(right)
    if kind is not other:
        numbers = _as_numbers(left, right)
        return numbers is not None and bool(numbers[0] == numbers[1])
    if kind is str:
        return equals(left, right)
    if kind is list:
        return len(left) == len(right) and all(map(_same, left, right))
    if kind is dict:
        return len(left) == len(right) and all(_same(right.get(key), item) for key, item in left.items())
    return bool(left == right)


def _as_numbers(left: Value, right: Value) -> tuple[Any, Any] | None:
    """Two numbers, or a number and a time, as numbers. Against an integer a time counts in whole seconds."""
    if type(left) in (int, float):
        if isinstance(right, TimeValue):
            return left, right.nanoseconds // SECOND if type(left) is int else right.seconds
        return (left, right) if type(right) in (int, float) else None
    if isinstance(left, TimeValue) and type(right) in (int, float):
        return left.nanoseconds // SECOND if type(right) is int else left.seconds, right
    return None


def compare_values(left: Value, right: Value) -> int:
    """-1, 0 or 1, as `left` is below, level with or above `right`."""
    kind = type(left)
    if kind is str and type(right) is str:
        left, right = fold_case(left), fold_case(right)
    elif numbers := _as_numbers(left, right):
        left, right = numbers
    elif kind is SemVer and type(right) is SemVer:
        left, right = left.order, right.order
    elif kind is not type(right) or not (isinstance(left, TimeValue) or left is DEFAULT):
        raise PuppetError(f"{type_name(left)} and {type_name(right)} values can't be compared for order")
    if left == right:
        return 0
    return -1 if left < right else 1


def compare(operator: str, left: Value, right: Value) -> bool:
    """`<`, `<=`, `>` and `>=`. A type is below those that accept it."""
    if isinstance(left, PType):
        if not isinstance(right, PType):
            return False
        wide, narrow = (right, left) if operator[0] == "<" else (left, right)
        return wide.accepts(narrow) and (len(operator) == 2 or not equals(left, right))
    order = compare_values(left, right)
    return order == (-1 if operator[0] == "<" else 1) or (order == 0 and len(operator) == 2)


def matches(value: Value, pattern: Value) -> bool | Match:
    """`=~`. A regular expression that is found gives its match."""
    if type(pattern) is not Regexp:
        if isinstance(pattern, PType):
            return pattern.matches(value)
        if type(pattern) is SemVerRange:
            return pattern.includes(value)
        if type(pattern) is not str:
            raise PuppetError(f"The right side of a match is a Regexp, a String or a Type, not {type_name(pattern)}")
        pattern = Regexp(pattern)
    if type(value) is not str:
        raise PuppetError(f"Only a String can be matched against a regular expression, not {type_name(value)}")
    match: Match | None = pattern.search(value)
    return match or False


def case_matches(subject: Value, option: Value) -> bool | Match:
    """Whether an option of a `case` or a selector is taken. Gives the last match of a regular expression in it."""
    kind = type(option)
    if kind is str:
        return equals(option, subject)
    if kind is Regexp:
        return type(subject) is str and matches(subject, option)
    if kind is list:
        return type(subject) is list and len(subject) == len(option) and _all_match(subject, option)
    if kind is dict:
        return type(subject) is dict and _all_match([subject.get(key) for key in option], list(option.values()))
    if kind is SemVerRange or isinstance(option, PType):
        return matches(subject, option)
    if kind is SemVer and type(subject) is str:
        subject = SemVer.read(subject)
    return option is DEFAULT or _same(subject, option)


def _all_match(subjects: list[Value], options: list[Value]) -> bool | Match:
    result: bool | Match = True
    for subject, option in zip(subjects, options, strict=True):
        found = case_matches(subject, option)
        if found is False:
            return False
        if found is not True:
            result = found
    return result


def contains(needle: Value, haystack: Value, scope: HoldsMatches | None = None) -> bool:
    """`in`. A regular expression that is found leaves its match in `scope`."""
    kind = type(haystack)
    if type(needle) is Regexp and kind in (str, list, dict):
        texts = [haystack] if kind is str else haystack
        for text in texts:
            if type(text) is str and (match := needle.search(text)):
                if scope is not None:
                    scope.matches = match
                return True
        return False
    if kind is list or kind is dict:
        return _among(needle, haystack if kind is list else list(map(from_key, haystack)))
    if kind is str:
        return type(needle) is str and needle.lower() in haystack.lower()
    if kind is Binary:
        if type(needle) is str:
            return needle.encode(errors="surrogateescape") in haystack.data
        if type(needle) is Binary:
            return needle.data in haystack.data
        return type(needle) in (int, float) and needle in list(haystack.data)
    return kind is SemVerRange and bool(haystack.includes(needle))


def _among(needle: Value, items: list[Value]) -> bool:
    if type(needle) is str and needle in items:
        return True
    if isinstance(needle, PType):
        return any(map(needle.matches, items))
    if type(needle) is str or type(needle) is SemVer:
        return any(case_matches(needle, item) for item in items)
    return any(_same(item, needle) for item in items)
