"""A catalog's relationships, at a size that can be read: among its classes, or within one."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from muster_model.catalog import CatalogDocument
from muster_model.graph import Graph
from muster_orchestrator.dashboard.drawing.layers import Edge, Layout, lay_out
from muster_orchestrator.dashboard.wording import counted
from muster_proto.errors import NotFound

MOST_BOXES: Final = 150
MOST_ARROWS: Final = 400
_LONGEST_LABEL: Final = 30


class Box(NamedTuple):
    """A resource or a class, as it is drawn."""

    ref: str
    kind: str
    label: str
    home: str
    """Its class, or itself for a class."""


@dataclass(frozen=True)
class Drawing:
    """One view of a catalog's graph, laid out."""

    boxes: list[Box]
    arrows: dict[Edge, str]
    layout: Layout
    loose: list[Box]
    """Those that no drawn arrow touches."""
    undrawn: int


class Dependencies:
    """A catalog's graph with each resource's class, from which drawings are made."""

    def __init__(self, catalog: CatalogDocument) -> None:
        self._graph = Graph(catalog)
        self._resources = self._graph.resources
        self._containers = {member: container for container, member in self._graph.containment}
        self._homes = {ref: self._class_of(ref) for ref in self._resources}
        self._sizes = Counter(home for ref, home in self._homes.items() if home != ref)

    def home(self, ref: str) -> str:
        return self._homes.get(ref, ref)

    def among_classes(self) -> Drawing:
        arrows: dict[Edge, str] = {}
        for earlier, later, kind in self._relations():
            _add(arrows, self._homes[earlier], self._homes[later], kind)
        for inner, outer in self._containers.items():
            if inner.startswith("Class[") and outer.startswith("Class[") and {inner, outer} <= self._homes.keys():
                arrows.setdefault((outer, inner), "contains")
        return self._draw(list(self._sizes), arrows)

    def within(self, home: str) -> Drawing:
        """The class's own resources, and those elsewhere that they are related to."""
        if self._homes.get(home) != home:
            raise NotFound(f"The catalog has no {home[:200]}")
        arrows: dict[Edge, str] = {}
        for earlier, later, kind in self._relations():
            if home in (self._homes[earlier], self._homes[later]):
                _add(arrows, earlier, later, kind)
        members = [ref for ref, found in self._homes.items() if found == home != ref]
        for ref in members:
            if (outer := self._containers.get(ref, home)) != home and outer in self._homes:
                arrows.setdefault((outer, ref), "contains")
        return self._draw(members, arrows)

    def _class_of(self, ref: str) -> str:
        passed = {ref}
        while not ref.startswith("Class["):
            outer = self._containers.get(ref)
            if outer is None or outer in passed or outer not in self._resources:
                break
            passed.add(outer)
            ref = outer
        return ref

    def _relations(self) -> Iterator[tuple[str, str, str]]:
        for relation in (*self._graph.declared, *self._graph.relations.values()):
            yield relation.earlier, relation.later, "refresh" if relation.refreshes else "order"

    def _draw(self, members: list[str], arrows: dict[Edge, str]) -> Drawing:
        boxes: dict[str, Box] = {}
        drawn: dict[Edge, str] = {}
        for edge, kind in arrows.items():
            if len(drawn) < MOST_ARROWS and len(boxes) + sum(ref not in boxes for ref in edge) <= MOST_BOXES:
                boxes |= {ref: self._box(ref) for ref in edge}
                drawn[edge] = kind
        widths = {ref: 26 + round(max(7.3 * len(box.label), 6.1 * len(box.kind))) for ref, box in boxes.items()}
        loose = [self._box(ref) for ref in members if ref not in boxes]
        return Drawing(list(boxes.values()), drawn, lay_out(widths, list(drawn)), loose, len(arrows) - len(drawn))

    def _box(self, ref: str) -> Box:
        kind, title = self._resources[ref]["type"], self._resources[ref]["title"]
        if size := self._sizes[ref]:
            kind = f"{kind}, {counted(size, 'resource')}"
        label = title if len(title) <= _LONGEST_LABEL else f"…{title[1 - _LONGEST_LABEL :]}"
        return Box(ref, kind, label, self._homes[ref])


def _add(arrows: dict[Edge, str], earlier: str, later: str, kind: str) -> None:
    if earlier != later and arrows.get((earlier, later)) != "refresh":
        arrows[earlier, later] = kind
