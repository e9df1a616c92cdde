"""The types of catalog entries, which are also the references File['/etc'] and Class['ntp']."""

from collections.abc import Hashable

from muster_language.errors import PuppetError
from muster_language.types.base import Assumed, PType
from muster_language.types.literal import Trail
from muster_language.types.text import quoted
from muster_language.values import Value


def _as_type_name(name: str) -> str:
    """Unlike in a catalog, a name that starts with a capital keeps its spelling."""
    return name if name[:1].isupper() else "::".join(segment.capitalize() for segment in name.split("::"))


class CatalogEntryType(PType):
    """`CatalogEntry`, the parent of `Class` and `Resource`."""

    __slots__ = ()
    name = "CatalogEntry"

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, CatalogEntryType)


class ClassType(CatalogEntryType):
    """`Class`, or with a name a reference to one class."""

    __slots__ = ("class_name",)
    name = "Class"

    def __init__(self, class_name: str | None = None) -> None:
        self.class_name = class_name

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return isinstance(other, ClassType) and self.class_name in (None, other.class_name)

    def parameterize(self, arguments: list[Value]) -> PType:
        (name,) = self.expect(arguments, 1, 1, "the name of a class", str)
        return ClassType(name.lower().removeprefix("::"))

    def key(self) -> Hashable:
        return self.class_name

    def write(self, trail: Trail) -> str:
        return "Class" if self.class_name is None else f"Class[{self.class_name}]"


class ResourceType(CatalogEntryType):
    """`Resource`, a resource type such as `File`, or with a title a reference to one resource."""

    __slots__ = ("title", "type_name")
    name = "Resource"

    def __init__(self, type_name: str | None = None, title: str | None = None) -> None:
        self.type_name = type_name
        self.title = title

    def covers(self, other: PType, assumed: Assumed) -> bool:
        if not isinstance(other, ResourceType):
            return False
        if self.type_name is None:
            return True
        return self.type_name.lower() == (other.type_name or "").lower() and self.title in (None, other.title)

    def parameterize(self, arguments: list[Value]) -> PType:
        if self.type_name is not None:
            return ResourceType(self.type_name, *self.expect(arguments, 1, 1, "a title", str))
        kind, *title = self.expect(arguments, 1, 2, "a resource type and a title", str, ResourceType)
        base = ResourceType(_as_type_name(kind)) if type(kind) is str else kind
        return base.parameterize(title) if title else base

    def key(self) -> Hashable:
        return self.type_name and self.type_name.lower(), self.title

    def write(self, trail: Trail) -> str:
        name = _as_type_name(self.type_name or "Resource")
        return name if self.title is None else f"{name}[{quoted(self.title)}]"


class UnresolvedType(PType):
    """A name in an alias that stands for no type. Nothing is an instance."""

    __slots__ = ("text",)
    name = "TypeReference"

    def __init__(self, text: str = "UnresolvedReference") -> None:
        self.text = text

    def covers(self, other: PType, assumed: Assumed) -> bool:
        return self == other

    def parameterize(self, arguments: list[Value]) -> PType:
        if self.text != "UnresolvedReference":
            raise PuppetError(f"Unknown type {self.text}")
        return UnresolvedType(*self.expect(arguments, 1, 1, "the text of a type", str))

    def key(self) -> Hashable:
        return self.text

    def parameters(self) -> list[Value]:
        return [self.text]
