"""Built-ins that change the case of text, or trim it."""

from collections.abc import Callable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.functions.iteration import elements
from muster_language.types.text import initial_capital, lower_case
from muster_language.values import Value, make_hash, pairs
from muster_language.values.sizes import check_nested

_WHITE_SPACE: Final = "\0\t\n\v\f\r "
_TEXTS: Final = "Variant[String, Numeric, Array, Iterator]"
_NESTED_TEXTS: Final = "Variant[String, Numeric, Collection]"


def _each_text(value: Value, change: Callable[[str], str], function: str) -> Value:
    """Changes a string, or each string of something iterable. Numbers, and undef among elements, pass unchanged."""
    if type(value) in (str, int, float):
        return _one_text(value, change, function)
    items = list(elements(value))
    if type(value) is list and items and len({type(item) is str for item in items if item is not None}) != 1:
        raise PuppetError(f"{function}() needs an array of only strings, or of only numbers")
    return [None if item is None else _one_text(item, change, function) for item in items]


def _nested_texts(value: Value, change: Callable[[str], str], function: str) -> Value:
    if type(value) is list:
        return [_nested_texts(item, change, function) for item in value]
    if type(value) is dict:
        return make_hash(_nested_texts([key, item], change, function) for key, item in pairs(value))
    return _one_text(value, change, function)


def _one_text(value: Value, change: Callable[[str], str], function: str) -> Value:
    if type(value) is str:
        return change(value)
    if type(value) is int or type(value) is float:
        return value
    from muster_language.types import type_name

    raise PuppetError(f"{function}() works on strings and numbers, not {type_name(value)}")


@builtin("upcase", _NESTED_TEXTS)
def upcase(value: Value) -> Value:
    check_nested([value], "upcase")
    return _nested_texts(value, str.upper, "upcase")


@builtin("downcase", _NESTED_TEXTS)
def downcase(value: Value) -> Value:
    check_nested([value], "downcase")
    return _nested_texts(value, lower_case, "downcase")


@builtin("capitalize", _TEXTS)
def capitalize(value: Value) -> Value:
    return _each_text(value, initial_capital, "capitalize")


@builtin("camelcase", _TEXTS)
def camelcase(value: Value) -> Value:
    return _each_text(value, lambda text: "".join(map(initial_capital, text.split("_"))), "camelcase")


@builtin("strip", _TEXTS)
def strip(value: Value) -> Value:
    return _each_text(value, lambda text: text.strip(_WHITE_SPACE), "strip")


@builtin("lstrip", _TEXTS)
def lstrip(value: Value) -> Value:
    return _each_text(value, lambda text: text.lstrip(_WHITE_SPACE), "lstrip")


@builtin("rstrip", _TEXTS)
def rstrip(value: Value) -> Value:
    return _each_text(value, lambda text: text.rstrip(_WHITE_SPACE), "rstrip")


@builtin("chomp", _TEXTS)
def chomp(value: Value) -> Value:
    return _each_text(value, lambda text: text.removesuffix("\n").removesuffix("\r"), "chomp")


@builtin("chop", _TEXTS)
def chop(value: Value) -> Value:
    return _each_text(value, lambda text: text[:-2] if text.endswith("\r\n") else text[:-1], "chop")
