"""The attributes of objects and URIs, which read like method calls: `$error.message`."""

from muster_language.errors import PuppetError
from muster_language.values import MISSING, Deferred, Value
from muster_language.values.objects import ObjectValue, constructor_call
from muster_language.values.uri import PARTS, URI


def member(value: Value, name: str, arguments: list[Value]) -> Value:
    """The attribute `name` of `value`, or MISSING if it has none, so that the call is to a function."""
    found = _attribute(value, name)
    if found is not MISSING and arguments:
        raise PuppetError(f"'{name}' is an attribute, which takes no arguments")
    return found


def _attribute(value: Value, name: str) -> Value:
    kind = type(value)
    if kind is URI:
        return getattr(value, name) if name in PARTS else MISSING
    if kind is Deferred:
        return constructor_call(value)[1].get(name) if name in ("name", "arguments") else MISSING
    if kind is not ObjectValue:
        return MISSING
    if name == "message" and value.type.name == "Error":
        name = "msg"
    attribute = value.type.attributes.get(name)
    if attribute is not None and attribute.kind == "derived":
        raise PuppetError(f"The attribute '{name}' of {value.type.name} is derived, and nothing derives it")
    return MISSING if attribute is None else value.values.get(name, attribute.default)
