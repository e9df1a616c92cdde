"""Object types: named attributes, with a parent."""

from collections.abc import Callable, Hashable
from copy import copy
from typing import Final, NamedTuple

from muster_language.errors import PuppetError
from muster_language.types.base import Assumed, PType
from muster_language.types.literal import Trail, Word, literal
from muster_language.types.rich import meets, narrows
from muster_language.values import DEFAULT, MISSING, Deferred, Hash, Value, identity
from muster_language.values.objects import NativeObject, ObjectValue


class Attribute(NamedTuple):
    """One attribute of an Object type."""

    type: PType
    default: Value = MISSING
    kind: str | None = None
    final: bool = False

    def outline(self, word: Callable[[str], Value]) -> Value:
        parts = {"type": self.type, "kind": word(self.kind) if self.kind else MISSING, "value": self.default}
        given = {word(key): part for key, part in parts.items() if part is not MISSING}
        return given if len(given) > 1 else self.type


class ObjectType(PType):
    """A type with named attributes, such as `Error`.

    `conditions` are the values given for the type's parameters, as in Error['app/failed'].
    """

    __slots__ = ("attributes", "conditions", "definition", "equality", "name", "parent", "type_parameters")

    def __init__(
        self,
        name: str = "Object",
        attributes: dict[str, Attribute] | None = None,
        parent: "ObjectType | None" = None,
        type_parameters: dict[str, PType] | None = None,
    ) -> None:
        self.name = name
        self.attributes = attributes or {}
        self.parent = parent
        self.type_parameters = type_parameters or {}
        self.equality = tuple(self.attributes)
        self.conditions: Hash = {}
        self.definition: Hash = {}

    @property
    def anonymous(self) -> bool:
        return self.name == "Object"

    def named(self, name: str) -> "ObjectType":
        twin = copy(self)
        twin.name = name
        return twin

    def with_conditions(self, conditions: Hash) -> "ObjectType":
        twin = copy(self)
        twin.conditions = conditions
        return twin

    def settable(self) -> dict[str, Attribute]:
        """The attributes that `new` takes, in the order of its arguments."""
        given = [item for item in self.attributes.items() if item[1].kind not in ("constant", "derived")]
        return dict(sorted(given, key=lambda item: item[1].default is not MISSING))

    def descends_from(self, other: "ObjectType") -> bool:
        if other is OBJECT or (self.name == other.name and self.attributes.keys() == other.attributes.keys()):
            return True
        return self.parent is not None and self.parent.descends_from(other)

    def matches(self, value: Value) -> bool:
        if type(value) is Deferred:
            return self is OBJECT or self.name == "Deferred"
        if type(value) is not ObjectValue:
            # Types are objects too.
            return self is OBJECT and isinstance(value, PType | NativeObject)
        conditions = self.conditions.items()
        return value.type.descends_from(self) and all(meets(value.values.get(name), each) for name, each in conditions)

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return (
            isinstance(other, ObjectType) and other.descends_from(self) and narrows(other.conditions, self.conditions)
        )

    def parameterize(self, arguments: list[Value]) -> PType:
        if self.anonymous:
            from muster_language.types.object_definition import define_object

            return define_object(*self.expect(arguments, 1, 1, "one hash that defines it", dict))
        if not self.type_parameters:
            raise PuppetError(f"{self.name} takes no parameters")
        by_name = len(arguments) == 1 and type(arguments[0]) is dict
        given = arguments[0] if by_name else dict(zip(self.type_parameters, arguments, strict=False))
        conditions = {name: value for name, value in given.items() if value is not DEFAULT}
        known = self.type_parameters
        if not conditions or not all(name in known and known[name].matches(each) for name, each in conditions.items()):
            raise self.refusal(arguments, f"conditions on its {' and '.join(known)}")
        return self.with_conditions(conditions)

    def key(self) -> Hashable:
        return self.name, tuple(self.attributes), identity(self.conditions)

    def parameters(self) -> list[Value]:
        shown = [self.conditions.get(name, DEFAULT) for name in self.type_parameters]
        while shown and shown[-1] is DEFAULT:
            shown.pop()
        return shown

    def write(self, trail: Trail) -> str:
        if trail is None or self.conditions:
            return super().write(None)
        return f"Object[{literal(self.outline(Word))}]"

    def __str__(self) -> str:
        return self.write(())

    def outline(self, word: Callable[[str], Value] = str) -> Hash:
        """A hash that defines this type. `word` is applied to its keywords."""
        inherited = self.parent.attributes if self.parent else {}
        own = {name: each for name, each in self.attributes.items() if each is not inherited.get(name)}
        constants = self.definition.get("constants", {})
        parts = {
            "name": None if self.anonymous else self.name,
            "parent": self.parent,
            "type_parameters": {name: each.parameters()[0] for name, each in self.type_parameters.items()},
            "attributes": {name: each.outline(word) for name, each in own.items() if name not in constants},
            "constants": constants,
            "functions": self.definition.get("functions"),
        }
        return {word(key): part for key, part in parts.items() if part}

    def generalize(self) -> PType:
        return self.with_conditions({}) if self.conditions else self


OBJECT: Final = ObjectType()


def make_error(
    msg: str, kind: str | None = None, issue_code: str | None = None, details: Hash | None = None
) -> ObjectValue:
    from muster_language.types.core import ERROR

    return ObjectValue(ERROR, {"msg": msg, "kind": kind, "details": details, "issue_code": issue_code})
