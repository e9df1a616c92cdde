"""How the built-ins that Puppet keeps in its older function API see their arguments."""

from collections.abc import Sequence
from typing import Final

from muster_language.errors import PuppetError
from muster_language.types.text import ruby_inspect, ruby_text
from muster_language.values import Value, make_hash, pairs
from muster_language.values.sizes import check_nested

_PASSED_AS_TEXT: Final = frozenset({"Binary", "SemVer", "SemVerRange", "Timespan", "Timestamp"})


def legacy_arguments(values: Sequence[Value], function: str) -> list[Value]:
    """An argument that is undef becomes an empty string, and most rich values become their text."""
    check_nested(values, function)
    defined = ["" if value is None else value for value in values]
    return [value if type(value) is str else _plain(value) for value in defined]


def _plain(value: Value) -> Value:
    kind = type(value)
    if kind is list:
        return [_plain(item) for item in value]
    if kind is dict:
        return make_hash((_plain(key), _plain(item)) for key, item in pairs(value))
    if kind.__name__ == "Iterator":
        raise PuppetError("This function can't take an Iterator", hint="Make an array of it first, with Array().")
    if kind.__name__ == "Regexp":
        return ruby_inspect(value)
    return ruby_text(value) if kind.__name__ in _PASSED_AS_TEXT else value


def required_text(value: Value, function: str) -> str:
    if type(value) is not str:
        from muster_language.types import type_name

        raise PuppetError(f"{function}() needs a String, not {type_name(value)}")
    return value
