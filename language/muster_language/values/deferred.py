"""Finds the Deferred calls in a value, and replaces them with their results."""

from collections.abc import Callable

from muster_language.values import Deferred, Sensitive, Value


def holds_deferred(value: Value) -> bool:
    kind = type(value)
    if kind is list:
        return any(map(holds_deferred, value))
    if kind is dict:
        return any(map(holds_deferred, value.values()))
    return holds_deferred(value.value) if kind is Sensitive else kind is Deferred


def resolve_deferred(value: Value, call: Callable[[str, list[Value]], Value]) -> Value:
    """Makes the calls from the inside out. What a call returns is left as it is, even if that is a Deferred."""
    kind = type(value)
    if kind is Deferred:
        arguments = resolve_deferred(value.arguments, call)
        if value.name.startswith("$"):
            return call("dig", [call("getvar", [value.name[1:]]), *arguments])
        return call(value.name, arguments)
    if kind is list:
        return [resolve_deferred(item, call) for item in value]
    if kind is dict:
        return {key: resolve_deferred(item, call) for key, item in value.items()}
    return Sensitive(resolve_deferred(value.value, call)) if kind is Sensitive else value
