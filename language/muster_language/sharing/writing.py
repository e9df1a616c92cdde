"""Writes out a trace's catalogs, with the work done once for all that no replay has changed."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import orjson

from muster_language.evaluator.documents import Documents, Shown
from muster_model.catalog import CatalogDocument, Edge, ResourceDocument

Item = TypeVar("Item", ResourceDocument, Edge)


class Stencil(Generic[Item]):
    """One list of a recorded catalog, with holes at the places where any replay has put something else."""

    def __init__(self, items: list[Item], holes: Collection[int] = ()) -> None:
        self.items: list[Item] = items
        self.holes = sorted(holes)
        self._holes = frozenset(holes)

    def with_holes(self, places: Collection[int]) -> "Stencil[Item]":
        return self if self._holes.issuperset(places) else Stencil(self.items, self._holes.union(places))

    def fixed(self) -> list[Item]:
        return [item for place, item in enumerate(self.items) if place not in self._holes]

    @cached_property
    def _runs(self) -> list[bytes]:
        """The JSON of the items before each hole, and of those after the last."""
        starts, ends = [0, *(hole + 1 for hole in self.holes)], [*self.holes, len(self.items)]
        return [orjson.dumps(self.items[start:end])[1:-1] for start, end in zip(starts, ends, strict=True)]

    def json_of(self, items: Sequence[Item]) -> orjson.Fragment:
        """For a list that is the recorded one but at the holes."""
        pieces = [b""] * (2 * len(self.holes) + 1)
        pieces[::2], pieces[1::2] = self._runs, [orjson.dumps(items[hole]) for hole in self.holes]
        return orjson.Fragment(b"[%b]" % b",".join(filter(None, pieces)))


class Stencils:
    """Those of one trace. They only ever gain holes, by being replaced."""

    def __init__(self, resources: Stencil[ResourceDocument], edges: Stencil[Edge]) -> None:
        self.resources = resources
        self.edges = edges

    def with_holes(self, resources: Collection[int], edges: Collection[int]) -> "Stencils":
        wider = self.resources.with_holes(resources), self.edges.with_holes(edges)
        return self if wider == (self.resources, self.edges) else Stencils(*wider)

    @cached_property
    def shown(self) -> Shown:
        return Shown.of(self.resources.fixed())

    @cached_property
    def source_places(self) -> list[int]:
        found = (place for place, each in enumerate(self.resources.items) if "source" in each.get("parameters", ()))
        return sorted({*found, *self.resources.holes})


class RevisedDocuments(Documents):
    """A replay's catalog, which differs from the recorded one only at the holes of the stencils."""

    def __init__(self, catalog: CatalogDocument, exports: list[ResourceDocument], stencils: Stencils) -> None:
        super().__init__(catalog, exports)
        self._stencils = stencils

    def _at(self, places: list[int]) -> list[ResourceDocument]:
        return list(map(self.catalog["resources"].__getitem__, places))

    def shown(self) -> Shown:
        return self._stencils.shown.beside(Shown.of([*self._at(self._stencils.resources.holes), *self.exports]))

    def with_sources(self) -> list[ResourceDocument]:
        return self._at(self._stencils.source_places)

    def catalog_json(self) -> bytes:
        catalog, stencils = self.catalog, self._stencils
        lists: dict[str, Any] = {
            "resources": stencils.resources.json_of(catalog["resources"]),
            "edges": stencils.edges.json_of(catalog["edges"]),
        }
        return orjson.dumps({**catalog, **lists})
