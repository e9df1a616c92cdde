"""The resources declared so far, what contains them, and the names that they go by."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from typing import Final

from muster_language.catalog.names import Tags, split_reference, tags_of
from muster_language.catalog.resource import Resource, unique_key
from muster_language.catalog.schema import INHERITED_METAPARAMETERS, Schema
from muster_language.errors import PuppetError, closest
from muster_language.types import ResourceType
from muster_language.values import Value, flatten

RESOURCE_LIMIT: Final = 100_000
_INHERITED: Final = frozenset(INHERITED_METAPARAMETERS)


class Catalog:
    """The resources of a compile in progress, indexed by type, container, title and alias."""

    def __init__(self) -> None:
        self.resources: list[Resource] = []
        self.by_type: dict[str, list[Resource]] = {}
        self.contents: dict[Resource, dict[Resource, None]] = {}
        self.classes: list[str] = []
        self.tags: Tags = {}
        self.named: dict[Hashable, Resource] = {}

    def add(self, resource: Resource, container: Resource | None = None) -> None:
        other = self.named.setdefault(resource.ref, resource)
        if other is not resource:
            raise _duplicate(resource, other)
        self.resources.append(resource)
        if len(self.resources) > RESOURCE_LIMIT:
            raise PuppetError(f"The catalog has more than {RESOURCE_LIMIT:,} resources", resource.place)
        if resource.type in self.by_type:
            self.by_type[resource.type].append(resource)
        else:
            self.by_type[resource.type] = [resource]
        if container in self.contents:
            self.contents[container][resource] = None
        elif container is not None:
            self.contents[container] = {resource: None}
        parameters = resource.parameters
        kind = resource.kind
        if "alias" in parameters:
            self._add_aliases(resource)
        if type(kind) is Schema:
            keys = kind.key_attributes
            if not kind.isomorphic:
                return
            if len(keys) == 1:
                key = parameters.get(keys[0]) or kind.from_title(resource.title).get(keys[0])
                if key == resource.title:
                    return
        elif "name" not in parameters:
            return
        self._alias(resource, unique_key(resource.type, resource.title, kind, parameters))

    def remove(self, resource: Resource) -> None:
        self.resources.remove(resource)
        self.by_type[resource.type].remove(resource)
        if not self.by_type[resource.type]:
            del self.by_type[resource.type]
        self.named = {key: each for key, each in self.named.items() if each is not resource}
        self.contents.pop(resource, None)
        for contents in self.contents.values():
            contents.pop(resource, None)

    def _add_aliases(self, resource: Resource) -> None:
        for alias in flatten([resource.parameters["alias"]]):
            if alias is not None:
                self._alias(resource, f"{resource.type}[{alias}]")

    def _alias(self, resource: Resource, key: Hashable) -> None:
        other = self.named.setdefault(key, resource)
        if other is not resource:
            raise _duplicate(resource, other)

    def contain(self, container: Resource, resource: Resource) -> None:
        self.contents.setdefault(container, {})[resource] = None

    def add_class(self, name: str) -> None:
        self.classes.append(name)
        self.tags.update(tags_of(name))

    def find(self, type_name: str, title: str) -> Resource | None:
        """By title, alias or key attributes. The type, and a class's title, must be capitalized."""
        found = self.by_name(f"{type_name}[{title}]")
        if found is None and (kind := self.schema_in_use(type_name)):
            return self.by_name(unique_key(type_name, title, kind, {}))
        return found

    def by_name(self, name: Hashable) -> Resource | None:
        return self.named.get(name)

    def schema_in_use(self, type_name: str) -> Schema | None:
        kind = self.by_type[type_name][0].kind if type_name in self.by_type else None
        return kind if isinstance(kind, Schema) else None

    def resolve(self, reference: Value) -> Resource | None:
        # Most references are spelled just as the resource was.
        is_typed = isinstance(reference, ResourceType) and reference.title
        text = f"{reference.type_name}[{reference.title}]" if is_typed else reference
        if type(text) is str and (found := self.by_name(text)):
            return found
        parts = split_reference(reference)
        return self.find(*parts) if parts else None

    def suggest(self, ref: str) -> str | None:
        """A hint that names the declared resource that a dangling reference may have meant."""
        type_name, _, title = ref.partition("[")
        titles = {each.title: each for each in self.by_type.get(type_name, ())}
        meant = titles.get(closest(title[:-1], titles) or "")
        if meant is None:
            return None
        where = f" ({meant.place.source.path}:{meant.place.line})" if meant.place else ""
        return f"Did you mean {meant.ref}{where}?"

    def pass_down(self, main: Resource) -> None:
        """Gives containers' tags and metaparameters to their contents.

        As in Puppet this starts from the main class, so it misses the classes that only a stage contains.
        """
        inherited = {main: _inheritable(main)}
        queue = deque([main])
        done = set()
        while queue:
            container = queue.popleft()
            if container in done:
                continue
            done.add(container)
            values = inherited.get(container) or _inheritable(container)
            for resource in self.contents.get(container, ()):
                if values:
                    _inherit(resource, values)
                resource.tags.update(container.tags)
                if resource in self.contents:
                    queue.append(resource)
                    if values:
                        inherited[resource] = values | _inheritable(resource)


def _inherit(resource: Resource, values: dict[str, Value]) -> None:
    for name, value in values.items():
        if resource.parameters.get(name) is None:
            resource.parameters[name] = value
            if name == "tag":
                resource.tag(value)


def _inheritable(resource: Resource) -> dict[str, Value]:
    given = resource.parameters
    if _INHERITED.isdisjoint(given):
        return {}
    return {name: given[name] for name in INHERITED_METAPARAMETERS if given.get(name) is not None}


def _duplicate(resource: Resource, other: Resource) -> PuppetError:
    where = f" at {other.place}" if other.place else ""
    if resource.ref != other.ref:
        return PuppetError(f"{resource.ref} is the same thing as {other.ref}, which is declared{where}", resource.place)
    hint = None
    if resource.type == "Class" and other.place is None:
        hint = "A class can be given parameters only before it is first included."
    return PuppetError(f"{resource.ref} is already declared{where}", resource.place, hint)
