"""The order in which a catalog is made: the site, the node, its classes, defines and collectors, and the checks.

The site's manifests run first, then the node's definition, and then the classifier's classes are declared. A class is
evaluated when it is included, but an instance of a defined type waits in `Compilation.unevaluated`. Rounds of
collecting and evaluating follow, until one finds nothing new. Only then is every resource known, so arrows, waiting
overrides, inherited metaparameters and the checks of references come last.
"""

from typing import Final

from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.evaluator.collectors import Realizer
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.relationships import check_relationships
from muster_model.reference import capitalized

ROUND_LIMIT: Final = 1000


def build_catalog(compilation: Compilation) -> None:
    compilation.secrets.update(compilation.node.secrets)
    for name in compilation.node.classes:
        compilation.catalog.add_class(name)
    for unit in compilation.site.units:
        unit.statements(compilation.top)
    block, compilation.node_match = compilation.site.node_block(compilation.node.name)
    if block is not None:
        compilation.evaluate(compilation.declare(compilation.top.frame, block, block.name, {}))
    _declare_classified(compilation)
    _evaluate_in_rounds(compilation)
    _finish(compilation)


def _declare_classified(compilation: Compilation) -> None:
    frame = compilation.node_scope.frame
    classes = compilation.node.classes
    for name in sorted(classes, key=lambda name: not classes[name]):
        try:
            found = compilation.loader.required_class(name.lower())
            if parameters := classes[name]:
                compilation.declare(frame, found, capitalized(found.name), dict(parameters))
            else:
                compilation.ensure_class(frame, found)
        except PuppetError as error:
            error.message += ", and the node's groups or classifier name it"
            raise


def _evaluate_in_rounds(compilation: Compilation) -> None:
    """Collectors make defines real, and defines declare more to collect, so both repeat until neither finds more."""
    for _ in range(ROUND_LIMIT + 1):
        collected = [collector.collect() for collector in list(compilation.collectors)]
        waiting = [resource for resource in compilation.unevaluated if not resource.evaluated]
        compilation.unevaluated = [resource for resource in waiting if resource.virtual]
        ready = [resource for resource in waiting if not resource.virtual]
        if not ready and not any(collected):
            return
        for resource in ready:
            compilation.evaluate(resource)
    place = compilation.catalog.resources[-1].place
    raise PuppetError(f"Defined types are nested more than {ROUND_LIMIT:,} deep", place, "Does one declare itself?")


def _finish(compilation: Compilation) -> None:
    catalog = compilation.catalog
    overrides = compilation.overrides
    for arrow in compilation.arrows:
        arrow.apply(compilation)
    for resource in catalog.resources:
        if overrides.waiting:
            for override in overrides.waiting.pop(resource.ref, ()):
                overrides.apply(resource, override)
        if not resource.evaluated and resource.frame is not None:
            resource.tags.update(resource.frame.resource.tags)
        if type(resource.kind) is Schema:
            resource.check_attributes()
        elif not resource.evaluated or resource in overrides.late:
            resource.kind.check_unevaluated(compilation, resource)
    catalog.pass_down(compilation.top.resource)
    overrides.check_none_waiting()
    for collector in compilation.collectors:
        if isinstance(collector, Realizer):
            collector.check_done()
    check_relationships(catalog)
