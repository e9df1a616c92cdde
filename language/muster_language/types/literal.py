"""Writes types, and the values among their parameters, as Puppet code."""

from typing import TypeAlias

from muster_language.types.text import quoted, to_text
from muster_language.values import Deferred, Sensitive, Value, pairs
from muster_language.values.binary import Binary
from muster_language.values.iterator import Iterator
from muster_language.values.objects import ObjectValue, constructor_call
from muster_language.values.semver import SemVer, SemVerRange
from muster_language.values.timespan import TimeValue
from muster_language.values.uri import URI

Trail: TypeAlias = tuple[str, ...] | None
"""The aliases being written out in full, or None if aliases are written by name alone."""


class Writable:
    """Something that can write itself as Puppet code."""

    __slots__ = ()

    def write(self, trail: Trail) -> str:
        raise NotImplementedError


class Word(Writable):
    """Text that is written without quotes."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def write(self, trail: Trail) -> str:
        return self.text


def literal(value: Value, trail: Trail = None) -> str:
    kind = type(value)
    if kind is str:
        return quoted(value)
    if isinstance(value, Writable):
        return value.write(trail)
    if kind is list:
        return f"[{', '.join([literal(item, trail) for item in value])}]"
    if kind is dict:
        return "{" + ", ".join([f"{literal(key, trail)} => {literal(item, trail)}" for key, item in pairs(value)]) + "}"
    if kind is Deferred or kind is ObjectValue:
        name, attributes = constructor_call(value)
        return f"{name}({literal(attributes, trail)})"
    if isinstance(value, TimeValue | SemVer | SemVerRange):
        return f"'{value}'"
    if kind is URI:
        return f"URI({quoted(str(value))})"
    if kind in (Sensitive, Binary, Iterator):
        from muster_language.types.inference import reduced_type

        return f"Instance of {reduced_type(value)}"
    return "undef" if value is None else to_text(value)


def indented(value: Value, level: int) -> str:
    """`literal`, with a line for each entry of a hash or of a long array."""
    kind = type(value)
    if kind is Deferred or kind is ObjectValue:
        name, attributes = constructor_call(value)
        return f"{name}({indented(attributes, level)})"
    if kind is dict:
        lines = [f"{indented(key, level + 1)} => {indented(item, level + 1)}" for key, item in pairs(value)]
    elif kind is list and value and sum(map(_width, value)) >= 100 - 2 * level:
        lines = [indented(item, level + 1) for item in value]
    else:
        return literal(value)
    body = ",".join(f"\n{'  ' * (level + 1)}{line}" for line in lines) + f"\n{'  ' * level}"
    return f"{{{body}}}" if kind is dict else f"[{body}]"


def _width(value: Value) -> int:
    plain = value is None or type(value) in (str, int, float, bool) or value in ([], {})
    return len(literal(value)) if plain else 1_000
