"""The order in which a catalog's resources are applied, as far as the catalog alone tells it.

An agent knows more, since its types name their own automatic relationships. It builds its graph from the same table
of relationships, and names a cycle with the same search.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Final, NamedTuple, TypeVar

from muster_model.autorequire import required_by
from muster_model.catalog import CatalogDocument, ResourceDocument, leaves, ref_of
from muster_model.reference import Reference

V = TypeVar("V", bound=Hashable)


class Relationship(NamedTuple):
    """What one of the four metaparameters means."""

    forward: bool
    """Whether the resource that has the parameter is the earlier one."""
    refreshes: bool
    verb: str


RELATIONSHIPS: Final = {
    "before": Relationship(forward=True, refreshes=False, verb="is before"),
    "require": Relationship(forward=False, refreshes=False, verb="requires"),
    "notify": Relationship(forward=True, refreshes=True, verb="notifies"),
    "subscribe": Relationship(forward=False, refreshes=True, verb="subscribes to"),
}
AUTOMATIC: Final = "automatic"
_KINDS: Final = RELATIONSHIPS | {AUTOMATIC: Relationship(forward=False, refreshes=False, verb="automatically requires")}
_NOT_ALIASED: Final = frozenset({"Exec", "Tidy", "Class"})

Point = tuple[str, bool]
"""A reference, and whether this is the end of a container rather than its start. Other resources have only a start."""


class Relation(NamedTuple):
    """Two resources, of which one must be applied first."""

    earlier: str
    later: str
    kind: str
    """A metaparameter's name, or `AUTOMATIC`."""

    @property
    def refreshes(self) -> bool:
        return _KINDS[self.kind].refreshes

    @property
    def declared_on(self) -> str:
        return self.earlier if _KINDS[self.kind].forward else self.later

    @property
    def named(self) -> str:
        """The other of the two."""
        return self.later if _KINDS[self.kind].forward else self.earlier

    def describe(self) -> str:
        return f"{self.declared_on} {_KINDS[self.kind].verb} {self.named}"


class Graph:
    """A catalog's resources by reference, and the relations among them with all aliases resolved."""

    def __init__(self, catalog: CatalogDocument) -> None:
        self.resources = {ref_of(resource): resource for resource in catalog["resources"]}
        self.containment = [(edge["source"], edge["target"]) for edge in catalog["edges"]]
        self.containers = {container for container, _ in self.containment}
        self.declared: list[Relation] = []
        """One for each use of a metaparameter."""
        self.missing: list[Relation] = []
        """Those that name a resource which the catalog lacks."""
        self._names = {name: ref for ref, resource in reversed(self.resources.items()) for name in _aliases(resource)}
        self._names |= {(each["type"], each["title"]): ref for ref, each in self.resources.items()}
        self._names.setdefault(("Class", "Main"), "Class[main]")
        for ref, resource in self.resources.items():
            self._add_declared(ref, resource.get("parameters", {}))
        self.relations: dict[tuple[str, str], Relation] = {}
        """One for each pair of an earlier and a later resource, automatic ones included."""
        for relation in self.declared:
            self.relations.setdefault((relation.earlier, relation.later), relation)
        for ref, resource in self.resources.items():
            for earlier in required_by(resource, self.find):
                # An automatic relationship gives way to a direct one in the other direction, and to no other.
                if earlier != ref and (ref, earlier) not in self.relations:
                    self.relations.setdefault((earlier, ref), Relation(earlier, ref, AUTOMATIC))

    def find(self, type_name: str, name: str) -> str | None:
        """The reference of the resource that has this title, name or alias."""
        found = self._names.get((type_name, name))
        if found is None and type_name == "File":
            return self._names.get(("File", name.rstrip("/")))
        return found

    def place(self, ref: str) -> str:
        """Where a resource is declared, if that is known."""
        resource = self.resources.get(ref)
        return f"{resource['file']}:{resource.get('line')}" if resource and "file" in resource else ""

    def cycles(self) -> list[list[Point]]:
        order = [(self._end(earlier), (later, False)) for earlier, later in self.relations]
        containment: list[tuple[Point, Point]] = []
        for container, member in self.containment:
            containment += [((container, False), (member, False)), (self._end(member), (container, True))]
        position = {ref: number for number, ref in enumerate(self.resources)}

        def rank(point: Point) -> tuple[bool, int, Point]:
            return point[0] in self.containers, position.get(point[0], 0), point

        return sorted(shortest_cycles(containment + order, rank), key=lambda cycle: position.get(cycle[0][0], 0))

    def _end(self, ref: str) -> Point:
        return ref, ref in self.containers

    def _add_declared(self, ref: str, parameters: dict[str, Any]) -> None:
        for kind, relationship in RELATIONSHIPS.items():
            for text in map(str, leaves(parameters.get(kind))):
                reference = Reference.parse(text)
                found = self.find(*reference) if reference else None
                ends = (ref, found or text) if relationship.forward else (found or text, ref)
                relations = self.declared if found else self.missing
                relations.append(Relation(*ends, kind))


def _aliases(resource: ResourceDocument) -> Iterator[tuple[str, str]]:
    type_name = resource["type"]
    parameters = resource.get("parameters", {})
    names = [parameters.get("alias")]
    if type_name not in _NOT_ALIASED:
        names.append(parameters.get("path" if type_name in ("File", "Concat_file") else "name"))
    yield from ((type_name, name) for name in leaves(names) if type(name) is str)
    if type_name == "Group" and "gid" in parameters:
        yield "Group with gid", str(parameters["gid"])


def shortest_cycles(edges: Iterable[tuple[V, V]], rank: Callable[[V], Any]) -> list[list[V]]:
    """A cycle for each set of vertices that all wait for each other. It starts and ends at the lowest in rank."""
    # networkx takes longer to import than most runs take.
    import networkx

    graph: networkx.DiGraph[V] = networkx.DiGraph(list(edges))
    cycles = []
    for component in networkx.strongly_connected_components(graph):
        start = min(component, key=rank)
        if len(component) > 1 or graph.has_edge(start, start):
            cycles.append(_shortest_cycle(graph.successors, component, start))
    return sorted(cycles, key=lambda cycle: rank(cycle[0]))


def _shortest_cycle(successors: Callable[[V], Iterable[V]], component: set[V], start: V) -> list[V]:
    came_from: dict[V, V] = {}
    queue = deque([start])
    while start not in came_from:
        vertex = queue.popleft()
        for following in successors(vertex):
            if following in component and following not in came_from:
                came_from[following] = vertex
                queue.append(following)
    cycle = [start, came_from[start]]
    while cycle[-1] != start:
        cycle.append(came_from[cycle[-1]])
    return cycle[::-1]
