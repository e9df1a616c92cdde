"""Changes to resources that were declared elsewhere."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from muster_language.catalog.resource import Resource, Setting
from muster_language.errors import Place, PuppetError
from muster_language.values import Value, flatten, identity

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.definitions import Definition


class Override(NamedTuple):
    """New values for a resource's attributes, with the definition that gives them."""

    settings: dict[str, Setting]
    source: Definition
    place: Place


class Overrides:
    """One compile's overrides, and Puppet's rules for who may replace which value."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self.waiting: dict[str, list[Override]] = {}
        """Overrides of resources that were not declared yet. They apply once everything has been evaluated."""
        self.unrestricted: set[Definition] = set()
        """Puppet lets a definition override anything from the time that one of its collectors has done so."""
        self.late: set[Resource] = set()
        """Classes and defines that were overridden after they were evaluated."""

    def add(self, type_name: str, title: str, override: Override) -> None:
        resource = self._compilation.catalog.find(type_name, title)
        if resource is None:
            self.waiting.setdefault(f"{type_name}[{title}]", []).append(override)
        else:
            self.apply(resource, override)

    def _outranks(self, source: Definition, other: Definition) -> bool:
        return source in self.unrestricted or other in self._compilation.loader.ancestors(source)

    def apply(self, resource: Resource, override: Override) -> None:
        owner = resource.frame.definition if resource.frame else override.source
        if owner is not override.source and not self._outranks(override.source, owner):
            message = f"Only the class that declares {resource.ref}, or one that inherits it, can override it"
            raise PuppetError(message, override.place, "A collector can override a resource from anywhere.")
        if resource.evaluated:
            self._compilation.warn_or_fail(f"{resource.ref} is overridden after it was evaluated", override.place)
            self.late.add(resource)
        for name, setting in override.settings.items():
            if name in resource.parameters:
                if _is_default(resource, name, setting.value):
                    continue
                current = resource.parameters[name]
                setter = resource.settings[name].source if resource.settings and name in resource.settings else owner
                replaces_own_default = setting.source is setter and _is_default(resource, name, current)
                if not (replaces_own_default or self._outranks(setting.source, setter)):
                    message = f"{resource.ref} already has a value for '{name}', from {resource.place_of(name)}"
                    raise PuppetError(message, setting.place, "Only a subclass or a collector can replace one.")
                if setting.appends:
                    setting = setting._replace(value=flatten([current, setting.value]))
            resource.put(name, setting)

    def check_none_waiting(self) -> None:
        for ref, overrides in self.waiting.items():
            hint = self._compilation.catalog.suggest(ref)
            raise PuppetError(f"{ref} is overridden but never declared", overrides[0].place, hint)


def _is_default(resource: Resource, name: str, value: Value) -> bool:
    frame = resource.frame
    while frame is not None:
        default = frame.defaults.get(resource.type, {}).get(name)
        if default is not None and identity(default.value) == identity(value):
            return True
        frame = frame.caller
    return False
