"""Puppet's rich data: any value as plain JSON, in which `__ptype` marks what JSON lacks."""

from collections.abc import Callable
from typing import Any, Final

from muster_language.errors import PuppetError
from muster_language.types import PType, parse_core_type
from muster_language.types.text import inspect, to_text
from muster_language.values import DEFAULT, Deferred, Hash, Sensitive, Value, make_hash, pairs
from muster_language.values.binary import Binary
from muster_language.values.objects import ObjectValue, constructor_call
from muster_language.values.regexp import Regexp
from muster_language.values.semver import SemVer, SemVerRange
from muster_language.values.timespan import Timespan
from muster_language.values.timestamp import Timestamp
from muster_language.values.uri import URI

TYPE_KEY: Final = "__ptype"
VALUE_KEY: Final = "__pvalue"

_PLAIN: Final = frozenset({str, int, float, bool, type(None)})
_WRITTEN_AS_TEXT: Final = frozenset({Binary, SemVer, SemVerRange, Timespan, Timestamp, URI})
_STRINGS: Final = frozenset({str})


def to_rich_data(value: Value) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is list:
        return [item if type(item) in _PLAIN else to_rich_data(item) for item in value]
    if kind is dict:
        if _STRINGS.issuperset(map(type, value)) and TYPE_KEY not in value:
            return {key: item if type(item) in _PLAIN else to_rich_data(item) for key, item in value.items()}
        return {TYPE_KEY: "Hash", VALUE_KEY: [to_rich_data(part) for pair in pairs(value) for part in pair]}
    if kind is Sensitive:
        return {TYPE_KEY: "Sensitive", VALUE_KEY: to_rich_data(value.value)}
    if kind is Deferred or kind is ObjectValue:
        name, attributes = constructor_call(value)
        if name == "Error":
            # An Error goes by position, so only the undefs at its end are left out.
            attributes = dict(list(value.values.items())[: list(value.values).index(list(attributes)[-1]) + 1])
        return {TYPE_KEY: name, **to_rich_data(attributes)}
    if kind is Regexp:
        return {TYPE_KEY: "Regexp", VALUE_KEY: value.portable_source()}
    if kind in _WRITTEN_AS_TEXT:
        return {TYPE_KEY: kind.__name__, VALUE_KEY: str(value)}
    if value is DEFAULT:
        return {TYPE_KEY: "Default"}
    return _type_data(value, ()) if isinstance(value, PType) else to_text(value)


def _type_data(value: Value, enclosing: tuple[PType, ...]) -> Any:
    from muster_language.types.pcore import Described, describe_type

    if isinstance(value, PType):
        repeated = value in enclosing
        enclosing = (*enclosing, value)
        value = describe_type(value, repeated=repeated)
    if isinstance(value, Described):
        return {TYPE_KEY: value.name} | {key: _type_data(item, enclosing) for key, item in value.attributes.items()}
    if type(value) is dict and _STRINGS.issuperset(map(type, value)):
        return {key: _type_data(item, enclosing) for key, item in value.items()}
    return [_type_data(item, enclosing) for item in value] if type(value) is list else to_rich_data(value)


def from_rich_data(data: Any, resolve: Callable[[str], PType] | None = None) -> Value:
    """The value that `data` stands for. `resolve` reads the text of a type; by default only core types are known."""
    kind = type(data)
    if kind is list:
        return [from_rich_data(item, resolve) for item in data]
    if kind is not dict:
        return data
    fields = {key: item if type(item) in _PLAIN else from_rich_data(item, resolve) for key, item in data.items()}
    if TYPE_KEY not in fields:
        return fields
    name = fields.pop(TYPE_KEY)
    if not isinstance(name, str | PType):
        raise PuppetError(f"The {TYPE_KEY} of rich data must name a type, not {inspect(name)}")
    return _tagged(name, fields, resolve or parse_core_type)


def _tagged(name: str | PType, fields: Hash, resolve: Callable[[str], PType]) -> Value:
    content = fields.get(VALUE_KEY)
    if name == "Sensitive":
        return Sensitive(content)
    if name == "Default":
        return DEFAULT
    if name == "Symbol":
        return content
    if name == "Hash":
        if type(content) is not list or len(content) % 2:
            raise PuppetError("A Hash in rich data must be an array with a value for each key")
        return make_hash(zip(content[::2], content[1::2], strict=True))
    if name == "Type" and type(content) is str:
        return resolve(content)
    if isinstance(name, str) and name.startswith("Pcore::"):
        from muster_language.types.pcore import build_type

        return build_type(name, fields, resolve)
    from muster_language.types.conversions import create

    return create(resolve(name) if isinstance(name, str) else name, [content if VALUE_KEY in fields else fields])
