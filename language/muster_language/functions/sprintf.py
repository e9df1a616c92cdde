"""`sprintf`, with Ruby's directives."""

import re
from functools import lru_cache
from typing import Final

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.functions.legacy import legacy_arguments, required_text
from muster_language.types.conversions.sprintf_fields import Field, format_field
from muster_language.values import MISSING, Value
from muster_language.values.sizes import check_length

_DIRECTIVE: Final = re.compile(r"%((?>(?:[-+ #$.*0-9]++|<[^>]*+>)*))(\{[^}]*+\}|.?)", re.DOTALL)
_OPTION: Final = re.compile(r"([-+ #0])|<([^>]*)>|(\d{1,12})\$|(\.?)(?:(\*)(?:(\d{1,12})\$)?|(\d{0,12}))")
_PLAIN: Final = re.compile(r"%-?(?:[1-9][0-9]?)?s|%[-0]?(?:[1-9][0-9]?)?d")
_PLAIN_LENGTH: Final = 200


class _Arguments:
    """The arguments of a format, taken in turn, by number or by name. One format may use only one of these ways."""

    def __init__(self, values: list[Value]) -> None:
        self._values = values
        self._taken = 0
        self._way = ""

    def _use(self, way: str) -> None:
        if self._way not in ("", way):
            raise PuppetError(f"sprintf() can't take arguments both {self._way} and {way}")
        self._way = way

    def _at(self, number: int) -> Value:
        if not 0 < number <= len(self._values):
            raise PuppetError(f"This format needs argument {number}, and sprintf() has {len(self._values)} for it")
        return self._values[number - 1]

    def in_turn(self) -> Value:
        self._use("in turn")
        self._taken += 1
        return self._at(self._taken)

    def numbered(self, number: str) -> Value:
        self._use("by number")
        return self._at(int(number))

    def named(self, name: str) -> Value:
        self._use("by name")
        if len(self._values) != 1 or type(self._values[0]) is not dict:
            raise PuppetError("A format with names needs one hash as its argument")
        if name not in self._values[0]:
            raise PuppetError(f"The hash given to sprintf() has no key '{name}'")
        return self._values[0][name]


@builtin("sprintf", "Any+")
def sprintf(*given: Value) -> str:
    template, *values = legacy_arguments(given, "sprintf")
    if type(template) is str and (kinds := _plain_kinds(template)) and kinds == tuple(map(type, values)):
        text = template % tuple(values)
        check_length(len(text), "sprintf")
        return text
    arguments = _Arguments(values)
    length = 0

    def expand(directive: re.Match[str]) -> str:
        nonlocal length
        text = _expand(directive[1], directive[2], arguments)
        length += len(text)
        check_length(length, "sprintf")
        return text

    return _DIRECTIVE.sub(expand, required_text(template, "sprintf"))


@lru_cache(maxsize=256)
def _plain_kinds(template: str) -> tuple[type, ...] | None:
    """The types of the arguments with which Python formats this just as Ruby does, if there are such."""
    if len(template) > _PLAIN_LENGTH or "%" in _PLAIN.sub("", template):
        return None
    return tuple(str if directive[-1] == "s" else int for directive in _PLAIN.findall(template))


def _expand(options: str, conversion: str, arguments: _Arguments) -> str:
    field, value = _read_options(options, arguments)
    if conversion in ("%", "\n", "\0"):
        if field != Field():
            raise PuppetError(f"In a format, a plain % is written %%, not %{options}%")
        return "%" + conversion.strip("%")
    if len(conversion) > 1:
        if value is not MISSING:
            raise PuppetError(f"The directive %{options}{conversion} names two arguments")
        return format_field("s", field, arguments.named(conversion[1:-1]))
    if not conversion or conversion not in "diuxXobBfeEgGaAcsp":
        raise PuppetError(f"%{options}{conversion} is not a directive of sprintf()", hint="A plain % is written %%.")
    return format_field(conversion, field, arguments.in_turn() if value is MISSING else value)


def _read_options(options: str, arguments: _Arguments) -> tuple[Field, Value]:
    """The flags, width and precision, and the argument if the options name one."""
    field = Field()
    value = MISSING
    position = 0
    while position < len(options):
        option = _OPTION.match(options, position)
        assert option is not None
        flag, name, number, dot, star, star_number, digits = option.groups()
        chooses = name is not None or number is not None
        too_late = field.precision is not None or (field.width is not None and not dot)
        if not option[0] or (value is not MISSING if chooses else too_late):
            raise PuppetError(f"The options in %{options} are repeated or out of order")
        position = option.end()
        if chooses:
            value = arguments.numbered(number) if number else arguments.named(name)
        elif flag:
            field.flags += flag
        elif star:
            _set_size(field, arguments.numbered(star_number) if star_number else arguments.in_turn(), bool(dot))
        else:
            _set_size(field, int(digits or 0), bool(dot))
    return field, value


def _set_size(field: Field, size: Value, is_precision: bool) -> None:
    if type(size) not in (int, float):
        raise PuppetError("A * in a format needs a number as its argument")
    check_length(abs(size), "sprintf")
    if is_precision:
        field.precision = int(size) if size >= 0 else None
    else:
        field.width = abs(int(size))
        field.flags += "-" if size < 0 else ""
