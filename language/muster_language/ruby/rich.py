"""How the rarer rich values cross to Ruby and back."""

from collections.abc import Callable
from typing import Any

from muster_language.errors import PuppetError
from muster_language.types.text import to_text
from muster_language.values import Value
from muster_language.values.binary import Binary
from muster_language.values.iterator import Iterator
from muster_language.values.objects import NativeObject, ObjectValue
from muster_language.values.semver import SemVer, SemVerRange
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp
from muster_language.values.uri import URI


def rich_parts(value: Value, handle: Callable[[Value], int]) -> list[Any]:
    match value:
        case Binary():
            return ["binary", value.data.hex()]
        case Timestamp():
            return ["timestamp", str(value.nanoseconds)]
        case Timespan():
            return ["timespan", str(value.nanoseconds)]
        case SemVer():
            return ["semver", str(value)]
        case SemVerRange():
            return ["semver_range", str(value)]
        case URI():
            return ["uri", str(value)]
        case Iterator():
            return ["iterator", list(value)]
        case ObjectValue():
            return ["object", handle(value), value.type.name, value.values, to_text(value)]
        case NativeObject():
            return ["native", handle(value), value.type.name, value.attributes(), to_text(value)]
    raise PuppetError(f"A {type(value).__name__} cannot be given to Ruby")


def rich_value(parts: list[Any]) -> Value:
    match parts:
        case ["binary", str(digits)]:
            return Binary(bytes.fromhex(digits))
        case ["timestamp", int(nanoseconds)]:
            return Timestamp(nanoseconds)
        case ["timespan", int(nanoseconds)]:
            return Timespan(nanoseconds)
        case ["semver", str(text)]:
            return SemVer.parse(text)
        case ["semver_range", str(text)]:
            return SemVerRange.parse(text)
        case ["uri", str(text)]:
            return URI.parse(text)
        case ["iterator", list(items)]:
            return Iterator(lambda: items)
    raise PuppetError(f"Ruby made a value of the kind '{parts[0]}' from parts that do not fit it")
