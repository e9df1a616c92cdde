"""A finished catalog. It is Puppet's JSON, typed as it stands, so that it is stored and sent without conversion."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NotRequired, TypedDict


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


SourceFiles = dict[str, str | None]
"""Digests by path below a `puppet:///` source. The path "" is the source itself, and a folder has no digest."""
Sources = dict[str, SourceFiles | None]
"""The files of each source, by URL. An absent source has None."""


def empty_catalog() -> CatalogDocument:
    return {"resources": [], "edges": []}


@dataclass(frozen=True)
class CatalogContent:
    """All that one compile gave a node: its catalog, and what goes with it."""

    catalog: CatalogDocument = field(default_factory=empty_catalog)
    exports: list[ResourceDocument] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    """Text that must be hidden wherever the rest is shown."""
    sources: Sources = field(default_factory=dict)

    @property
    def resources(self) -> list[ResourceDocument]:
        return self.catalog.get("resources", [])

    def digests(self) -> set[str]:
        return source_digests(self.sources)


def source_digests(sources: Sources) -> set[str]:
    return {digest for files in sources.values() for digest in (files or {}).values() if digest}


def ref_of(resource: ResourceDocument) -> str:
    return f"{resource['type']}[{resource['title']}]"


def hides_diffs(resource: ResourceDocument) -> bool:
    return resource.get("parameters", {}).get("show_diff") in (False, "false", "no")


def leaves(value: Any) -> Iterator[Any]:
    """A parameter's one value, or each in its array, however deeply that nests."""
    if isinstance(value, list):
        for entry in value:
            yield from leaves(entry)
    elif value is not None:
        yield value
