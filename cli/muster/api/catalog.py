"""A compiled catalog, as a program that embeds the compiler sees it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from muster.output.json_text import json_bytes
from muster_language import Compiled, Sensitive, from_rich_data, to_python
from muster_model.catalog import ResourceDocument, ref_of
from muster_model.reference import Reference


@dataclass(frozen=True)
class Resource:
    """One resource of a catalog, with its parameters as Python values."""

    type: str
    title: str
    parameters: dict[str, Any] = field(repr=False)
    """Left out of the `repr`, since they may hold decrypted text."""
    tags: frozenset[str] = field(repr=False)
    file: str | None
    line: int | None

    @property
    def ref(self) -> str:
        return str(Reference(self.type, self.title))


def _resource(document: ResourceDocument) -> Resource:
    parameters = {name: to_python(from_rich_data(data)) for name, data in document.get("parameters", {}).items()}
    for name in parameters.keys() & document.get("sensitive_parameters", ()):
        parameters[name] = Sensitive(parameters[name])
    place = document.get("file"), document.get("line")
    return Resource(document["type"], document["title"], parameters, frozenset(document["tags"]), *place)


class Catalog(Mapping[str, Resource]):
    """A node's resources in the catalog's order, by references such as `File[/etc/motd]`."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        self.node: str = compiled.catalog["name"]
        self.classes: tuple[str, ...] = tuple(compiled.catalog["classes"])
        self.messages: tuple[tuple[str, str], ...] = tuple((level, text) for level, text in compiled.messages)
        """The level and text of all that the code logged."""
        self.uncacheable: tuple[str, ...] = compiled.reads.uncacheable
        """Why a fleet could not cache this catalog. Empty if it could."""

    @cached_property
    def _documents(self) -> dict[str, ResourceDocument]:
        return {ref_of(each): each for each in self._compiled.catalog["resources"]}

    def __getitem__(self, ref: str) -> Resource:
        document = self._documents.get(ref) or self._documents.get(str(Reference.parse(ref)))
        if document is None:
            raise KeyError(ref)
        return _resource(document)

    def __iter__(self) -> Iterator[str]:
        return iter(self._documents)

    def __len__(self) -> int:
        return len(self._documents)

    def __repr__(self) -> str:
        return f"<Catalog of {self.node}: {len(self)} resources>"

    @property
    def exports(self) -> tuple[Resource, ...]:
        """The resources that the node exports."""
        return tuple(map(_resource, self._compiled.exports))

    def graph_errors(self) -> list[str]:
        """The dependency cycles that would stop an agent, each with its path."""
        from muster_language import graph_errors

        return list(map(str, graph_errors(self._compiled.catalog)))

    def to_json(self) -> str:
        """Puppet's catalog JSON, with Sensitive values in the clear."""
        return json_bytes(self._compiled.catalog).decode()
