"""Puppet's numbers: their 64-bit range, and which strings stand for one."""

import re
from typing import Final

from muster_language.errors import PuppetError

MIN_INTEGER: Final = -(2**63)
MAX_INTEGER: Final = 2**63 - 1
MAX_DIGITS: Final = 1_000
INFINITY: Final = float("inf")

_NUMBER: Final = r"(?:::)?[ \t]*([-+]?)[ \t]*(?:0[xX]([0-9A-Fa-f]+)|([0-9]+)((?:\.[0-9]+)?(?:[eE]-?[0-9]+)?))[ \t]*"


def checked(number: int) -> int:
    if MIN_INTEGER <= number <= MAX_INTEGER:
        return number
    raise PuppetError("The result is outside the range of an Integer, which has 64 bits")


def parse_number(text: str) -> int | float | None:
    """The number that arithmetic takes `text` for: decimal, octal, hexadecimal or floating point."""
    match = re.fullmatch(_NUMBER, text) if len(text) <= MAX_DIGITS else None
    if match is None:
        return None
    sign, hexadecimal, whole, fraction = match.groups()
    number: int | float
    if hexadecimal:
        number = int(hexadecimal, 16)
    elif fraction:
        number = float(whole + fraction)
        # Text such as 0e123 is more likely a digest than a way to write zero.
        if number == INFINITY or (not whole.strip("0") and re.match(r"\.?0*[eE]", fraction)):
            return None
    else:
        try:
            number = int(whole, 8 if whole[0] == "0" else 10)
        except ValueError:
            return None
    return -number if sign == "-" else number
