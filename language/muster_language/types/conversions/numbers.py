"""`new` for Integer, Float, Numeric and Boolean."""

import math
import re
from collections.abc import Callable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.conversions.forms import Form, form
from muster_language.types.text import inspect
from muster_language.values import DEFAULT, Value
from muster_language.values.numbers import MAX_DIGITS, parse_number
from muster_language.values.timespan import SECOND, TimeValue

_PREFIXED: Final = "0[xX][0-9A-Fa-f]+|0[bB][01]+"
_INTEGER: Final = rf"Variant[Numeric, Boolean, Pattern[/\A[+-]?\s*(?:\d+|{_PREFIXED})\z/], Timespan, Timestamp]"
_DECIMAL: Final = r"(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE]-?\d+)?|0[0-7]+"
_NUMBER: Final = rf"Variant[Numeric, Boolean, Pattern[/\A[+-]?\s*(?:{_DECIMAL}|{_PREFIXED})\z/], Timespan, Timestamp]"
_RADIX: Final = "Variant[Default, Integer[2, 2], Integer[8, 8], Integer[10, 10], Integer[16, 16]]"


def _compact(text: str) -> str:
    if len(text) > MAX_DIGITS:
        raise PuppetError(f"A number may have at most {MAX_DIGITS:,} digits")
    return re.sub(r"\s", "", text)


def _integer(source: Value, radix: Value = DEFAULT, absolute: bool = False) -> int:
    try:
        if type(source) is str:
            text = _compact(source)
            if radix is DEFAULT:
                radix = 8 if re.match("[-+]?0[0-9]", text) else 0
            number = int(text, radix)
        else:
            number = source.nanoseconds // SECOND if isinstance(source, TimeValue) else int(source)
    except (ValueError, OverflowError):
        base = f" in base {radix}" if type(radix) is int and radix else ""
        raise PuppetError(f"{inspect(source)} is not an Integer{base}") from None
    return abs(number) if absolute else number


def _float(source: Value, absolute: bool = False) -> float:
    if type(source) is str:
        source = _compact(source)
        if re.match("[-+]?0[xX]|0[bB]", source):
            source = int(source, 0)
    try:
        number = source.seconds if isinstance(source, TimeValue) else float(source)
    except ValueError:
        raise PuppetError(f"{inspect(source)} is not a Float") from None
    except OverflowError:
        number = math.inf
    return abs(number) if absolute else number


def _numeric(source: Value, absolute: bool = False) -> Value:
    number = source
    if type(source) is str:
        number = int(_compact(source), 0) if source[:2].lower() == "0b" else parse_number(source)
        if number is None:
            raise PuppetError(f"{inspect(source)} is not a number")
    elif type(source) is not float:
        number = source.seconds if isinstance(source, TimeValue) else int(source)
    return abs(number) if absolute else number


def _boolean(source: Value) -> bool:
    return source.lower() in ("true", "yes", "y") if type(source) is str else bool(source)


def _with_sign_option(make: Callable[[Value, bool], Value]) -> list[Form]:
    named = f"Struct[from => {_NUMBER}, Optional[abs] => Boolean]"
    return [form(make, _NUMBER, "Boolean?"), form(lambda given: make(given["from"], given.get("abs", False)), named)]


FORMS: Final = {
    "Integer": [
        form(_integer, _INTEGER, f"{_RADIX}?", "Boolean?"),
        form(
            lambda given: _integer(given["from"], given.get("radix", DEFAULT), given.get("abs", False)),
            f"Struct[from => {_INTEGER}, Optional[radix] => {_RADIX}, Optional[abs] => Boolean]",
        ),
    ],
    "Float": _with_sign_option(_float),
    "Numeric": _with_sign_option(_numeric),
    "Boolean": [form(_boolean, "Variant[Numeric, Boolean, Enum['false', 'true', yes, no, y, n, true]]")],
}
