"""How the rarer rich values cross to Ruby and back."""

from collections.abc import Callable
from typing import Any

from muster_language.errors import PuppetError
from muster_language.rich.binary import Binary
from muster_language.rich.iterator import Iterator
from muster_language.rich.objects import ObjectValue
from muster_language.rich.semver import SemVer, SemVerRange
from muster_language.rich.timespan import Timespan
from muster_language.rich.timestamp import Timestamp
from muster_language.rich.uri import URI
from muster_language.text import to_text
from muster_language.values import Value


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
    raise PuppetError(f"A {type(value).__name__} cannot be given to Ruby")


def rich_value(parts: list[Any]) -> Value:
    kind, content = parts
    makers: dict[str, Callable[[Any], Value]] = {
        "binary": lambda digits: Binary(bytes.fromhex(digits)),
        "timestamp": lambda digits: Timestamp(int(digits)),
        "timespan": lambda digits: Timespan(int(digits)),
        "semver": SemVer.parse,
        "semver_range": SemVerRange.parse,
        "uri": URI.parse,
        "iterator": lambda items: Iterator(lambda: items),
    }
    return makers[kind](content)
