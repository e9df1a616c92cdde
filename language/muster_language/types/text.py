"""The ways in which a value becomes text: in a string, in a message, and as Ruby shows it."""

import re
from collections.abc import Callable
from typing import Final

from muster_language.values import DEFAULT, Deferred, Sensitive, Value, pairs
from muster_language.values.objects import ObjectValue
from muster_language.values.regexp import Regexp
from muster_language.values.semver import SemVerRange

_ASCII_LOWER: Final = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_DOUBLE_QUOTED: Final = {code: f"\\u{{{code:X}}}" for code in range(32)} | str.maketrans(
    {"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"', "$": "\\$", "\\": "\\\\"}
)
_RUBY_ESCAPES: Final = dict(zip('\n\t\r\f\v\b\a\x1b"\\#', 'ntrfvbae"\\#', strict=True))
_MESSAGE_LENGTH: Final = 300


def fold_case(text: str) -> str:
    """Text as Puppet compares it, which ignores the case of ASCII letters only."""
    return text.lower() if text.isascii() else text.translate(_ASCII_LOWER)


def lower_case(text: str) -> str:
    """Ruby has no rule for a final sigma."""
    return text.replace("\u03a3", "\u03c3").lower()


def initial_capital(text: str) -> str:
    return text[:1].title() + lower_case(text[1:])


def float_text(number: float) -> str:
    text = repr(number)
    if 1e15 <= abs(number) < 1e16 and text.endswith(".0"):
        # Ruby turns to an exponent one digit sooner than Python does, for whole numbers.
        digits, _, exponent = f"{number:.15e}".partition("e")
        text = f"{digits.rstrip('0').rstrip('.')}e{exponent}"
    if "e" in text:
        digits, _, exponent = text.partition("e")
        return f"{digits}e{exponent}" if "." in digits else f"{digits}.0e{exponent}"
    return text if "n" not in text else text.replace("inf", "Infinity").replace("nan", "NaN")


def to_text(value: Value) -> str:
    """What interpolating `value` gives."""
    kind = type(value)
    if kind is str:
        text: str = value
        return text
    if kind is int:
        return str(value)
    if value is None:
        return ""
    if kind is list:
        return f"[{', '.join(map(to_text, value))}]"
    if kind is dict:
        return "{" + ", ".join([f"{to_text(key)} => {to_text(item)}" for key, item in pairs(value)]) + "}"
    if kind is bool:
        return "true" if value else "false"
    if kind is float:
        return float_text(value)
    if kind is Deferred or kind is ObjectValue:
        from muster_language.types.literal import literal

        return literal(value)
    return str(value)


def double_quoted(text: str) -> str:
    return f'"{text.translate(_DOUBLE_QUOTED)}"'


def quoted(text: str) -> str:
    """A string as Puppet code would write it."""
    if not text.isprintable() and min(text) < " ":
        return double_quoted(text)
    if "'" in text:
        text = re.sub(r"(\\.)|'", lambda match: match[1] or "\\'", text)
    return f"'{text}'"


def inspect(value: Value) -> str:
    """A value for a message: as code would write it, cut short, and with nothing of a Sensitive."""
    text = _written(value, inspect, " => ")
    if text is None:
        if value is None:
            return "undef"
        text = quoted(value) if type(value) is str else to_text(value)
    return text if len(text) <= _MESSAGE_LENGTH else text[:_MESSAGE_LENGTH] + "..."


def ruby_text(value: Value) -> str:
    """Ruby's `to_s`."""
    kind = type(value)
    if kind is list or kind is dict:
        return ruby_inspect(value)
    return value.embedded() if isinstance(value, Regexp) else to_text(value)


def ruby_inspect(value: Value) -> str:
    """Ruby's `inspect`."""
    kind = type(value)
    if kind is str:
        return '"' + re.sub(r'#(?=[{$@])|["\\]|[^ -~]', _ruby_escaped, value) + '"'
    if value is None:
        return "nil"
    if value is DEFAULT:
        return ":default"
    if kind is Sensitive:
        return f"#<{value}>"
    if kind is Regexp or kind is SemVerRange:
        return repr(value)
    return _written(value, ruby_inspect, "=>") or to_text(value)


def _ruby_escaped(match: re.Match[str]) -> str:
    character = match[0]
    if character in _RUBY_ESCAPES:
        return "\\" + _RUBY_ESCAPES[character]
    if character.isprintable():
        return character
    import unicodedata

    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02X}"
    if unicodedata.category(character) in ("Zs", "Cf", "Co"):
        return character
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\u{{{code:X}}}"


def _written(value: Value, write: Callable[[Value], str], arrow: str) -> str | None:
    """An array or hash with each part written by `write`."""
    if type(value) is list:
        return f"[{', '.join(map(write, value))}]"
    if type(value) is dict:
        return "{" + ", ".join([write(key) + arrow + write(item) for key, item in pairs(value)]) + "}"
    return None
