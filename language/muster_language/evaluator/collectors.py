"""Collectors, and `realize`: they make virtual and exported resources real, and may override them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from muster_language.catalog.names import reference_text
from muster_language.catalog.resource import Resource
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.overrides import Override
from muster_language.types import ClassType, ResourceType, comparison
from muster_language.types.rich_data import from_rich_data
from muster_language.types.text import to_text
from muster_language.values import Sensitive, Value, identity
from muster_model.catalog import CollectedResource

if TYPE_CHECKING:
    from muster_language.catalog.catalog import Catalog
    from muster_language.catalog.schema import Schema
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.definitions import Definition
    from muster_language.evaluator.scope import Scope


class Query(NamedTuple):
    """A collector's condition: `and` or `or` of two queries, or `==` or `!=` of an attribute's name and a value."""

    operator: str
    left: Any
    right: Any

    def selects(self, resource: Resource, scope: Scope) -> bool:
        operator, left, right = self
        if operator == "and":
            return bool(left.selects(resource, scope) and right.selects(resource, scope))
        if operator == "or":
            return bool(left.selects(resource, scope) or right.selects(resource, scope))
        if operator == "==" and left == "tag":
            return resource.tagged(right)
        value = resource.get(left)
        if operator == "==" and type(value) is list:
            return bool(comparison.contains(right, value, scope))
        return comparison.equals(value, right) == (operator == "==")

    def selects_export(self, export: CollectedResource) -> bool:
        """PuppetDB's rules, which compare text exactly and don't look inside arrays."""
        operator, left, right = self
        if operator in ("and", "or"):
            combine = all if operator == "and" else any
            return combine(side.selects_export(export) for side in (left, right))
        if left == "tag":
            tags = right if type(right) is list else [to_text(right).lower()]
            return any(tag in export["tags"] for tag in tags) == (operator == "==")
        value = export["title"] if left == "title" else export.get("parameters", {}).get(left)
        wanted = reference_text(right) if isinstance(right, ResourceType | ClassType) else right
        return (identity(value) == identity(wanted)) == (operator == "==")


class Collector:
    """A `Type <| query |>`, which is asked in each round for the resources that it has not yet collected."""

    def __init__(self, scope: Scope, type_name: str, query: Query | None, override: Override | None) -> None:
        self.scope = scope
        self.type_name = type_name
        self.query = query
        self.override = override
        self.collected: dict[Resource, None] = {}
        self.fallback_sources: list[Value] = []
        """What takes its place on the left of an arrow if it collects nothing, so that a chain is not broken."""

    def __str__(self) -> str:
        return f"Catalog-Collector[{self.type_name}]"

    def candidates(self) -> list[Resource]:
        query = self.query
        collected = self.collected
        scope = self.scope
        of_type = scope.compilation.catalog.by_type.get(self.type_name, ())
        return [each for each in of_type if each not in collected and (query is None or query.selects(each, scope))]

    def collect(self) -> bool:
        """Returns whether it found anything new."""
        found = self.candidates()
        override = self.override
        if found and override is not None:
            overrides = self.scope.compilation.overrides
            overrides.unrestricted.add(override.source)
            defaults = self.scope.frame.defaults_for(self.type_name)
            override = override._replace(settings=defaults | override.settings)
            for resource in found:
                overrides.apply(resource, override)
        for resource in found:
            resource.virtual = False
            self.collected[resource] = None
        return bool(found)


class ExportCollector(Collector):
    """A `Type <<| query |>>`, which takes this node's exports and, in its first round, those of the fleet."""

    def __init__(
        self,
        scope: Scope,
        kind: Schema | Definition,
        type_name: str,
        query: Query | None,
        override: Override | None,
        place: Place,
    ) -> None:
        super().__init__(scope, type_name, query, override)
        self._kind = kind
        self._place = place
        self._imported: list[Resource] | None = None

    def candidates(self) -> list[Resource]:
        compilation = self.scope.compilation
        if not compilation.in_fleet:
            return []
        found = [each for each in super().candidates() if each.exported]
        if self._imported is None:
            self._imported = []
            if compilation.tracer is None:
                self._ask_fleet(compilation.top)
            else:
                compilation.tracer.run([self._ask_fleet], compilation.top)
            found += self._imported
        return found

    def _ask_fleet(self, top: Scope) -> None:
        compilation = top.compilation
        try:
            exports = compilation.inputs.exported(self.type_name)
        except PuppetError as error:
            raise error.at(self._place) from None
        selected = [
            export
            for export in sorted(exports, key=lambda each: (each["certname"], each["title"]))
            if export["certname"] != compilation.node.name and (self.query is None or self.query.selects_export(export))
        ]
        compilation.affect(self._import_all, selected)

    def _import_all(self, compilation: Compilation, exports: list[CollectedResource]) -> None:
        self._imported = [resource for export in exports for resource in self._import(export)]

    def _import(self, export: CollectedResource) -> list[Resource]:
        compilation = self.scope.compilation
        exporter = export["certname"]
        if existing := compilation.catalog.find(self.type_name, export["title"]):
            other = compilation.exporters.get(existing, compilation.node.name)
            if other == exporter:
                return []
            verb = "declared" if other == compilation.node.name and not existing.exported else "exported"
            raise PuppetError(f"{existing.ref} is exported by {exporter} and also {verb} by {other}", self._place)
        parameters = {name: from_rich_data(value) for name, value in export.get("parameters", {}).items()}
        for name in export.get("sensitive_parameters", ()):
            parameters[name] = Sensitive(parameters.get(name))
        compilation.secrets.note_sensitive(parameters)
        resource = compilation.declare(self.scope.frame, self._kind, export["title"], parameters, self._place)
        resource.tag(export["tags"])
        compilation.exporters[resource] = exporter
        return [resource]


class Realizer:
    """A call of `realize`, whose resources may be declared later."""

    def __init__(self, catalog: Catalog, references: list[Value], place: Place | None) -> None:
        self._catalog = catalog
        self._waiting = references
        self._place = place

    def collect(self) -> bool:
        found = [(reference, self._catalog.resolve(reference)) for reference in self._waiting]
        self._waiting = [reference for reference, resource in found if resource is None]
        for _, resource in found:
            if resource is not None:
                resource.virtual = False
        return len(self._waiting) < len(found)

    def check_done(self) -> None:
        for reference in self._waiting:
            ref = reference if type(reference) is str else reference_text(reference)
            raise PuppetError(f"{ref} is realized but never declared", self._place, self._catalog.suggest(ref))
