"""Turns a catalog's JSON into checked steps, with the resources that they generate, before anything is changed."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

from muster_agent.engine.context import RunContext
from muster_agent.engine.step import Step, explain
from muster_agent.errors import CatalogError, ResourceError
from muster_agent.resource import Resource
from muster_agent.types.index import implementation
from muster_language import METAPARAMETERS, Sensitive, Value, flatten, holds_deferred
from muster_model.catalog import CatalogDocument, ResourceDocument, ref_of
from muster_model.graph import RELATIONSHIPS
from muster_model.report import LEVELS

_SCALARS = frozenset({str, int, bool, float})
_CONTAINERS = frozenset({"class", "stage", "node"})


class Loader:
    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._identities: dict[tuple[str, Hashable], Step] = {}

    def load(self, catalog: CatalogDocument) -> list[Step]:
        """The steps in the catalog's order. A container is there once, as its start."""
        context = self._context
        try:
            steps = [self._declare(entry) for entry in catalog["resources"]]
            edges = [(self._end_of(edge["source"]), self._end_of(edge["target"])) for edge in catalog.get("edges", ())]
        except (LookupError, TypeError, AttributeError) as error:
            raise CatalogError(f"the catalog is malformed: {type(error).__name__}: {error}") from None
        for container, step in edges:
            if container.end is container:
                raise container.refusal("only a class, a stage or a defined type can contain resources")
            container.precede(step, True)
            step.end.precede(container.end, True)
            step.container = step.container or container
        for step in steps:
            context.speaker = step.ref
            if step.end is step:
                self._prepare(step)
        for step in steps:
            context.speaker = step.ref
            self._check_metaparameters(step)
        ordered = []
        for step in steps:
            made = self._generate(step) if step.kind is not None and not (step.deferred or step.problem) else []
            first = made and step.kind is not None and step.kind.generates == "before"
            ordered += [*made, step] if first else [step, *made]
        context.speaker = None
        return ordered

    def _end_of(self, ref: str) -> Step:
        step = self._context.step_at(ref)
        if step is None:
            raise CatalogError(f"the catalog's edges name {ref}, which is not in it")
        return step

    def _declare(self, entry: ResourceDocument) -> Step:
        type_name, title = entry["type"].lower(), entry["title"]
        is_container = type_name in _CONTAINERS or entry.get("kind") == "defined_type"
        resource = Resource(type_name, title, {}, frozenset(), entry.get("file"), entry.get("line"))
        step = Step(resource, ref_of(entry), {}, entry.get("tags", ()))
        sensitive = entry.get("sensitive_parameters", ())
        for name, value in entry.get("parameters", {}).items():
            is_meta = name in METAPARAMETERS
            if value is None or (is_container and not is_meta and name not in sensitive):
                continue
            if type(value) not in _SCALARS:
                try:
                    value = _decoded(value)
                    if is_meta and holds_deferred(value):
                        value = self._context.resolve(value)
                except Exception as error:
                    raise step.refusal(f"{name}: {explain(error)}") from None
            if is_meta:
                step.meta[name] = value
            elif is_container:
                self._context.secrets.add_value(value)
            else:
                resource.parameters[name] = Sensitive(value) if name in sensitive else value
        if "tag" in step.meta:
            resource.labels = tuple(map(str, flatten([step.meta["tag"]])))
        if is_container:
            step.end = Step(resource, step.ref, step.meta, step.tags)
        self._register(step)
        return step

    def _register(self, step: Step) -> None:
        resource = step.resource
        self._name(step, resource.title.lower() if resource.type == "class" else resource.title)
        if "alias" in step.meta:
            for alias in flatten([step.meta["alias"]]):
                self._name(step, str(alias))
        self._context.by_type.setdefault(resource.type, []).append(resource)

    def _name(self, step: Step, name: str) -> None:
        other = self._context.named.setdefault((step.resource.type, name), step)
        if other is not step:
            raise _duplicate(step, other)

    def _check_metaparameters(self, step: Step) -> None:
        meta = step.meta
        if "noop" in meta:
            if meta["noop"] not in (True, False, "true", "false"):
                raise step.refusal("noop must be true or false")
            meta["noop"] = meta["noop"] in (True, "true")
        if "loglevel" in meta:
            meta["loglevel"] = "info" if meta["loglevel"] == "verbose" else meta["loglevel"]
            if meta["loglevel"] not in LEVELS:
                raise step.refusal(f"loglevel must be one of {', '.join(LEVELS)}")
        if "audit" in meta:
            self._context.log("info", "audit has no effect: only what a resource manages is reported on")
        if "schedule" in meta:
            from muster_agent.types.schedule import find_schedule

            if find_schedule(str(meta["schedule"]), self._context.find) is None:
                raise step.refusal(f"there is no schedule {meta['schedule']}")

    def _prepare(self, step: Step) -> None:
        context, resource = self._context, step.resource
        try:
            kind = step.kind = context.type_named(implementation(resource, context))
        except Exception as error:
            step.problem = explain(error)
            return
        if kind is None:
            step.problem = f"no module on this node provides the type {resource.type}"
            return
        try:
            kind.check_parameters(resource)
        except ResourceError as error:
            step.problem = str(error)
        try:
            lazily = context.settings.resolves_lazily and not kind.resolves_early
            step.deferred = settle_parameters(step, context, lazily)
            step.spec = _sketch(step) if step.deferred else kind.parse(resource)
            identity = None if step.spec is None else kind.identity(resource, step.spec)
        except Exception as error:
            raise step.refusal(explain(error)) from None
        if identity is not None:
            other = self._identities.setdefault((resource.type, identity), step)
            if other is not step:
                raise _duplicate(step, other)
            if type(identity) is str:
                self._name(step, identity)

    def _generate(self, parent: Step) -> list[Step]:
        assert parent.kind is not None
        self._context.speaker = parent.ref
        try:
            resources = list(parent.kind.generate(parent.spec))
        except Exception as error:
            parent.problem = explain(error)
            return []
        return list(self._adopt(parent, resources, parent.kind.generates))

    def _adopt(self, parent: Step, resources: list[Resource], where: str) -> Iterable[Step]:
        left_out = ("alias", *RELATIONSHIPS) if where == "inside" else ("alias",)
        meta = {name: value for name, value in parent.meta.items() if name not in left_out}
        for resource in resources:
            step = self._context.step_named(resource.type, resource.title)
            if step is None:
                resource.file, resource.line = parent.resource.file, parent.resource.line
                step = Step(resource, resource.ref, meta, [*parent.tags, resource.type])
                try:
                    self._prepare(step)
                except _DuplicateError:
                    continue
                self._register(step)
                step.generator, step.container = parent, parent.container
                if parent.container is not None:
                    parent.container.precede(step, True)
                    step.precede(parent.container.end, True)
                yield step
            if where == "before":
                step.precede(parent)
            else:
                parent.precede(step)


class _DuplicateError(CatalogError):
    pass


def _duplicate(step: Step, other: Step) -> CatalogError:
    where = f" ({other.place})" if other.place else ""
    return _DuplicateError(str(step.refusal(f"this is the same resource as {other.ref}{where}")))


def _decoded(value: Any) -> Value:
    if type(value) is list and all(type(item) in _SCALARS for item in value):
        return value
    from muster_language import from_rich_data

    return from_rich_data(value)


def settle_parameters(step: Step, context: RunContext, lazily: bool = False) -> bool:
    """Resolves and unwraps a resource's values in place. Gives whether any Deferred was left for its turn."""
    assert step.kind is not None
    resource, waiting = step.resource, False
    for name, value in [item for item in resource.parameters.items() if type(item[1]) not in _SCALARS]:
        if name not in step.kind.resolves_deferred and holds_deferred(value):
            if lazily and name != step.kind.name_parameter:
                waiting = True
                continue
            try:
                value = context.resolve(value)
            except Exception as error:
                raise ResourceError(f"the Deferred value of {name} failed: {explain(error)}") from None
        value, secret = context.secrets.unwrap(value)
        if secret:
            resource.sensitive |= {name}
        if value is None:
            del resource.parameters[name]
        else:
            resource.parameters[name] = value
    # So each type treats a secret that the compiler found as it does a Sensitive value.
    resource.sensitive |= {name for name, value in resource.parameters.items() if context.secrets.held_by(value)}
    return waiting


def _sketch(step: Step) -> Any:
    """A spec made without the values still to come, good for the resource's names and automatic relationships."""
    assert step.kind is not None
    resource = step.resource
    known = {name: value for name, value in resource.parameters.items() if not holds_deferred(value)}
    for parameters in (known, dict.fromkeys(resource.parameters, "deferred") | known):
        with suppress(ResourceError):
            sketch = Resource(resource.type, resource.title, parameters, resource.sensitive)
            sketch.labels = resource.labels
            return step.kind.parse(sketch)
    return None
