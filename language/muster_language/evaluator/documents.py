"""A catalog and its exports as JSON, and what the end of a compile wants to know of them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import orjson

from muster_language.code.value_texts import data_json
from muster_model.catalog import CatalogDocument, ResourceDocument


class Shown(NamedTuple):
    """All of some resources in which a secret may stand."""

    titles: str
    values: bytes
    """The JSON of their titles and their parameters' values."""
    tags: str

    @classmethod
    def of(cls, resources: Sequence[ResourceDocument]) -> Self:
        titles = [each["title"] for each in resources]
        values = [[*each["parameters"].values()] for each in resources if "parameters" in each]
        tags = set[str]().union(*[each["tags"] for each in resources])
        return cls("\n".join(titles), data_json([titles, values]), "\n".join(tags))

    def beside(self, other: "Shown") -> "Shown":
        return Shown(f"{self.titles}\n{other.titles}", self.values + other.values, f"{self.tags}\n{other.tags}")


class Documents:
    """A replay has a subclass, which answers without going through every resource."""

    def __init__(self, catalog: CatalogDocument, exports: list[ResourceDocument]) -> None:
        self.catalog = catalog
        self.exports = exports

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Documents) and (self.catalog, self.exports) == (other.catalog, other.exports)

    def shown(self) -> Shown:
        return Shown.of([*self.catalog["resources"], *self.exports])

    def with_sources(self) -> list[ResourceDocument]:
        """In the catalog's order, at least those that have the parameter `source`."""
        return self.catalog["resources"]

    def catalog_json(self) -> bytes:
        return orjson.dumps(self.catalog)
