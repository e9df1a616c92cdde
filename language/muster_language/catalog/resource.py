"""One declared resource, class or instance of a defined type."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Final, NamedTuple

from muster_language.catalog.names import Tags, add_tags, tags_of
from muster_language.catalog.schema import Schema
from muster_language.errors import Place, PuppetError, did_you_mean
from muster_language.values import Value, identity

if TYPE_CHECKING:
    from muster_language.evaluator.definitions import Definition
    from muster_language.evaluator.scope import Frame

NO_PLACES: Final[Mapping[str, Place]] = {}


class Setting(NamedTuple):
    """An attribute's value from a default or an override, with the definition that gave it."""

    value: Value
    source: Definition
    place: Place | None
    appends: bool = False


class Resource:
    """A resource while the compile can still change it, with the places where its attributes were set."""

    __slots__ = (
        "evaluated",
        "exported",
        "frame",
        "kind",
        "number",
        "parameters",
        "place",
        "places",
        "ref",
        "settings",
        "tags",
        "title",
        "type",
        "virtual",
    )

    def __init__(
        self,
        kind: Schema | Definition,
        title: str,
        parameters: dict[str, Value],
        frame: Frame | None,
        place: Place | None = None,
        places: Mapping[str, Place] = NO_PLACES,
    ) -> None:
        self.type = type_name = kind.type_name
        self.title = title
        self.number: int | float | None = None
        """The title, if `create_resources` was given it as a number."""
        self.ref = f"{type_name}[{title}]"
        self.kind = kind
        self.parameters = parameters
        self.frame = frame
        """Where it was declared."""
        self.place = place
        self.places = places
        """Where the declaration set each attribute."""
        self.settings: dict[str, Setting] | None = None
        """The attributes that came from somewhere other than the declaration."""
        self.tags: Tags = kind.tags.copy() if "/" in title else kind.tags | tags_of(title)
        self.virtual = self.exported = self.evaluated = False
        if "tag" in parameters:
            self.tag(parameters["tag"])

    def __repr__(self) -> str:
        return self.ref

    def with_parameters(self, parameters: dict[str, Value]) -> Resource:
        """A copy that shares all else with it."""
        copy = Resource.__new__(Resource)
        copy.type, copy.title, copy.number, copy.ref = self.type, self.title, self.number, self.ref
        copy.kind, copy.parameters, copy.frame, copy.tags = self.kind, parameters, self.frame, self.tags
        copy.place, copy.places, copy.settings = self.place, self.places, self.settings
        copy.virtual, copy.exported, copy.evaluated = self.virtual, self.exported, self.evaluated
        return copy

    def get(self, name: str) -> Value:
        return self.title if name == "title" else self.parameters.get(name)

    def put(self, name: str, setting: Setting) -> None:
        self.parameters[name] = setting.value
        if self.settings is None:
            self.settings = {}
        self.settings[name] = setting
        if name == "tag":
            self.tag(setting.value)

    def tag(self, value: Value) -> None:
        add_tags(self.tags, value)

    def place_of(self, name: str) -> Place | None:
        if self.settings and name in self.settings:
            return self.settings[name].place
        return self.places.get(name) or self.places.get("*") or self.place

    def tagged(self, tags: list[str]) -> bool:
        """Whether it, or anything that led to its declaration, has one of the tags."""
        resource = self
        while resource.tags.keys().isdisjoint(tags):
            if resource.frame is None:
                return False
            resource = resource.frame.resource
        return True

    def check_attributes(self) -> None:
        known = self.kind.settable
        if known is not None and not known.issuperset(self.parameters):
            name = min(self.parameters.keys() - known)
            hint = did_you_mean(name, known)
            raise PuppetError(f"{self.ref} has no parameter named '{name}'", self.place_of(name), hint).at(self.place)


def unique_key(type_name: str, title: str, kind: Schema | Definition, parameters: Mapping[str, Value]) -> Hashable:
    """What makes a resource the same thing as another. With one key attribute, it is spelled like a reference."""
    if not isinstance(kind, Schema):
        name = parameters.get("name")
        values = [title if name is None else name]
    else:
        implied = kind.from_title(title)
        namevar = kind.namevar
        name = parameters.get(namevar) or implied.get(namevar) or parameters.get("name") or title
        values = [
            parameters.get(key) or implied.get(key) or (name if key in ("name", namevar) else None)
            for key in kind.key_attributes
        ]
    if len(values) == 1 and type(values[0]) is str:
        return f"{type_name}[{values[0]}]"
    return (type_name, identity(values))
