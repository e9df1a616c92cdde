"""A recorded compile's catalog, with an account of where each of its names and tags came from."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any

from muster_language.catalog.names import Tags, add_tags, reference_text, split_reference, tags_of
from muster_language.catalog.resource import Resource
from muster_language.catalog.schema import METAPARAMETERS
from muster_language.evaluator.collectors import Collector, Query
from muster_language.evaluator.compilation import Compilation, declare_resource
from muster_language.evaluator.declarations import add_arrows, add_override
from muster_language.evaluator.documents import Documents
from muster_language.sharing.writing import Stencil, Stencils
from muster_language.types import ResourceType
from muster_language.types.text import to_text
from muster_language.values import Value, flatten
from muster_model.catalog import ResourceDocument
from muster_model.graph import RELATIONSHIPS

if TYPE_CHECKING:
    from muster_language.sharing.trace import Trace


class Outline:
    """A name or tag may change in a replay only if it does so wherever it was given, so each such place is counted."""

    def __init__(
        self, compilation: Compilation, documents: Documents, trace: Trace, name_times: dict[Hashable, int]
    ) -> None:
        self.catalog = catalog = compilation.catalog
        self.documents = documents
        self.stencils = Stencils(Stencil(documents.catalog["resources"]), Stencil(documents.catalog["edges"]))
        self.name_times = name_times
        self.names: defaultdict[Resource, list[Hashable]] = defaultdict(list)
        for name, resource in catalog.named.items():
            self.names[resource].append(name)
        self.positions = _positions([each for each in catalog.resources if not each.virtual])
        self.export_positions = _positions([each for each in catalog.resources if each.exported])
        self.fixed: set[Resource] = set(compilation.overrides.late)
        """The resources that code has read, or that were changed too late to be checked as usual."""
        self.mentions: Counter[Hashable] = Counter()
        """How often each name was the end of a relationship."""
        self.tag_sources: Counter[str] = Counter()
        self.compared: defaultdict[tuple[str, str], list[Value]] = defaultdict(list)
        """For a type and an attribute, what collectors compare it with."""
        self.targets: dict[Value, Resource | None] = {}
        """The resource that each override's reference leads to."""
        self._texts: set[str] = set(catalog.tags)
        """All that was given to another effect. Such a text may have been used as a name or a tag."""
        self._holders: dict[Hashable, list[Resource]] = {}
        self._edges: dict[str, list[int]] = {}
        self._count(trace)
        for collector in compilation.collectors:
            if isinstance(collector, Collector):
                for query in _comparisons(collector.query):
                    self.compared[collector.type_name, query.left].append(query.right)
        for resource in catalog.resources:
            for name in ("before", "notify"):
                # The end of the compile takes the arrows out of these again.
                if type(resource.parameters.get(name)) is list:
                    resource.parameters[name] = resource.parameters[name].copy()

    def _count(self, trace: Trace) -> None:
        for effect in trace.effects:
            action, *arguments = effect.key
            if action is declare_resource:
                parameters = arguments[3]
                if "tag" in parameters:
                    self.tag_sources.update(given_tags(parameters["tag"]))
                for name in RELATIONSHIPS:
                    if name in parameters:
                        self.mentions.update(mentioned(parameters[name]))
            elif action is add_arrows:
                self.mentions.update(end for end in (*arguments[0], *arguments[1]) if type(end) is str)
            else:
                self._fix(arguments)
                if action is add_override:
                    self.targets[arguments[0]] = self.catalog.resolve(arguments[0])
        for binding in trace.bindings.values():
            filled = [name for name in METAPARAMETERS.intersection(binding.after) if binding.before.get(name) is None]
            self._fix([binding.after[name] for name in filled])
        for resource in self.catalog.resources:
            self.tag_sources.update(title_tags(resource.title))
        for first, *_ in self.catalog.by_type.values():
            self._texts.update(first.kind.tags)
        for text in self._texts:
            if len(text) < 1000:
                self.tag_sources.update(list(tags_of(text)))
                self.mentions[text] += 1
        for mention in self.mentions.keys() - self.catalog.named.keys():
            if found := self.catalog.resolve(mention):
                # It is spelled in another way, so no replay can account for it.
                self.mentions.update(self.names[found])
        self._texts = set()

    def _fix(self, value: Any) -> None:
        kind = type(value)
        if kind is list or isinstance(value, tuple):
            for item in value:
                self._fix(item)
        elif kind is dict:
            self._fix(list(value.values()))
        elif kind is Resource:
            self.fixed.add(value)
        elif isinstance(value, ResourceType) and split_reference(value):
            self._texts.add(reference_text(value))
        elif kind in (str, int, float, bool):
            self._texts.add(to_text(value))

    def document(self, resource: Resource) -> ResourceDocument | None:
        if resource in self.positions:
            return self.documents.catalog["resources"][self.positions[resource]]
        return self.documents.exports[self.export_positions[resource]] if resource.exported else None

    def tagged_with(self, tag: str) -> list[Resource]:
        if ("tag", tag) not in self._holders:
            self._holders["tag", tag] = [each for each in self.catalog.resources if tag in each.tags]
        return self._holders["tag", tag]

    def related_to(self, name: str) -> list[Resource]:
        if name not in self._holders:
            self._holders[name] = [
                resource
                for resource in self.catalog.resources
                if (document := self.document(resource))
                and name in flatten(map(document.get("parameters", {}).get, RELATIONSHIPS))
            ]
        return self._holders[name]

    def edges_of(self, ref: str) -> list[int]:
        if ref not in self._edges:
            edges = self.documents.catalog["edges"]
            self._edges[ref] = [number for number, edge in enumerate(edges) if ref in edge.values()]
        return self._edges[ref]


def title_tags(title: str) -> list[str]:
    return [] if "/" in title else list(tags_of(title))


def given_tags(value: Value) -> list[str]:
    tags: Tags = {}
    add_tags(tags, value)
    return list(tags)


def mentioned(value: Value) -> list[Any]:
    """The names in the value of a relationship. Any item that is none stands for itself."""
    return [
        reference_text(item) if type(item) is not str and split_reference(item) else item if type(item) is str else None
        for item in flatten([value])
    ]


def _positions(resources: list[Resource]) -> dict[Resource, int]:
    return {resource: number for number, resource in enumerate(resources)}


def _comparisons(query: Query | None) -> Iterator[Query]:
    if query is not None and query.operator in ("and", "or"):
        yield from _comparisons(query.left)
        yield from _comparisons(query.right)
    elif query is not None and (query.operator, query.left) != ("==", "tag"):
        yield query
