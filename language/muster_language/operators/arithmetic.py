"""The arithmetic operators, on numbers, collections and times."""

from typing import Any

from muster_language.errors import PuppetError
from muster_language.types import type_name
from muster_language.types.text import inspect
from muster_language.values import Hash, Value, make_hash, pairs, to_key
from muster_language.values.binary import Binary
from muster_language.values.numbers import INFINITY, checked, parse_number
from muster_language.values.timespan import SECOND, Timespan, TimeValue, to_nanoseconds
from muster_language.values.timestamp import Timestamp
from muster_language.values.uri import URI


def to_number(value: Value, strict: bool = False) -> Any:
    """An operand as a number or a time. Only the strict setting refuses a string that reads as a number."""
    if type(value) in (int, float) or isinstance(value, TimeValue):
        return value
    number = parse_number(value) if type(value) is str else None
    if number is None:
        shown = inspect(value) if type(value) is str else f"A value of type {type_name(value)}"
        raise PuppetError(f"{shown} is not a number")
    if strict:
        raise PuppetError(f"The string {inspect(value)} is used as a number", hint="Convert it with Numeric().")
    return number


def negate(value: Value, strict: bool = False) -> Value:
    number = to_number(value, strict)
    if type(number) is Timestamp:
        raise PuppetError("A Timestamp can't be negated")
    return Timespan(-number.nanoseconds) if type(number) is Timespan else -number


def arithmetic(operator: str, left: Value, right: Value, strict: bool = False) -> Value:
    """`+`, `-`, `*`, `/`, `%`, `<<` and `>>`."""
    kind = type(left)
    if kind is list and operator in ("+", "-", "<<"):
        return _on_array(operator, left, right)
    if kind is dict and operator in ("+", "-"):
        return _on_hash(operator, left, right)
    if operator == "+" and kind is Binary and type(right) is Binary:
        return Binary(left.data + right.data)
    if operator == "+" and kind is URI and type(right) in (str, URI):
        return left.join(URI.parse(right) if type(right) is str else right)
    if kind is str and operator == "+" and parse_number(left) is None:
        raise PuppetError(f"{inspect(left)} is not a number", hint='Strings are joined by interpolation: "${a}${b}".')
    left, right = to_number(left, strict), to_number(right, strict)
    try:
        if isinstance(left, TimeValue) or isinstance(right, TimeValue):
            return _on_times(operator, left, right)
        if type(left) is int and type(right) is int:
            return checked(_on_integers(operator, left, right))
        return _on_floats(operator, left, right)
    except ZeroDivisionError:
        raise PuppetError("Division by zero") from None
    except OverflowError:
        raise PuppetError(f"The result of '{operator}' is too large") from None


def _inapplicable(operator: str, left: Value, right: Value) -> PuppetError:
    return PuppetError(f"'{operator}' does not apply to {type_name(left)} and {type_name(right)} values")


def _on_integers(operator: str, left: int, right: int) -> int:
    match operator:
        case "+":
            return left + right
        case "-":
            return left - right
        case "*":
            return left * right
        case "/":
            return left // right
        case "%":
            return left % right
    places = right if operator == "<<" else -right
    # 64 places overflow as surely as more do, and take no memory.
    return left << min(places, 64) if places >= 0 else left >> -places


def _on_floats(operator: str, left: float, right: float) -> float:
    match operator:
        case "+":
            result = left + right
        case "-":
            result = left - right
        case "*":
            result = left * right
        case "/":
            result = left / right
        case "<<" | ">>" if type(left) is int:
            return checked(_on_integers(operator, left, int(right)))
        case _:
            raise _inapplicable(operator, left, right)
    if abs(result) == INFINITY:
        raise OverflowError
    return result


def _on_times(operator: str, left: Value, right: Value) -> Value:
    kinds = (type(left), type(right))
    if operator in ("+", "-"):
        one, other = (
            each.nanoseconds if isinstance(each, TimeValue) else to_nanoseconds(each) for each in (left, right)
        )
        stamps = kinds.count(Timestamp)
        if operator == "+" and stamps < 2:
            return Timestamp(one + other) if stamps else Timespan(one + other)
        if operator == "-" and (kinds[0] is Timestamp or not stamps):
            return Timestamp(one - other) if stamps == 1 else Timespan(one - other)
    elif operator == "/" and kinds == (Timespan, Timespan):
        return left.nanoseconds / right.nanoseconds
    elif operator == "*" and kinds in ((int, Timespan), (float, Timespan)):
        return Timespan(int(left * right.nanoseconds))
    elif kinds in ((Timespan, int), (Timespan, float)):
        if operator == "*":
            return Timespan(int(left.nanoseconds * right))
        if operator == "/":
            return Timespan(int(left.nanoseconds // right))
        if operator == "%" and kinds[1] is int:
            return left.nanoseconds // SECOND % right
    raise _inapplicable(operator, left, right)


def _on_array(operator: str, left: list[Value], right: Value) -> list[Value]:
    if operator == "<<":
        return [*left, right]
    if type(right) is dict:
        items: list[Value] = list(map(list, pairs(right)))
    elif type(right) is list:
        items = right
    else:
        items = [right]
    if operator == "+":
        return [*left, *items]
    texts = {item for item in items if type(item) is str}
    others = [item for item in items if type(item) is not str]
    return [
        item
        for item in left
        if not (item in texts if type(item) is str else any(_identical(item, other) for other in others))
    ]


def _identical(left: Value, right: Value) -> bool:
    """Ruby's equality, in which case counts and 1 is 1.0."""
    kind = type(left)
    if kind is not type(right):
        return kind in (int, float) and type(right) in (int, float) and bool(left == right)
    if kind is list:
        return len(left) == len(right) and all(map(_identical, left, right))
    if kind is dict:
        return left.keys() == right.keys() and all(_identical(item, right[key]) for key, item in left.items())
    return bool(left == right)


def _on_hash(operator: str, left: Hash, right: Value) -> Hash:
    if operator == "-":
        listed = right if type(right) is list else [right]
        keys = right if type(right) is dict else set(map(to_key, listed))
        return {key: item for key, item in left.items() if key not in keys}
    if type(right) is dict:
        return left | right
    if type(right) is not list:
        raise _inapplicable(operator, left, right)
    if list in map(type, right) and all(type(item) is list or item is None for item in right):
        if not all(item and len(item) <= 2 for item in right):
            raise PuppetError("Each array that is added to a hash must be a key and a value")
        return left | make_hash((item[0], item[1] if item[1:] else None) for item in right)
    if len(right) % 2:
        raise PuppetError("An array that is added to a hash must have a value for each key")
    return left | make_hash(zip(right[::2], right[1::2], strict=True))
