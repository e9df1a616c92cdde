"""Reads numbers from text by Ruby's rules, which several built-ins follow in place of Puppet's own."""

import re
from typing import Final

from muster_language.errors import PuppetError

_DIGITS: Final = r"[0-9]++(?>(?:_[0-9]++)*)"
_FLOAT: Final = re.compile(rf"\s*+([-+]?(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?)", re.ASCII)
_HEX_FLOAT: Final = re.compile(r"\s*+[-+]?0x[0-9a-f]++(?:\.[0-9a-f]++)?(?:p[-+]?\d{1,3})?\s*+", re.ASCII | re.I)
_INTEGER: Final = re.compile(r"\s*+([-+]?)(0[xbod]|0_?(?=\d))?([0-9a-f]++(?>(?:_[0-9a-f]++)*))\s*+", re.ASCII | re.I)
_LEADING_INTEGER: Final = re.compile(r"\s*+[-+]?[0-9](?:_?[0-9]){0,1000}", re.ASCII)
_BASES: Final = {"": 10, "0d": 10, "0x": 16, "0b": 2}


def leading_integer(text: str) -> int:
    """`String#to_i`: the number that the text starts with, or 0."""
    found = _LEADING_INTEGER.match(text)
    return int(found[0]) if found else 0


def leading_float(text: str) -> float:
    """`String#to_f`."""
    found = _FLOAT.match(text)
    return float(found[1]) if found else 0.0


def strict_integer(text: str) -> int:
    """`Integer()`."""
    if len(text) <= 1000 and (found := _INTEGER.fullmatch(text)):
        try:
            return int(found[1] + found[3], _BASES.get((found[2] or "").lower(), 8))
        except ValueError:
            pass
    raise PuppetError("This string does not hold an integer")


def strict_float(text: str) -> float:
    """`Float()`."""
    if found := _FLOAT.fullmatch(text.rstrip(" \t\n\v\f\r")):
        return float(found[1])
    if len(text) < 100 and _HEX_FLOAT.fullmatch(text):
        try:
            return float.fromhex(text)
        except OverflowError:
            pass
    raise PuppetError("This string does not hold a number")
