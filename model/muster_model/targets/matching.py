"""Decides whether one value passes one test. It is done here, so that both databases give one answer."""

import fnmatch
import operator
import re
from collections.abc import Callable
from typing import Any, Final

from muster_model.puppetdb.paths import MISSING, leaves_of
from muster_model.puppetdb.patterns import searcher
from muster_model.targets.syntax import Test

_ORDERINGS: Final[dict[str, Callable[[Any, Any], bool]]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def matcher(test: Test, *, any_case: bool = False) -> Callable[[str], bool]:
    """Matches text. A fact that is a number is ordered by `number_matcher`."""
    wanted = test.value.lower() if any_case else test.value
    if test.operator == "exists":
        return lambda _: True
    if test.operator == "=":
        return lambda text: (text.lower() if any_case else text) == wanted
    if test.operator == "glob":
        # Brackets are part of a resource's name, not a set of characters.
        glob = wanted.replace("[", "[[]") if test.field == "resource" else wanted
        pattern = re.compile(fnmatch.translate(glob), re.IGNORECASE if any_case else 0)
        return lambda text: pattern.match(text) is not None
    if test.operator == "~":
        return searcher(test.value, test.position, any_case=any_case)
    bound, compare = _version(wanted), _ORDERINGS[test.operator]

    def passes(text: str) -> bool:
        found = _version(text)
        return bool(found) and compare(*_padded(found, bound))

    return passes


def fact_text(value: Any) -> str:
    """A plain value as targets and pages spell it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def value_matcher(test: Test) -> Callable[[Any], bool]:
    """Matches a fact's value. An array passes when one of its entries does."""
    text_passes, number_passes = matcher(test), number_matcher(test)

    def entry_passes(value: Any) -> bool:
        if value is None or isinstance(value, dict | list):
            return False
        return number_passes(value) if number_passes and type(value) in (int, float) else text_passes(fact_text(value))

    def passes(value: Any) -> bool:
        if value is MISSING:
            return False
        if test.operator == "exists":
            return any(leaf is not None for _, leaf in leaves_of(value))
        if type(value) is str:
            return text_passes(value)
        return any(map(entry_passes, value if isinstance(value, list) else [value]))

    return passes


def number_matcher(test: Test) -> Callable[[float], bool] | None:
    """None when the test is not one of numbers."""
    if not re.fullmatch(r"-?\d+(\.\d+)?", test.value) or test.operator not in ("=", *_ORDERINGS):
        return None
    bound = float(test.value)
    if test.operator == "=":
        return lambda number: number == bound
    compare = _ORDERINGS[test.operator]
    return lambda number: compare(number, bound)


def _version(text: str) -> tuple[int, ...]:
    found = re.match(r"-?\d{1,30}(\.\d{1,30})*", text)
    return tuple(map(int, found.group().split("."))) if found else ()


def _padded(left: tuple[int, ...], right: tuple[int, ...]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    size = max(len(left), len(right))
    return left + (0,) * (size - len(left)), right + (0,) * (size - len(right))
