"""Formats one value for one of Ruby's `sprintf` directives."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.text import ruby_inspect, ruby_text
from muster_language.values import Value
from muster_language.values.ruby_numbers import strict_float, strict_integer

_BITS_IN_DIGIT: Final = {"x": 4, "o": 3, "b": 1}


@dataclass(slots=True)
class Field:
    """The flags, width and precision of one `sprintf` field."""

    flags: str = ""
    width: int | None = None
    precision: int | None = None

    def sign(self, negative: bool) -> str:
        if negative:
            return "-"
        if "+" in self.flags:
            return "+"
        return " " if " " in self.flags else ""

    def padded(self, text: str) -> str:
        return text.ljust(self.width or 0) if "-" in self.flags else text.rjust(self.width or 0)

    def filled(self, prefix: str, digits: str, filler: str = "0") -> str:
        if "0" in self.flags and "-" not in self.flags:
            digits = digits.rjust((self.width or 0) - len(prefix), filler)
        return self.padded(prefix + digits)


def format_field(conversion: str, field: Field, value: Value) -> str:
    if conversion in "sp":
        return field.padded((ruby_text(value) if conversion == "s" else ruby_inspect(value))[: field.precision])
    if conversion == "c":
        return field.padded(_character(value))
    if type(value) not in (int, float, str):
        from muster_language.types import type_name

        raise PuppetError(f"%{conversion} needs a number, not {type_name(value)}")
    if conversion in "feEgGaA":
        return _float(conversion, field, strict_float(value) if type(value) is str else value)
    if type(value) is float and not math.isfinite(value):
        raise PuppetError(f"%{conversion} needs a finite number")
    text = _integer(conversion.lower(), field, strict_integer(value) if type(value) is str else math.trunc(value))
    return text.upper() if conversion in "XB" else text


def _character(value: Value) -> str:
    if type(value) is str and len(value) == 1:
        return value
    if type(value) in (int, float) and 0 <= value <= 0x10FFFF and not 0xD800 <= value < 0xE000:
        return chr(int(value))
    raise PuppetError("%c needs one character, or the number of one")


def _integer(conversion: str, field: Field, number: int) -> str:
    bits = _BITS_IN_DIGIT.get(conversion)
    digits = format(abs(number), conversion if bits else "d")
    radix = "0" + conversion.strip("o") if bits and number and "#" in field.flags else ""
    prefix = field.sign(number < 0) + radix
    filler = "0"
    precision = field.precision
    if bits and number < 0 and not field.sign(False):
        # With no sign asked for, Ruby shows two's complement, and dots for its endless run of high digits.
        filler = format((1 << bits) - 1, conversion)
        digits = filler + format(number + (1 << bits * (len(digits) + 1)), conversion).lstrip(filler)
        prefix = ("" if conversion == "o" else radix) + ".."
        precision = None if precision is None else precision - 2
    if precision is None:
        return field.filled(prefix, digits, filler)
    if precision == 0 and number == 0 and not (conversion == "o" and "#" in field.flags):
        digits = ""
    if radix == "0" and precision > len(digits):
        prefix = prefix.removesuffix("0")
    return field.padded(prefix + digits.rjust(precision, filler))


def _float(conversion: str, field: Field, number: float) -> str:
    precision = 6 if field.precision is None else field.precision
    if conversion == "f" and type(number) is int:
        return field.filled(field.sign(number < 0), str(abs(number)) + ("." + "0" * precision if precision else ""))
    if math.isnan(number):
        return field.padded(field.sign(False) + "NaN")
    sign = field.sign(math.copysign(1, number) < 0)
    if math.isinf(number):
        return field.padded(sign + "Inf")
    alternate = "#" if "#" in field.flags else ""
    if conversion in "aA":
        text = field.filled(sign + "0x", _hexadecimal(abs(number), field.precision, bool(alternate)))
        return text.upper() if conversion == "A" else text
    rounded = _settle_tie(abs(float(number)), conversion.lower(), precision)
    return field.filled(sign, format(rounded, f"{alternate}.{precision}{conversion}"))


def _settle_tie(number: float, conversion: str, precision: int) -> float:
    """To 14 digits, Ruby rounds to even whatever is within rounding error of a tie: 2.675 gives 2.68, not 2.67."""
    exact = Decimal(number)
    exponent = exact.adjusted()
    if conversion == "f":
        digits = exponent + 1 + precision
    elif conversion == "e":
        digits = precision + 1
    else:
        digits = precision or 1
    if not number or not 1 <= digits <= 14:
        return number
    scaled = exact.scaleb(digits - 1 - exponent)
    whole = int(scaled)
    error = (2 * float(scaled) + 7 * 10 ** (digits - 1)) * 2**-52
    if abs(float(scaled - whole) - 0.5) > error:
        return number
    return float(f"{whole + whole % 2}e{exponent + 1 - digits}")


def _hexadecimal(number: float, precision: int | None, keeps_point: bool) -> str:
    fraction, exponent = math.frexp(number)
    places = 13 if precision is None else min(precision, 13)
    scaled = round(fraction * 2 * 16**places)
    if scaled >= 2 * 16**places:
        scaled = scaled // 2
        exponent = exponent + 1
    digits = format(scaled, f"0{places + 1}x")
    rest = digits[1:].rstrip("0") if precision is None else digits[1:].ljust(precision, "0")
    return f"{digits[0]}{'.' if rest or keeps_point else ''}{rest}p{exponent - 1 if number else 0:+d}"
