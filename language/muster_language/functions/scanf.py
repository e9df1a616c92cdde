"""`scanf`, which reads values out of text with the directives of Ruby's scanf library."""

import re
from typing import Final

from muster_language.functions.builtin import builtin
from muster_language.values import Block, Value
from muster_language.values.regexp import Regexp
from muster_language.values.ruby_numbers import leading_float, strict_float, strict_integer

_DIRECTIVE: Final = re.compile(
    r"(?<!\s)(\s*+)%(?:%|(\*?)(\d{0,9})(\[\[:\w+:\]\]|\[[^\]]*+\]|[diuxXofFeEgGscaA]))|([^%\s]+)", re.ASCII
)
_SPACE: Final = re.compile(r"\s*", re.ASCII)
_FLOAT: Final = re.compile(
    r"[-+]?(?:0[xX](?:\.[\da-fA-F]+|[\da-fA-F]++(?:\.[\da-fA-F]*)?)[pP][-+]?\d+|\d++(?!\.)|\d*+\.\d*(?:[eE][-+]?\d+)?)",
    re.ASCII,
)
_WORD: Final = re.compile(r"\S+", re.ASCII)
_INTEGERS: Final = {
    "d": (re.compile(r"[-+]?[0-9]{1,1000}"), 10),
    "u": (re.compile(r"[-+]?[0-9]{1,1000}"), 10),
    "o": (re.compile(r"[-+]?[0-7]{1,1000}"), 8),
    "x": (re.compile(r"[-+]?(?:0[xX])?[0-9a-fA-F]{1,1000}"), 16),
    "i": (re.compile(r"[-+]?(?:0[0-7]+|0[xX][0-9a-fA-F]+|[1-9][0-9]*)"), 0),
}


@builtin("scanf", "String", "String")
@builtin("scanf", "String", "String", block="any")
def scanf(text: str, template: str, *, block: Block | None = None) -> Value:
    values: list[Value] = []
    position = 0
    for directive in _DIRECTIVE.finditer(template):
        spaced, skipped, width, conversion, plain = directive.groups()
        takes_space = conversion and ((conversion[0] == "[" and not skipped) or (conversion == "c" and not spaced))
        if not takes_space and (space := _SPACE.match(text, position)):
            position = space.end()
        if conversion is None:
            found = (plain or "%", None) if text.startswith(plain or "%", position) else None
        else:
            found = _read(conversion, text[position:], int(width) if width else None)
        if found is None:
            break
        if conversion and not skipped:
            values.append(found[1])
        position += len(found[0])
        if position == len(text):
            break
    return block(values) if block else values


def _read(conversion: str, rest: str, width: int | None) -> tuple[str, Value] | None:
    """The text that a directive takes from the start of `rest`, and its value."""
    window = rest[:width]
    if conversion == "c":
        taken = rest[: width or 1]
        return (taken, taken) if taken else None
    if conversion == "s" or conversion[0] == "[":
        found = _WORD.match(window) if conversion == "s" else Regexp(rf"\A{conversion}+").search(window)
        return (found.group(0), found.group(0)) if found else None
    if conversion.lower() in _INTEGERS:
        pattern, base = _INTEGERS[conversion.lower()]
        digits = pattern.match(window)
        if digits is None:
            return ("0", 0) if width and window.startswith("0") else None
        return digits[0], int(digits[0], base) if base else strict_integer(digits[0])
    number = _FLOAT.match(rest)
    if number is not None and width is not None:
        number = _WORD.match(window)
    if number is None:
        return None
    return number[0], strict_float(number[0]) if "p" in number[0].lower() else leading_float(number[0])
