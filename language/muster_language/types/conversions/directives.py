"""The formats of `String.new`, such as '%-10s', and what each does to a value that is no collection."""

import re
from base64 import encodebytes, urlsafe_b64encode
from collections.abc import Callable
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types import PType, type_name
from muster_language.types.conversions.sprintf_fields import Field, format_field
from muster_language.types.text import double_quoted, float_text, initial_capital, lower_case, quoted, ruby_inspect
from muster_language.values import Default, Value
from muster_language.values.binary import Binary
from muster_language.values.regexp import Regexp
from muster_language.values.timespan import SECOND, TimeValue
from muster_language.values.uri import URI

MAX_WIDTH: Final = 1_000_000
BRACKETS: Final = {"[": "[]", "{": "{}", "(": "()", "<": "<>", "|": "||"}
_SYNTAX: Final = re.compile(r"%([\s\[+#0{<(|-]*)([1-9][0-9]{0,8})?(?:\.([0-9]{1,9}))?([a-zA-Z])\n?")
_NUMERIC: Final = "dxXobBeEfgGaA"


class Directive:
    """One format of `String.new`, such as `%-10.3s`, in its parts."""

    def __init__(self, text: str) -> None:
        match = _SYNTAX.fullmatch(text)
        if match is None:
            raise PuppetError(f"'{text}' is not a format, which is %, flags, a width, a .precision and one letter")
        self.flags: str = match[1]
        self.letter: str = match[4]
        self.width = int(match[2]) if match[2] else None
        self.precision = int(match[3]) if match[3] else None
        self.alternate = "#" in self.flags
        if len(set(self.flags)) < len(self.flags) or len(BRACKETS.keys() & set(self.flags)) > 1:
            raise PuppetError(f"The format '{text}' repeats a flag, or has more than one kind of bracket")
        if max(self.width or 0, self.precision or 0) > MAX_WIDTH:
            raise PuppetError(f"The width and precision of a format may be at most {MAX_WIDTH:,}")

    def printed(self, letter: str, value: Value) -> str:
        """What `sprintf` gives with this format's flags and sizes."""
        return format_field(letter, Field(self.flags, self.width, self.precision), value)

    def fitted(self, text: str) -> str:
        return self.printed("s", text)

    def require(self, letters: str, value: Value) -> None:
        if self.letter not in letters:
            choices = ", ".join(f"%{letter}" for letter in letters)
            raise PuppetError(f"%{self.letter} is not a format for {type_name(value)} values, which take {choices}")


def format_single(value: Value, directive: Directive) -> str:
    letters, write = _WRITERS.get(PType if isinstance(value, PType) else type(value), ("sp", _other))
    directive.require(letters + _NUMERIC if isinstance(value, TimeValue) else letters, value)
    if BRACKETS.keys() & set(directive.flags) and not _ignores_brackets(value, directive):
        raise PuppetError(f"Brackets in a format are for arrays and hashes, not for {type_name(value)} values")
    return write(value, directive)


def _ignores_brackets(value: Value, directive: Directive) -> bool:
    kind = type(value)
    letter = directive.letter
    if kind is str:
        return letter == "p" or (directive.alternate and letter != "s")
    return kind in (type(None), Default) or (kind is bool and letter not in _NUMERIC) or (kind, letter) == (URI, "p")


def _string(text: str, directive: Directive) -> str:
    if directive.letter == "p":
        return directive.fitted(double_quoted(text) if directive.alternate else quoted(text))
    if directive.letter == "s":
        return directive.fitted(text)
    changed = _CHANGES[directive.letter](text)
    return directive.fitted(quoted(changed) if directive.alternate else changed)


_CHANGES: Final[dict[str, Callable[[str], str]]] = {
    "c": initial_capital,
    "C": lambda text: "::".join(map(initial_capital, re.sub("(::)+$", "", text).split("::"))),
    "u": str.upper,
    "d": lower_case,
    "t": lambda text: text.strip("\0\t\n\v\f\r "),
}


def _number(number: Value, directive: Directive) -> str:
    if directive.letter not in "sc":
        return directive.printed(directive.letter, float(number) if directive.letter == "f" else number)
    if directive.letter == "c":
        text = format_field("c", Field(), number)
    else:
        text = str(number) if type(number) is int else float_text(number)
    return directive.fitted(f'"{text}"' if directive.alternate else text)


def _boolean(value: bool, directive: Directive) -> str:
    if directive.letter in _NUMERIC:
        return _number(int(value), directive)
    word = (("no", "yes") if directive.letter in "yY" else ("false", "true"))[value]
    word = word.capitalize() if directive.letter in "TY" else word
    return directive.fitted(word[0] if directive.alternate and directive.letter in "tTyY" else word)


def _undef(_: None, directive: Directive) -> str:
    return directive.fitted(_UNDEF_WORDS.get(directive.letter, ("NaN", "NaN"))[directive.alternate])


_UNDEF_WORDS: Final = {
    "n": ("nil", "null"),
    "u": ("undef", "undefined"),
    "v": ("n/a", "n/a"),
    "V": ("N/A", "N/A"),
    "s": ("", '""'),
    "p": ("undef", '"undef"'),
}


def _default(_: Default, directive: Directive) -> str:
    word = "Default" if directive.letter == "D" else "default"
    return directive.fitted(f'"{word}"' if directive.alternate else word)


def _binary(binary: Binary, directive: Directive) -> str:
    match directive.letter:
        case "p":
            return f'Binary("{directive.fitted(str(binary))}")'
        case "s" if directive.alternate:
            text = binary.data.decode("ascii", "surrogateescape")
        case "s":
            try:
                text = binary.data.decode()
            except UnicodeDecodeError:
                raise PuppetError("This Binary is not UTF-8 text, so %s can't show it") from None
        case "b":
            lines = [encodebytes(binary.data[at : at + 45]) for at in range(0, len(binary.data), 45)]
            text = b"".join(lines).decode()
        case "u":
            text = urlsafe_b64encode(binary.data).decode()
        case letter:
            text = {"B": str(binary), "t": "Binary", "T": "BINARY"}[letter]
    return directive.fitted(ruby_inspect(text) if directive.alternate else text)


def _regexp(regexp: Regexp, directive: Directive) -> str:
    if directive.letter == "p":
        return directive.fitted(str(regexp))
    source = regexp.portable_source()
    return directive.fitted(quoted(source) if directive.alternate else source)


def _type(ptype: PType, directive: Directive) -> str:
    return directive.fitted(f'"{ptype}"' if directive.alternate and directive.letter == "s" else str(ptype))


def _uri(uri: URI, directive: Directive) -> str:
    if directive.letter == "p":
        return f"URI({quoted(str(uri))})"
    return directive.fitted(quoted(str(uri)) if directive.alternate else str(uri))


def _other(value: Value, directive: Directive) -> str:
    if directive.letter in _NUMERIC:
        value = value.nanoseconds // SECOND if directive.letter in "dxXobB" else value.seconds
    return directive.printed(directive.letter, value)


_WRITERS: Final[dict[type, tuple[str, Callable[[Value, Directive], str]]]] = {
    str: ("spcCudt", _string),
    int: (f"{_NUMERIC}spc", _number),
    float: (f"{_NUMERIC}sp", _number),
    bool: (f"tTyY{_NUMERIC}sp", _boolean),
    type(None): (f"nuvV{_NUMERIC}sp", _undef),
    Default: ("dDsp", _default),
    Binary: ("bButTsp", _binary),
    Regexp: ("sp", _regexp),
    PType: ("sp", _type),
    URI: ("sp", _uri),
}
