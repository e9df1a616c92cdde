"""A resource type whose parameters, observing and changes are all a module's Ruby code."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from muster_agent.bridge.library import PuppetLibrary, UnavailableError, describe
from muster_agent.bridge.modules import module_defining
from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_language import Sensitive


def find_ruby_type(name: str, context: Context) -> "RubyType | None":
    return RubyType(context, name) if module_defining(name, context.modules) else None


class RubyType(ResourceType[Resource, list[Any]]):
    """A resource type whose own Ruby provider observes and changes the machine."""

    def __init__(self, context: Context, name: str, why_not_native: str | None = None) -> None:
        super().__init__(context)
        self._why_not_native = why_not_native
        self._name = name
        self._library = context.shared(PuppetLibrary)
        self._declared: dict[str, dict[str, Any]] = {}
        self._identities: dict[str, Hashable] = {}
        self._unloadable: str | None = None
        self._generation = 0

    def parse(self, resource: Resource) -> Resource:
        # What this node lacks fails these resources at their turn. Only a wrong parameter stops the whole run.
        with suppress(UnavailableError):
            self._load()
            description = describe(resource)
            key = self._library.ask("declare", description)
            self._declared[resource.title] = description
            self._identities[resource.title] = tuple(key) if isinstance(key, list) else key
        return resource

    def _load(self) -> None:
        """Makes the present Ruby process know this type and its resources, after a crash of the last one too."""
        try:
            self._library.start()
        except UnavailableError as error:
            raise UnavailableError("; ".join(filter(None, (self._why_not_native, str(error))))) from None
        if self._generation != self._library.generation and not self._unloadable:
            self._generation = self._library.generation
            try:
                self.refreshable = self._library.ask("load", self._name)
                for description in self._declared.values():
                    self._library.ask("declare", description)
            except ResourceError as error:
                self._unloadable = str(error)
        if self._unloadable:
            raise UnavailableError(self._unloadable)

    def _ask(self, operation: str, spec: Resource, *arguments: Any) -> Any:
        self._load()
        return self._library.ask(operation, self._name, spec.title, self.context.noop, *arguments)

    def identity(self, resource: Resource, spec: Resource) -> Hashable:
        return self._identities.get(resource.title)

    def relations(self, spec: Resource) -> list[tuple[str, Name]]:
        found = self._ask("relations", spec) if spec.title in self._declared else []
        return [(relation, (type_name, title)) for relation, type_name, title in found]

    def generate(self, spec: Resource) -> list[Resource]:
        return _resources(self._ask("generate", spec))

    def expand(self, spec: Resource) -> list[Resource]:
        return _resources(self._ask("expand", spec))

    def ready(self, spec: Resource) -> bool:
        return bool(self._ask("ready", spec))

    def observe(self, spec: Resource) -> list[Any]:
        return list(self._ask("observe", spec))

    def plan(self, spec: Resource, state: list[Any]) -> Iterator[Change]:
        for name, previous, desired, secret in state:
            shown = Sensitive if secret else str
            yield Change(name, shown(previous), shown(desired), partial(self._ask, "sync", spec, name))

    def flush(self, spec: Resource, state: list[Any]) -> None:
        self._ask("flush", spec)

    def refresh(self, spec: Resource, changed: Sequence[Change]) -> None:
        self._ask("refresh", spec)

    def instances(self) -> list[Resource]:
        self._load()
        purging = bool(self.context.declared("resources"))
        return _resources(self._library.ask("names" if purging else "instances", self._name))


def _resources(descriptions: list[list[Any]]) -> list[Resource]:
    return [Resource(kind, title, parameters, frozenset(secret)) for kind, title, parameters, secret in descriptions]
