"""Arrows, which become `before` and `notify`, and the check that every relationship has both its ends."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple

from muster_language.catalog.catalog import Catalog
from muster_language.catalog.names import reference_text, split_reference
from muster_language.catalog.resource import Resource
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.collectors import Collector
from muster_language.types.text import inspect
from muster_language.values import Value, flatten

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

_VERBS: Final = {"before": "comes before", "require": "requires", "notify": "notifies", "subscribe": "subscribes to"}


class Arrow(NamedTuple):
    """One `->` or `~>`, kept until all resources are declared. Each end is a collector, or the text of a reference."""

    source: Value
    target: Value
    attribute: str
    place: Place

    def apply(self, compilation: Compilation) -> None:
        targets = [each.ref for each in self.target.collected] if isinstance(self.target, Collector) else [self.target]
        if not targets:
            return
        for source in _sources(self.source):
            resource = source if isinstance(source, Resource) else self._find(compilation.catalog, source)
            if not isinstance(self.target, Collector):
                self._find(compilation.catalog, self.target)
            current = resource.parameters.get(self.attribute)
            if type(current) is list:
                # Resources that were declared together share the array, and in Puppet they all get the arrow.
                compilation.will_change(current)
                current += targets
            else:
                resource.parameters[self.attribute] = [*targets] if current is None else [current, *targets]

    def _find(self, catalog: Catalog, ref: str) -> Resource:
        resource = catalog.resolve(ref)
        if resource is None:
            raise PuppetError(f"This arrow joins {ref}, which is not declared", self.place, catalog.suggest(ref))
        return resource


def _sources(end: Value) -> list[Resource | str]:
    if not isinstance(end, Collector):
        return [end]
    if end.collected:
        return list(end.collected)
    return [source for fallback in end.fallback_sources for source in _sources(fallback)]


def check_relationships(catalog: Catalog) -> None:
    for resource in catalog.resources:
        parameters = resource.parameters
        for name in _VERBS:
            if name in parameters and not resource.virtual:
                value = parameters[name]
                references = flatten(value) if type(value) is list else (value,)
                for reference in references:
                    if reference is not None and catalog.resolve(reference) is None:
                        raise _dangling(catalog, resource, name, reference)


def _dangling(catalog: Catalog, resource: Resource, name: str, reference: Value) -> PuppetError:
    place = resource.place_of(name)
    if split_reference(reference) is None:
        message = f"'{name}' of {resource.ref} needs a reference such as File['/etc/motd'], not {inspect(reference)}"
        return PuppetError(message, place)
    ref = reference_text(reference)
    return PuppetError(f"{resource.ref} {_VERBS[name]} {ref}, which is not declared", place, catalog.suggest(ref))
