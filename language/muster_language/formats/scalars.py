"""What an unquoted YAML scalar means to Ruby, whose rules are neither YAML 1.1's nor 1.2's."""

import math
import re
from typing import Final, NamedTuple

from muster_language.values import Value
from muster_language.values.binary import Binary


class Symbol(NamedTuple):
    """A Ruby symbol (`:name`). As a key it counts as its name, and as a value Puppet refuses it."""

    name: str


class Date(NamedTuple):
    """A date or a time, which Puppet refuses to load."""

    text: str


_WORDS: Final[dict[str, Value]] = {
    **dict.fromkeys(("", "~", "null")),
    **dict.fromkeys(("yes", "true", "on"), True),
    **dict.fromkeys(("no", "false", "off"), False),
    **dict.fromkeys((".inf", "+.inf"), math.inf),
    "-.inf": -math.inf,
    ".nan": math.nan,
}
_FORMS: Final = re.compile(
    r"""(?P<integer>[-+]?(?:0b[01_,]+|0[0-7_,]+|0|[1-9](?:[,_]?\d)*|0x[\da-fA-F_,]+))
    |(?P<float>[-+]?(?:\d[\d_,]*)?\.\d*(?:[eE][-+]\d+)?)
    |(?P<clock>[-+]?\d[\d_]*(?::[0-5]?\d){1,2}(?:\.[\d_]*)?)
    |(?P<date>\d{4}-(?:1[012]|0?\d)-(?:[12]\d|3[01]|0?\d)
      |-?\d{4}-\d\d?-\d\d?(?:[Tt]|\s+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:\s*(?:Z|[-+]\d\d?:?(?:\d\d)?))?)""",
    re.VERBOSE | re.ASCII,
)


def resolve_scalar(text: str) -> Value:
    """Raises ValueError for text that has a number's form and no digits to read, such as `0x_`."""
    if len(text) <= 5 and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if text[0] not in "0123456789+-.:" or "\n" in text:
        return text
    if text[0] == ":":
        quoted = re.match(r""":(["'])(.*)\1""", text)
        name = quoted[2].removeprefix(":") if quoted else text[1:]
        return text if text == ":" else Symbol(name)
    form = _FORMS.fullmatch(text)
    if form is None or text in (".", "+.", "-."):
        return text
    if form.lastgroup == "date":
        return Date(text)
    if form.lastgroup == "clock":
        return _seconds(text)
    digits = text.replace(",", "").replace("_", "")
    if form.lastgroup == "float":
        return float(digits)
    unsigned = digits.lstrip("+-")
    return int(digits, 8 if unsigned[0] == "0" and unsigned.isdigit() else 0)


def text_or_binary(data: bytes) -> str | Binary:
    """Ruby's strings hold any bytes. Ours hold text, so other bytes become what a catalog would carry them as."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return Binary(data)


def _seconds(text: str) -> int | float:
    """Ruby takes the first field for hours even when there are only two, and gives the sign to that field alone."""
    number = float if "." in text else int
    fields = [re.sub(r"(?:__|(?<=\.)_).*|_", "", field) for field in text.split(":")]
    return sum(number(field) * unit for field, unit in zip(fields, (3600, 60, 1), strict=False))
