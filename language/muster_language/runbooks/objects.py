"""What the data types of runbooks share: calls of their methods, and their form as JSON."""

import inspect
import json
from math import isfinite
from typing import Any, ClassVar

from muster_language.errors import PuppetError
from muster_language.types.mismatch import describe_mismatch
from muster_language.types.objects import ObjectType
from muster_language.types.parser import parse_core_type
from muster_language.types.text import to_text
from muster_language.values import Block, Hash, Value, pairs
from muster_language.values.objects import NativeObject, ObjectValue
from muster_model.report import printable


class NativeType(ObjectType):
    """The type whose instances are those of one Python class."""

    def __init__(self, implementation: type["RunbookObject"]) -> None:
        super().__init__(implementation.__name__)
        self.implementation = implementation
        self.classes = frozenset({implementation})

    def matches(self, value: Value) -> bool:
        return type(value) is self.implementation

    def write(self, trail: object) -> str:
        return self.name


class RunbookObject(NativeObject):
    """A value whose `METHODS` are its Python attributes and methods of the same names."""

    TAKES: ClassVar[dict[str, str]] = {}
    """The type of the argument of each method that has one."""
    FOR_RUBY: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.type = NativeType(cls)

    def call_method(self, name: str, arguments: list[Value], block: Block | None) -> Value:
        member = getattr(self, name)
        what = f"{self.type.name}.{name}"
        if name not in self.TAKES:
            if arguments or block:
                raise PuppetError(f"{what} takes no arguments")
            return member() if inspect.ismethod(member) else member
        given = [*arguments, block] if block else arguments
        if len(given) != 1:
            raise PuppetError(f"{what} takes one {self.TAKES[name]}")
        return member(checked(given[0], self.TAKES[name], what))

    def index(self, keys: list[Value]) -> Value:
        raise PuppetError(f"[] does not apply to a {self.type.name}")

    def attributes(self) -> Hash:
        return {name: self.call_method(name, [], None) for name in self.FOR_RUBY}

    def to_data(self) -> Any:
        """What stands for it in JSON."""
        return str(self)


def checked(value: Value, type_text: str, what: str) -> Value:
    expected = parse_core_type(type_text)
    if not expected.matches(value):
        raise PuppetError(f"{what} {describe_mismatch(expected, value)}")
    return value


def as_data(value: Value) -> Any:
    """Any value as plain JSON, the way that Bolt prints it. Nothing of a Sensitive is in it."""
    kind = type(value)
    if value is None or kind in (bool, int) or (kind is float and isfinite(value)):
        return value
    if kind is list:
        return [as_data(item) for item in value]
    if kind is dict:
        return {printable(to_text(key)): as_data(item) for key, item in pairs(value)}
    if isinstance(value, RunbookObject):
        return as_data(value.to_data())
    if kind is ObjectValue and value.type.name == "Error":
        error = value.values
        issue = {"issue_code": error["issue_code"]} if error["issue_code"] else {}
        return as_data({"kind": error["kind"], "msg": error["msg"], "details": error["details"] or {}, **issue})
    return to_text(value).encode(errors="backslashreplace").decode()


def as_json(value: Value, indent: int | None = None) -> str:
    return json.dumps(as_data(value), ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
