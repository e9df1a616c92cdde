"""Built-ins that round numbers."""

import math
import re
from collections.abc import Callable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.values.ruby_numbers import strict_float

_DECIMAL: Final = re.compile(r"-?[0-9]{1,300}(\.[0-9]+)?\n?")


@builtin("abs", "Variant[Numeric, String]")
def absolute(number: float | str) -> float:
    if not isinstance(number, str):
        return abs(number)
    decimal = _DECIMAL.fullmatch(number)
    if decimal is None:
        raise PuppetError("abs() needs a number, or a string that holds a decimal one")
    return abs(float(number) if decimal[1] else int(number))


@builtin("ceiling", "Variant[Numeric, String]")
def ceiling(number: float | str) -> int:
    return _whole(math.ceil, number)


@builtin("floor", "Variant[Numeric, String]")
def floor(number: float | str) -> int:
    return _whole(math.floor, number)


@builtin("round", "Numeric")
def round_half_away(number: float) -> int:
    return _whole(math.trunc, number + 0.5 if number > 0 else number - 0.5)


def _whole(rounding: Callable[[float], int], number: float | str) -> int:
    if isinstance(number, str):
        number = strict_float(number)
    if type(number) is float and not math.isfinite(number):
        raise PuppetError("Only a finite number can be rounded")
    return rounding(number)
