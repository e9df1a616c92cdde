"""The answers to Ruby's questions about resources, and the changes that it makes to them and to the catalog."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from muster_language.catalog.resource import Resource, Setting
from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.values import Value
from muster_model.graph import RELATIONSHIPS
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.ruby.call import Call, Row, Which

Key = list[str] | int
"""A resource's type and title, or its number if it is outside the catalog."""


class Resources:
    """Finds the resources that Ruby names, and holds those that it has made or removed."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self._numbered: list[Resource] = []
        self._copied: set[Resource] = set()
        self.outside: dict[Resource, int] = {}
        self.removed: list[Resource] = []
        """Taken out of the catalog, but still in the compiler's list."""

    def find(self, type_name: str, title: str) -> Resource | None:
        type_name = capitalized(type_name)
        is_named_class = type_name == "Class" and title != "main"
        return self._compilation.catalog.find(type_name, capitalized(title) if is_named_class else title)

    def __getitem__(self, key: Key) -> Resource:
        if isinstance(key, int):
            return self._numbered[key]
        found = self.find(*key)
        if found is None:
            raise PuppetError(f"{key[0]}[{key[1]}] is not in the catalog")
        return found

    def own_parameters(self, key: Key) -> dict[str, Value]:
        """In Puppet a change to a resource's array does not reach the variable that the array came from."""
        resource = self[key]
        if isinstance(resource.kind, Schema) and resource not in self._copied:
            self._copied.add(resource)
            for name in resource.parameters.keys() - RELATIONSHIPS:
                resource.parameters[name] = _copy(resource.parameters[name])
        return resource.parameters

    def describe(self, resource: Resource) -> list[Value]:
        number = [self.outside[resource]] if resource in self.outside else []
        return [resource.type, resource.title, *number]

    def set_aside(self, resource: Resource) -> int:
        self.outside[resource] = len(self._numbered)
        self._numbered.append(resource)
        return self.outside[resource]


def _copy(value: Value) -> Value:
    if type(value) is dict:
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if type(value) is list else value


def _resource(call: Call, type_name: str, title: str) -> list[str] | None:
    found = call.ruby.resources.find(type_name, title)
    return [found.type, found.title] if found else None


def _detail(call: Call, key: Key, detail: str) -> Value:
    resource = call.ruby.resources[key]
    kind, place = resource.kind, resource.place
    match detail:
        case "implied":
            return kind.from_title(resource.title) if isinstance(kind, Schema) else {"name": resource.title}
        case "tags":
            return list(resource.tags)
        case "file":
            return call.compilation.inputs.real_path(place.source.path) if place else None
        case "line":
            return place.line if place else None
    return getattr(resource, detail)


def _parameters(call: Call, key: Key) -> list[Row]:
    parameters = call.ruby.resources.own_parameters(key)
    call.lend_all(parameters.values())
    return [[name, value, None] for name, value in parameters.items()]


def _set_parameters(call: Call, key: Key, rows: list[Row], removed: list[str]) -> None:
    resource = call.ruby.resources[key]
    source = (resource.frame or call.compilation.top.frame).definition
    for name, value, _ in rows:
        resource.put(name, Setting(value, source, call.compilation.place))
    for name in removed:
        resource.parameters.pop(name, None)
    call.lend_all(value for _, value, _ in rows)


def _mark(call: Call, key: Key, name: str, value: bool) -> None:
    resource = call.ruby.resources[key]
    if name == "exported":
        resource.exported = value
    if name == "virtual" or value:
        resource.virtual = value


def _new(call: Call, which: Which, type_name: str, title: str, with_defaults: bool) -> int:
    if type_name == "Class":
        raise PuppetError("Ruby cannot make the resource of a class", hint="Call include or create_resources.")
    frame = call.frame(which)
    resource = Resource(
        call.compilation.loader.required_kind(type_name.lower()), title, {}, frame, call.compilation.place
    )
    if with_defaults:
        for name, setting in frame.defaults_for(type_name).items():
            resource.put(name, setting)
    return call.ruby.resources.set_aside(resource)


def _add(call: Call, key: Key, container: Which) -> None:
    """`container` is False when the resource goes straight into the catalog, so that the compiler never finishes it."""
    resources, compilation = call.ruby.resources, call.compilation
    resource = resources[key]
    if resource not in resources.outside:
        raise PuppetError(f"{resource.ref} is in the catalog already")
    is_contained = container is not False and resource.type != "Stage"
    compilation.catalog.add(resource, call.frame(container).resource if is_contained else None)
    del resources.outside[resource]
    if resource in resources.removed:
        resources.removed.remove(resource)
    elif container is False:
        resource.evaluated = True
    elif not isinstance(resource.kind, Schema):
        compilation.unevaluated.append(resource)


def _remove(call: Call, key: Key) -> int:
    resources = call.ruby.resources
    resource = resources[key]
    if resource in resources.outside:
        return resources.outside[resource]
    call.compilation.catalog.remove(resource)
    resources.removed.append(resource)
    return resources.set_aside(resource)


def _abandon(call: Call, key: Key) -> None:
    resource = call.ruby.resources[key]
    call.ruby.resources.removed.remove(resource)
    resource.evaluated = True


def _contain(call: Call, container: Key, key: Key) -> None:
    resources = call.ruby.resources
    ends = [resources[container], resources[key]]
    for each in ends:
        if each in resources.outside:
            raise PuppetError(f"{each.ref} must be added to the catalog before an edge joins it")
    call.compilation.catalog.contain(*ends)


def _containers(call: Call, key: Key) -> list[Value]:
    resources = call.ruby.resources
    resource = resources[key]
    return [
        resources.describe(each) for each, contents in call.compilation.catalog.contents.items() if resource in contents
    ]


def _contents(call: Call, key: Key) -> list[Value]:
    resources = call.ruby.resources
    return [resources.describe(each) for each in call.compilation.catalog.contents.get(resources[key], ())]


ANSWERS: Final[dict[str, Callable[..., Value]]] = {
    "resource": _resource,
    "resources": lambda call: [[each.type, each.title] for each in call.compilation.catalog.resources],
    "removed": lambda call: [call.ruby.resources.describe(each) for each in call.ruby.resources.removed],
    "detail": _detail,
    "parameters": _parameters,
    "set_parameters": _set_parameters,
    "mark": _mark,
    "tag": lambda call, key, tags: call.ruby.resources[key].tag(tags),
    "tagged": lambda call, key, tags: call.ruby.resources[key].tagged(tags),
    "declaring_scope": lambda call, key: call.which(call.ruby.resources[key].frame or call.compilation.top.frame),
    "new_resource": _new,
    "add_resource": _add,
    "remove_resource": _remove,
    "abandon": _abandon,
    "contain": _contain,
    "containers": _containers,
    "contents": _contents,
}
