"""`new` for String: chooses a format for each value by its type, and lays out collections."""

from functools import cmp_to_key
from itertools import groupby
from typing import Final, NamedTuple, TypeAlias

from muster_language.errors import PuppetError
from muster_language.types.base import ANY, PType
from muster_language.types.collections import ArrayType, HashType
from muster_language.types.conversions.directives import BRACKETS, Directive, format_single
from muster_language.types.conversions.forms import form
from muster_language.types.inference import detailed_type
from muster_language.types.literal import indented, literal
from muster_language.types.objects import OBJECT
from muster_language.types.rich import BinaryType
from muster_language.types.scalars import NUMERIC, FloatType
from muster_language.values import DEFAULT, Deferred, Hash, Value, pairs
from muster_language.values.iterator import Iterator
from muster_language.values.objects import ObjectValue


class Style(NamedTuple):
    """How `String.new` writes one type: a directive and, for a collection, its separators and its elements' styles."""

    directive: Directive
    separator: str | None = None
    arrow: str | None = None
    elements: "Styles | None" = None


Styles: TypeAlias = dict[PType, Style]


class Depth(NamedTuple):
    """How deep in a collection a value is being written, for its indentation."""

    level: int = 0
    indenting: bool = False
    own_line: bool = False
    """Whether a collection that indents starts on a new line."""


_PLAIN: Final = Style(Directive("%s"))
_ELEMENTS: Final[Styles] = {ANY: Style(Directive("%p"))}
_DEFAULTS: Final[Styles] = {
    OBJECT: Style(Directive("%p")),
    FloatType(): Style(Directive("%f")),
    NUMERIC: Style(Directive("%d")),
    ArrayType(): Style(Directive("%a"), elements=_ELEMENTS),
    HashType(): Style(Directive("%h"), elements=_ELEMENTS),
    BinaryType(): Style(Directive("%B")),
    ANY: _PLAIN,
}
_PRECEDENCE: Final = ("Struct", "Hash", "Tuple", "Array", "Pattern", "Enum", "String")


def to_string(value: Value, formats: Value = DEFAULT) -> str:
    if type(formats) is str:
        if type(value) not in (list, dict):
            return _write(value, _merged(_DEFAULTS, {detailed_type(value): Style(Directive(formats))}), Depth())
        formats = {ArrayType() if type(value) is list else HashType(): formats}
    return _write(value, _DEFAULTS if formats is DEFAULT else _merged(_DEFAULTS, _styles(formats)), Depth())


def _styles(formats: Hash) -> Styles:
    styles = {}
    for ptype, given in formats.items():
        if type(given) is str:
            styles[ptype] = Style(Directive(given))
        elif "format" in given:
            elements = _styles(given["string_formats"]) if "string_formats" in given else None
            styles[ptype] = Style(Directive(given["format"]), given.get("separator"), given.get("separator2"), elements)
        else:
            raise PuppetError(f"The hash that says how to format {ptype} needs the key 'format'")
    return styles


def _merged(defaults: Styles, given: Styles) -> Styles:
    """A given type replaces the defaults for all the types that it accepts."""
    styles = {key: style for key, style in defaults.items() if not any(each.accepts(key) for each in given)}
    for ptype, style in given.items():
        inherited = defaults[ptype].elements if ptype in defaults else None
        styles[ptype] = style._replace(elements=_merged(inherited, style.elements or {})) if inherited else style
    remaining = sorted(styles, key=cmp_to_key(_precedence))
    ordered: Styles = {}
    while remaining:
        narrowest = next(
            (one for one in remaining if not any(_narrower(other, one) for other in remaining)), remaining[0]
        )
        ordered[narrowest] = styles[narrowest]
        remaining.remove(narrowest)
    return ordered


def _narrower(one: PType, other: PType) -> bool:
    return other.accepts(one) and not one.accepts(other)


def _precedence(one: PType, other: PType) -> int:
    if one.name in _PRECEDENCE and other.name in _PRECEDENCE:
        return _PRECEDENCE.index(one.name) - _PRECEDENCE.index(other.name)
    return -1 if str(one) < str(other) else 1


def _write(value: Value, styles: Styles, depth: Depth) -> str:
    kind = type(value)
    if kind is Iterator:
        return _write(list(value), styles, depth)
    if styles is _ELEMENTS:
        style = _ELEMENTS[ANY]
    else:
        actual = detailed_type(value)
        style = next((style for ptype, style in styles.items() if ptype.accepts(actual)), _PLAIN)
    if kind is dict and style.directive.letter == "a":
        return _write(list(map(list, pairs(value))), styles, depth)
    depth = depth._replace(indenting=depth.indenting or style.directive.alternate)
    if kind is Deferred or kind is ObjectValue:
        style.directive.require("spq", value)
        return indented(value, depth.level) if depth.indenting and style.directive.letter == "p" else literal(value)
    if kind is not list and kind is not dict:
        return format_single(value, style.directive)
    style.directive.require("asp" if kind is list else "hasp", value)
    body = _array(value, style, styles, depth) if kind is list else _hash(value, style, styles, depth)
    flags = style.directive.flags
    usual = "[]" if kind is list else "{}"
    if " " in flags:
        usual = ""
    brackets = next((BRACKETS[flag] for flag in flags if flag in BRACKETS), usual)
    start = "\n" + "  " * depth.level if depth.indenting and depth.own_line else ""
    return start + brackets[:1] + body + brackets[1:]


def _part(value: Value, style: Style, styles: Styles, depth: Depth) -> str:
    nested = type(value) in (list, dict, Deferred, ObjectValue)
    if not nested:
        styles = _ELEMENTS if style.elements is None else style.elements
    return _write(value, styles, depth)


def _array(items: list[Value], style: Style, styles: Styles, depth: Depth) -> str:
    alternate = style.directive.alternate
    width = style.directive.width
    texts = [_part(item, style, styles, Depth(depth.level + 1, alternate, True)) for item in items]
    nested = [type(item) in (list, dict) for item in items]
    runs = [length for is_nested, length in _runs(nested, texts) if not is_nested]
    too_wide = alternate and width is not None and any(length > width for length in runs)
    body = ""
    for index, text in enumerate(texts):
        if index:
            body += ", " if style.separator is None else style.separator
        if not nested[index] and index and (too_wide or (alternate and nested[index - 1])):
            body = (body if body.endswith("\n") else body.rstrip()) + "\n" + "  " * (depth.level + 1)
        elif not nested[index] and too_wide:
            body += " "
        body = (body.rstrip() if body.endswith(" ") and text.startswith("\n") else body) + text
    return body


def _runs(nested: list[bool], texts: list[str]) -> list[tuple[bool, int]]:
    """The length of each stretch of collections, and of each stretch of other values."""
    stretches = groupby(zip(nested, texts, strict=True), key=lambda pair: pair[0])
    return [(is_nested, sum(len(text) for _, text in stretch)) for is_nested, stretch in stretches]


def _hash(table: Hash, style: Style, styles: Styles, depth: Depth) -> str:
    inner = Depth(depth.level + 1)
    separator = ", " if style.separator is None else style.separator
    arrow = " => " if style.arrow is None else style.arrow
    entries = [
        _part(key, style, styles, inner) + arrow + _part(item, style, styles, inner) for key, item in pairs(table)
    ]
    if not style.directive.alternate:
        return separator.join(entries)
    separator = (separator if separator.endswith("\n") else separator.rstrip()) + "\n"
    return "\n" + separator.join("  " * inner.level + entry for entry in entries) + "\n" + "  " * depth.level


_CONTAINER_FORMAT: Final = (
    "Struct[Optional[format] => String, Optional[separator] => String, Optional[separator2] => String, "
    "Optional[string_formats] => Hash[Type, String]]"
)
FORMS: Final = {
    "String": [
        form(to_string, "Any", f"Variant[Default, String[1], Hash[Type, Variant[String, {_CONTAINER_FORMAT}]]]?")
    ]
}
