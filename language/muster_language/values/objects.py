"""Instances of Object types."""

from typing import TYPE_CHECKING, ClassVar, Final

from muster_language.values import Block, Deferred, Hash, Value, identity

if TYPE_CHECKING:
    from muster_language.types.objects import ObjectType

NO_ARGUMENTS: Final[list[Value]] = []
"""The arguments of a Deferred that was given none, which Puppet code sees as undef and not as an empty array."""


class ObjectValue:
    """An instance of an Object type, with its attributes' values."""

    __slots__ = ("type", "values")

    def __init__(self, object_type: "ObjectType", values: Hash) -> None:
        self.type = object_type
        self.values = values

    def _identity(self) -> object:
        return self.type.name, identity([self.values.get(name) for name in self.type.equality])

    def __hash__(self) -> int:
        return hash(self._identity())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ObjectValue) and self._identity() == other._identity()


class NativeObject:
    """An instance of an Object type whose methods are written in Python, such as a runbook's Target."""

    type: ClassVar["ObjectType"]
    METHODS: ClassVar[frozenset[str]] = frozenset()
    elements: list[Value] | None = None
    """What iterating over it gives, if it can be iterated over."""

    def call_method(self, name: str, arguments: list[Value], block: Block | None) -> Value:
        raise NotImplementedError

    def index(self, keys: list[Value]) -> Value:
        """The `[]` operator."""
        raise NotImplementedError

    def attributes(self) -> Hash:
        """What Ruby can ask of it."""
        raise NotImplementedError


def constructor_call(value: ObjectValue | Deferred) -> tuple[str, Hash]:
    """The type's name and the attributes that would make `value` again, without those at their defaults."""
    if isinstance(value, Deferred):
        given = {} if value.arguments is NO_ARGUMENTS else {"arguments": value.arguments}
        return "Deferred", {"name": value.name, **given}
    attributes = value.type.attributes
    return value.type.name, {
        name: item for name, item in value.values.items() if identity(item) != identity(attributes[name].default)
    }
