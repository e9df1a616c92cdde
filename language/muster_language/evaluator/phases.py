"""The order in which a catalog is made: the site, the node, its classes, defines and collectors, and the checks."""

from typing import Final

from muster_language.catalog.collectors import Realizer
from muster_language.catalog.relationships import check_relationships
from muster_language.catalog.schema import Schema
from muster_language.errors import PuppetError
from muster_language.evaluator.compilation import Compilation
from muster_model.reference import capitalized

ROUND_LIMIT: Final = 1000


def build_catalog(run: Compilation) -> None:
    for name in run.node.classes:
        run.catalog.add_class(name)
    for unit in run.site.units:
        unit.body(run.top)
    block, run.node_match = run.site.node_block(run.node.name)
    if block is not None:
        run.evaluate(run.declare(run.top.frame, block, block.name, {}))
    _declare_classified(run)
    _generate(run)
    _finish(run)


def _declare_classified(run: Compilation) -> None:
    frame, classes = run.node_scope.frame, run.node.classes
    for name in sorted(classes, key=lambda name: not classes[name]):
        try:
            found = run.loader.required_class(name.lower())
            if parameters := classes[name]:
                run.declare(frame, found, capitalized(found.name), dict(parameters))
            else:
                run.ensure_class(frame, found)
        except PuppetError as error:
            error.message += ", and the node's classifier names it"
            raise


def _generate(run: Compilation) -> None:
    """Collectors make defines real, and defines declare more to collect, so both repeat until neither finds more."""
    for _ in range(ROUND_LIMIT + 1):
        collected = [collector.collect() for collector in list(run.collectors)]
        waiting = [resource for resource in run.unevaluated if not resource.evaluated]
        run.unevaluated = [resource for resource in waiting if resource.virtual]
        ready = [resource for resource in waiting if not resource.virtual]
        if not ready and not any(collected):
            return
        for resource in ready:
            run.evaluate(resource)
    place = run.catalog.resources[-1].place
    raise PuppetError(f"Defined types are nested more than {ROUND_LIMIT:,} deep", place, "Does one declare itself?")


def _finish(run: Compilation) -> None:
    catalog, overrides = run.catalog, run.overrides
    for arrow in run.arrows:
        arrow.apply(run)
    for resource in catalog.resources:
        if overrides.waiting:
            for override in overrides.waiting.pop(resource.ref, ()):
                overrides.apply(resource, override)
        if not resource.evaluated and resource.frame is not None:
            resource.tags.update(resource.frame.resource.tags)
        if type(resource.kind) is Schema:
            resource.check_attributes()
        elif not resource.evaluated or resource in overrides.late:
            resource.kind.check_unevaluated(run, resource)
    catalog.pass_down(run.top.resource)
    overrides.check_none_waiting()
    for collector in run.collectors:
        if isinstance(collector, Realizer):
            collector.check_done()
    check_relationships(catalog)
