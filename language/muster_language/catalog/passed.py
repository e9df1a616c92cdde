"""References that were passed to a class or define, which Puppet writes as `File[/a]`, not `File['/a']`."""

from typing import Final

from muster_language.catalog.names import reference_text
from muster_language.types import ClassType, ResourceType
from muster_language.types.literal import Trail
from muster_language.values import Value


class PassedResource(ResourceType):
    """A resource reference that arrived as a parameter, and so is written without quotes."""

    __slots__ = ()

    def write(self, trail: Trail) -> str:
        return reference_text(self)


class PassedClass(ClassType):
    """A class reference that arrived as a parameter, and so is written without quotes."""

    __slots__ = ()

    def write(self, trail: Trail) -> str:
        return reference_text(self)


MAY_HOLD_REFERENCES: Final = frozenset({list, dict, ResourceType, ClassType})


def as_passed(value: Value) -> Value:
    kind = type(value)
    if kind is ResourceType:
        return PassedResource(value.type_name, value.title) if value.title else value
    if kind is ClassType:
        return PassedClass(value.class_name) if value.class_name else value
    if kind is list:
        return [as_passed(item) if type(item) in MAY_HOLD_REFERENCES else item for item in value]
    if kind is dict:
        return {key: as_passed(item) if type(item) in MAY_HOLD_REFERENCES else item for key, item in value.items()}
    return value
