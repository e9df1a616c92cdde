"""The ways in which a node's catalog differs from the recorded one, and the catalog that follows from them.

No phase of the catalog runs again: not collectors, overrides, arrows or inheritance. That is right only for changes
which those phases can't notice. So an attribute may take a new value if nothing has overridden it, and no collector's
verdict turns on it. A name or a tag may change if it does so in each place that gave it, to one that nothing else uses.
Then the two catalogs have the same shape, and the new text is put in the place of the old.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable
from typing import Any, cast

from muster_language.catalog.catalog import Catalog
from muster_language.catalog.document import resource_document
from muster_language.catalog.resource import Resource
from muster_language.catalog.schema import METAPARAMETERS, Schema
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.documents import Documents
from muster_language.evaluator.loader import Loader
from muster_language.evaluator.overrides import Override
from muster_language.sharing.mutations import HOLDING
from muster_language.sharing.outline import Outline, given_tags, mentioned, title_tags
from muster_language.sharing.sameness import same
from muster_language.sharing.steps import Binding, DivergedError
from muster_language.sharing.writing import RevisedDocuments
from muster_language.types.comparison import equals
from muster_language.values import Value
from muster_model.catalog import ResourceDocument
from muster_model.graph import RELATIONSHIPS


class Revision:
    """Gathers the changes while steps run again, and raises `DivergedError` at one that could alter the shape."""

    def __init__(self, outline: Outline, compilation: Compilation) -> None:
        self._outline = outline
        self._compilation = compilation
        self._titles: dict[Resource, str] = {}
        self._parameters: dict[Resource, dict[str, Value]] = {}
        self._renamed: dict[Hashable, Hashable] = {}
        self._new_names: dict[Hashable, Resource] = {}
        self._mentions: Counter[tuple[Any, Any]] = Counter()
        self._tags: Counter[tuple[str, str]] = Counter()

    def named(self, name: Hashable, time: int) -> Resource | None:
        """The resource that goes by a name at that time of the replay."""
        resource = self._new_names.get(name)
        if resource is None and name not in self._renamed and self._outline.name_times.get(name, time) < time:
            resource = self._outline.catalog.named[name]
        return self._draft(resource, resource.parameters) if resource in self._titles else resource

    def title_of(self, resource: Resource) -> str:
        return self._titles.get(resource, resource.title)

    def redeclare(
        self,
        resource: Resource,
        kind: Any,
        title: str,
        old: dict[str, Value],
        new: dict[str, Value],
        mutable: Container[str],
    ) -> list[Hashable] | None:
        """Gives the names that now mean something else, or None if nothing differs."""
        changed = _changed(old, new, mutable)
        if not changed and title == resource.title:
            return None
        self._allow(resource, changed, old)
        self._parameters.setdefault(resource, {}).update(changed)
        for name in METAPARAMETERS.intersection(changed):
            self._change_metaparameter(resource, name, old[name], new[name])
        if title != resource.title:
            self._allow(resource, {"title": title}, {"title": resource.title})
            self._tags.update(_pairs(title_tags(resource.title), title_tags(title)))
            self._titles[resource] = title
        naming = {"name", "alias", *(kind.key_attributes if type(kind) is Schema else ())}
        if title == resource.title and naming.isdisjoint(changed):
            return []
        if not naming.isdisjoint(resource.settings or ()):
            raise DivergedError("a default or an override names a resource that changes its name")
        alone = Catalog()
        alone.add(Resource(kind, title, new, None))
        return self._rename(resource, list(alone.named))

    def override(self, reference: Value, old: Override, new: Override) -> None:
        """For the last override of some attributes of a plain resource, which have no default to vie with."""
        resource = self._outline.targets.get(reference)
        if resource is None or not isinstance(resource.kind, Schema) or not same(_unvalued(old), _unvalued(new)):
            raise DivergedError("an override changes in more than its values")
        before = {name: setting.value for name, setting in old.settings.items()}
        changed = _changed(before, {name: setting.value for name, setting in new.settings.items()}, ())
        special = {*METAPARAMETERS, "name", *resource.kind.key_attributes}
        if resource.frame:
            special.update(resource.frame.declared_defaults(resource.type))
        is_last = all((resource.settings or {}).get(name) is old.settings[name] for name in changed)
        if not (is_last and special.isdisjoint(changed)):
            raise DivergedError("an override changes a name, a default or what is overridden again")
        self._check_unseen(resource, changed, before)
        self._parameters.setdefault(resource, {}).update(changed)

    def _allow(self, resource: Resource, changed: dict[str, Value], old: dict[str, Value]) -> None:
        if resource.settings and not resource.settings.keys().isdisjoint(changed):
            raise DivergedError("an attribute that changes is overridden")
        self._check_unseen(resource, changed, old)

    def _check_unseen(self, resource: Resource, changed: dict[str, Value], old: dict[str, Value]) -> None:
        if resource in self._outline.fixed:
            raise DivergedError("code reads a resource that changes")
        for name, value in changed.items():
            for other in self._outline.compared.get((resource.type, name), ()):
                if HOLDING & {type(old[name]), type(value)} or equals(old[name], other) != equals(value, other):
                    raise DivergedError("a collector looks at an attribute that changes")

    def _change_metaparameter(self, resource: Resource, name: str, old: Value, new: Value) -> None:
        if old is None or new is None or same(old, new) or (type(old) is list) != (type(new) is list):
            raise DivergedError("a metaparameter changes its form")
        if name in RELATIONSHIPS:
            if not same(_shape(old), _shape(new)):
                raise DivergedError("a relationship changes its form")
            self.mention(mentioned(old), mentioned(new))
        elif name not in ("tag", "alias") or (type(resource.kind) is not Schema and resource.evaluated):
            raise DivergedError("a metaparameter that is passed down changes")
        elif name == "tag":
            self._tags.update(_pairs(given_tags(old), given_tags(new)))

    def mention(self, old: list[Any], new: list[Any]) -> None:
        self._mentions.update(_pairs(old, new))

    def _rename(self, resource: Resource, names: list[Hashable]) -> list[Hashable]:
        old_names = self._outline.names[resource]
        for old, new in _pairs(old_names, names):
            if new in self._outline.catalog.named or new in self._new_names or new in self._outline.mentions:
                raise DivergedError("a resource takes a name that is in use")
            self._renamed[old] = new
            self._new_names[new] = resource
        return [*old_names, *names]

    def unbound(self, binding: Binding) -> Resource:
        """A stand-in for a class or define, as it is when it is evaluated."""
        draft = self._draft(binding.resource, binding.before | self._parameters.get(binding.resource, {}))
        draft.tags = {}
        return draft

    def rebind(self, binding: Binding, draft: Resource, mutable: Container[str]) -> None:
        resource = binding.resource
        changed = _changed(binding.after, draft.parameters, mutable)
        if changed:
            self._allow(resource, changed, binding.after)
        if not METAPARAMETERS.intersection(changed).issubset(self._parameters.get(resource, ())):
            raise DivergedError("the default of a metaparameter changes")
        if changed or resource in self._parameters:
            self._parameters[resource] = changed

    def _draft(self, resource: Resource, parameters: dict[str, Value]) -> Resource:
        draft = resource.with_parameters(parameters)
        if resource in self._titles:
            draft.title = self._titles[resource]
            draft.ref = f"{draft.type}[{draft.title}]"
        return draft

    def documents(self) -> Documents:
        outline, renamed = self._outline, self._renamed
        tags = self._checked_tags()
        self._check_mentions()
        written = {resource: self._written(resource) for resource in self._parameters}
        for resource in {each for tag in tags for each in outline.tagged_with(tag)}:
            if resource in outline.fixed:
                raise DivergedError("code reads a resource whose tags change")
            if document := written.get(resource) or outline.document(resource):
                written[resource] = {**document, "tags": [tags.get(tag, tag) for tag in document["tags"]]}
        for resource in {each for name in renamed if type(name) is str for each in outline.related_to(name)}:
            if resource in outline.fixed:
                raise DivergedError("code reads a resource whose relationships change")
            if document := written.get(resource) or outline.document(resource):
                written[resource] = {**document, "parameters": _with_names(document["parameters"], renamed)}
        catalog, exports = outline.documents.catalog.copy(), outline.documents.exports.copy()
        catalog["name"] = self._compilation.node.name
        resources = catalog["resources"] = catalog["resources"].copy()
        places = []
        for resource, document in written.items():
            if document and resource in outline.positions:
                places.append(outline.positions[resource])
                resources[outline.positions[resource]] = document
            if document and resource.exported:
                exports[outline.export_positions[resource]] = document
        edges = catalog["edges"] = catalog["edges"].copy()
        edge_places = {each for resource in self._titles for each in outline.edges_of(resource.ref)}
        for number in edge_places:
            edges[number] = cast(Any, {end: renamed.get(ref, ref) for end, ref in edges[number].items()})
        outline.stencils = outline.stencils.with_holes(places, edge_places)
        return RevisedDocuments(catalog, exports, outline.stencils)

    def _written(self, resource: Resource) -> ResourceDocument | None:
        """With its old relationships and tags, as those are in other resources too."""
        changed = {name: value for name, value in self._parameters[resource].items() if name not in RELATIONSHIPS}
        draft = self._draft(resource, resource.parameters | changed)
        if isinstance(draft.kind, Schema):
            draft.kind = self._compilation.loader.required_kind(draft.kind.name)
        elif not resource.evaluated:
            unevaluated = self._draft(resource, resource.parameters | self._parameters[resource])
            draft.kind.check_unevaluated(self._compilation, unevaluated)
        is_shown = resource.exported or not resource.virtual
        return resource_document(draft, self._compilation.settings.strict) if is_shown else None

    def _checked_tags(self) -> dict[str, str]:
        sources = self._outline.tag_sources
        for (old, new), count in self._tags.items():
            if count != sources[old] or new in sources:
                raise DivergedError("a tag changes in some places only, or to one that is in use")
        tags = dict(self._tags.keys())
        if len(set(tags.values())) < len(tags):
            raise DivergedError("two tags become one")
        return tags

    def _check_mentions(self) -> None:
        mentions = self._outline.mentions
        expected = {(old, new): mentions[old] for old, new in self._renamed.items() if mentions[old]}
        if expected != dict(self._mentions):
            raise DivergedError("a relationship leads to another resource")


class RevisedCatalog(Catalog):
    """Stands in for the catalog during a replay, when running code may only look for resources by name."""

    def __init__(self, outline: Outline, revision: Revision, loader: Loader, clock: Callable[[], int]) -> None:
        super().__init__()
        self.resources = outline.catalog.resources
        self._outline = outline
        self._revision = revision
        self._loader = loader
        self._clock = clock

    def by_name(self, name: Hashable) -> Resource | None:
        return self._revision.named(name, self._clock())

    def schema_in_use(self, type_name: str) -> Schema | None:
        first = next(iter(self._outline.catalog.by_type.get(type_name, ())), None)
        if first and isinstance(first.kind, Schema) and self._outline.name_times[first.ref] < self._clock():
            # The recorded one may be of another version of the code.
            return cast(Schema, self._loader.kind(first.kind.name))
        return None


def _changed(old: dict[str, Value], new: dict[str, Value], mutable: Container[str]) -> dict[str, Value]:
    """An attribute that Ruby may yet change in place counts as changed."""
    if list(old) != list(new):
        raise DivergedError("a resource has other attributes")
    return {
        name: value
        for name, value in new.items()
        if name in mutable or (value is not old[name] and not same(old[name], value))
    }


def _unvalued(override: Override) -> Override:
    return override._replace(settings={name: each._replace(value=None) for name, each in override.settings.items()})


def _pairs(old: list[Any], new: list[Any]) -> Iterable[tuple[Any, Any]]:
    if len(old) != len(new):
        raise DivergedError("a resource has another number of names, tags or relationships")
    return [(before, after) for before, after in zip(old, new, strict=True) if before != after]


def _shape(value: Value) -> Value:
    """The value of a relationship, without what a `mention` accounts for."""
    if type(value) is list:
        return [_shape(item) for item in value]
    return value if mentioned(value) == [None] else type(value)


def _with_names(parameters: dict[str, Any], renamed: dict[Hashable, Hashable]) -> dict[str, Any]:
    def rename(item: Any) -> Any:
        if type(item) is list:
            return [rename(each) for each in item]
        return renamed.get(item, item) if type(item) is str else item

    return {name: rename(value) if name in RELATIONSHIPS else value for name, value in parameters.items()}
