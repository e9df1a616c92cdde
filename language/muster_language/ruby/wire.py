"""Puppet's values as lines of JSON. What JSON lacks is written `{MARK: [kind, ...]}`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Final

import orjson

from muster_language.catalog.binary_strings import is_text
from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.hiera.context import LookupContext
from muster_language.types import AliasType, ClassType, PType, ResourceType
from muster_language.values import DEFAULT, Deferred, Sensitive, Value, make_hash, pairs
from muster_language.values.foreign import RubyObject, Symbol
from muster_language.values.regexp import Regexp

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

MARK: Final = "~" + os.urandom(8).hex()
"""Random, so that no fact can pass itself off as anything but data."""
MARK_BYTES: Final = MARK.encode()
_CONTAINERS: Final = (list, dict)
_OPTIONS: Final = orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_SUBCLASS


class Writer:
    """Writes the lines of one call. Ruby knows types and other objects by their place in `handles`."""

    __slots__ = ("handles",)

    def __init__(self) -> None:
        self.handles: list[Any] = []

    def write(self, message: Any) -> bytes:
        try:
            return orjson.dumps(message, self._tagged, _OPTIONS)
        except TypeError:
            spelled = self._spelled_out(message)
        try:
            return orjson.dumps(spelled, None, _OPTIONS)
        except TypeError:
            raise PuppetError("This value is nested too deeply to be given to Ruby") from None

    def _spelled_out(self, value: Any) -> Any:
        """The slow way, for keys that are not strings, bytes that are not UTF-8 and very large integers."""
        kind = type(value)
        if kind is list or kind is tuple:
            return [self._spelled_out(item) for item in value]
        if kind is dict:
            if all(type(key) is str and key.isascii() for key in value):
                return {key: self._spelled_out(item) for key, item in value.items()}
            return {MARK: ["hash", self._spelled_out(pairs(value))]}
        if kind is str:
            if not is_text(value):
                return {MARK: ["bytes", value.encode(errors="surrogateescape").hex()]}
        elif kind is int:
            return value if value.bit_length() < 64 else {MARK: ["integer", str(value)]}
        elif kind is not float and kind is not bool and value is not None:
            return self._spelled_out(self._tagged(value))
        return value

    def _tagged(self, value: Any) -> dict[str, list[Any]]:
        return {MARK: self._parts(value)}

    def _parts(self, value: Any) -> list[Any]:
        if value is DEFAULT:
            return ["symbol", "default"]
        if type(value) is LookupContext:
            return ["context", self._handle(value), value.uncached_key]
        match value:
            case FactView():
                return ["facts", value.path]
            case ResourceType():
                return ["resource", value.type_name, value.title, str(value)]
            case ClassType():
                return ["class", value.class_name, str(value)]
            case PType():
                text = str(value)
                kind = "TypeAlias" if isinstance(value, AliasType) else text.partition("[")[0]
                return ["type", self._handle(value), kind, text]
            case Regexp():
                return ["regexp", value.source]
            case Sensitive():
                return ["sensitive", value.value]
            case Deferred():
                return ["deferred", value.name, value.arguments]
            case Symbol():
                return ["symbol", value.name]
            case RubyObject():
                return ["ruby", value.handle]
        from muster_language.ruby.rich import rich_parts

        return rich_parts(value, self._handle)

    def _handle(self, value: Any) -> int:
        for handle, known in enumerate(self.handles):
            if known is value:
                return handle
        self.handles.append(value)
        return len(self.handles) - 1


class Wire(Writer):
    """Also reads that call's lines, which takes the types of a compile."""

    __slots__ = ("compilation",)
    compilation: Compilation

    def read(self, line: bytes) -> Any:
        try:
            message = orjson.loads(line)
        except orjson.JSONDecodeError:
            message = None
        if type(message) is not list or not message:
            raise PuppetError("Module Ruby wrote to the pipe by which it talks to the compiler")
        return self._revived(message) if MARK_BYTES in line else message

    def _revived(self, data: Any) -> Value:
        if type(data) is list:
            return [self._revived(item) if type(item) in _CONTAINERS else item for item in data]
        if MARK in data:
            return self._value(self._revived(data[MARK]))
        return {key: self._revived(item) if type(item) in _CONTAINERS else item for key, item in data.items()}

    def _value(self, parts: list[Any]) -> Value:
        match parts:
            case ["hash", entries]:
                return make_hash(entries)
            case ["symbol", name]:
                return DEFAULT if name == "default" else Symbol(name)
            case ["handle", handle]:
                return self.handles[handle]
            case ["resource", str() | None as type_name, str() | None as title]:
                return ResourceType(type_name, title)
            case ["class", str() | None as name]:
                return ClassType(name)
            case ["type", text]:
                return self.compilation.parse_type(text)
            case ["regexp", source]:
                return Regexp(source)
            case ["sensitive", value]:
                self.compilation.secrets.note_sensitive(Sensitive(value))
                return Sensitive(value)
            case ["deferred", str(name), list(arguments)]:
                return Deferred(name, arguments)
            case ["bytes", digits]:
                return self.compilation.ruby.binary_strings.make(bytes.fromhex(digits))
            case ["integer", digits]:
                self.compilation.ruby.has_large_integers = True
                return int(digits)
            case ["float", text]:
                return float(text)
            case ["ruby", handle, class_name, text]:
                return RubyObject(handle, class_name, text)
        from muster_language.ruby.rich import rich_value

        return rich_value(parts)
