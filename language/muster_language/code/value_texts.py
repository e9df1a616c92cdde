"""The texts that a value is made of, by which secrets are recognised."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Final

import orjson

from muster_language.types import ClassType, ResourceType
from muster_language.values import Deferred, Key, Sensitive, Value
from muster_language.values.objects import ObjectValue
from muster_language.values.regexp import Regexp

_AS_THEY_ARE: Final = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS


def text_parts(value: Value) -> Iterator[str | Sensitive]:
    """The text of each key and scalar in a value, and each Sensitive unopened."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        kind = type(value)
        if kind is str or kind is Sensitive:
            yield value
        elif kind is list or kind is tuple:
            waiting += value
        elif kind is dict:
            waiting += value
            waiting += value.values()
        elif value is not None and kind is not bool:
            waiting.append(_content(value))


def sensitive_texts(value: Value) -> Iterator[str]:
    """The keys of a Sensitive hash are names such as `user`, and no secrets."""
    if type(value) in (dict, list):
        for item in value.values() if type(value) is dict else value:
            yield from sensitive_texts(item)
    elif type(value) is not Deferred:
        for part in text_parts(value):
            yield from sensitive_texts(part.value) if type(part) is Sensitive else [str(part)]


def in_json(text: str) -> bytes:
    try:
        return orjson.dumps(text)[1:-1]
    except TypeError:
        return text.encode(errors="surrogatepass")


def data_json(data: Value) -> bytes:
    """orjson is many times quicker, but takes no large integer, deep nesting or name that is not UTF-8."""
    try:
        return orjson.dumps(data)
    except TypeError:
        return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")


def as_json(value: Value) -> bytes:
    """With each part's text in it. Raises `TypeError` for what JSON can't hold, and for a Sensitive."""
    return orjson.dumps(value, _unless_sensitive, _AS_THEY_ARE)


def _unless_sensitive(value: Value) -> Value:
    if type(value) is Sensitive:
        raise TypeError
    return _content(value)


def _content(value: Value) -> Value:
    match value:
        case float():
            return [str(value), orjson.dumps(value).decode()]
        case Key():
            return value.value
        case Deferred():
            return value.arguments
        case ObjectValue():
            return list(value.values.values())
        case Regexp():
            return [value.source, value.portable_source()]
        case ResourceType():
            return value.title
        case ClassType():
            return value.class_name
    # Without a text of its own, it is one of the compiler's objects, such as a view of facts.
    kind: type = type(value)
    return str(value) if _has_text(kind) else None


@cache
def _has_text(kind: type) -> bool:
    return kind is int or any("__str__" in vars(base) for base in kind.__mro__[:-1])
