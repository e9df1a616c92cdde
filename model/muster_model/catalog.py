"""A finished catalog. It is Puppet's JSON, typed as it stands, so that it is stored and sent without conversion."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict

from muster_model.sources import Listings, content_digests


class ResourceDocument(TypedDict):
    """One resource of a catalog."""

    type: str
    title: str
    tags: list[str]
    file: NotRequired[str]
    line: NotRequired[int]
    exported: NotRequired[bool]
    kind: NotRequired[str]
    """`compilable_type` for a resource that an agent applies, else `class`, `defined_type` or `unknown`."""
    parameters: NotRequired[dict[str, Any]]
    """Puppet's rich data: JSON, in which a hash with `__ptype` stands for any other value."""
    sensitive_parameters: NotRequired[list[str]]


class CollectedResource(ResourceDocument):
    """A resource that a node exports, as another node's compile gets it."""

    certname: str
    secrets: NotRequired[list[str]]
    """The decrypted text that its node's exports hold."""


class Edge(TypedDict):
    """A container and one thing that it contains, each as `Type[title]`."""

    source: str
    target: str


class CatalogDocument(TypedDict):
    """A node's resources in the order of their declaration, and what contains what."""

    tags: NotRequired[list[str]]
    name: NotRequired[str]
    catalog_format: NotRequired[int]
    environment: NotRequired[str]
    resources: list[ResourceDocument]
    edges: list[Edge]
    classes: NotRequired[list[str]]


def empty_catalog() -> CatalogDocument:
    return {"resources": [], "edges": []}


@dataclass(frozen=True)
class CatalogContent:
    """All that one compile gave a node: its catalog, and what goes with it."""

    catalog: CatalogDocument = field(default_factory=empty_catalog)
    exports: list[ResourceDocument] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    """Text that must be hidden wherever the rest is shown."""
    sources: Listings = field(default_factory=dict)
    former_secrets: dict[str, list[str]] = field(default_factory=dict)
    """Where earlier catalogs put secrets that may still be on the node: the parameters, by reference."""

    @property
    def resources(self) -> list[ResourceDocument]:
        return self.catalog.get("resources", [])

    def holds_deferred(self) -> bool:
        return any(holds_deferred(resource.get("parameters")) for resource in self.resources)

    def digests(self) -> set[str]:
        return content_digests(self.sources)


def holds_deferred(value: Any) -> bool:
    if isinstance(value, dict):
        return value.get("__ptype") == "Deferred" or any(map(holds_deferred, value.values()))
    return isinstance(value, list) and any(map(holds_deferred, value))


def ref_of(resource: ResourceDocument) -> str:
    return f"{resource['type']}[{resource['title']}]"


def renamed_edges(edges: Iterable[Edge], names: Mapping[str, str]) -> list[Edge]:
    """The edges with each reference that is a key of `names` replaced."""
    ends = ((edge["source"], edge["target"]) for edge in edges)
    return [Edge(source=names.get(source, source), target=names.get(target, target)) for source, target in ends]


def hides_diffs(resource: ResourceDocument) -> bool:
    return resource.get("parameters", {}).get("show_diff") in (False, "false", "no")


def leaves(value: Any) -> Iterator[Any]:
    """A parameter's one value, or each in its array, however deeply that nests."""
    if isinstance(value, list):
        for entry in value:
            yield from leaves(entry)
    elif value is not None:
        yield value
