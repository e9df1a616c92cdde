"""A catalog's order of application, and what is wrong with it: cycles and missing dependencies."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Final, NamedTuple

import networkx

from muster_language.catalog.names import split_reference
from muster_language.errors import PuppetError, did_you_mean
from muster_language.validation.automatic import Resource, required_by
from muster_language.values import flatten

_METAPARAMETERS: Final = {"require": True, "subscribe": True, "before": False, "notify": False}
"""Whether the resource that has the parameter is the later one."""
_NOT_ALIASED: Final = frozenset({"Exec", "Tidy", "Class"})
_CYCLES_SHOWN: Final = 20
_STEPS_SHOWN: Final = 60

Point = tuple[str, bool]
"""A reference, and whether this is the end of a container rather than its start. Other resources have only a start."""


class Relation(NamedTuple):
    earlier: str
    later: str
    kind: str
    """A metaparameter's name, or `automatic`."""

    @property
    def declared_on(self) -> str:
        return self.later if _METAPARAMETERS.get(self.kind, True) else self.earlier

    def describe(self) -> str:
        if self.kind == "automatic":
            return f"{self.later} automatically requires {self.earlier}"
        verb = {"require": "requires", "subscribe": "subscribes to", "before": "is before", "notify": "notifies"}
        other = self.earlier if _METAPARAMETERS[self.kind] else self.later
        return f"{self.declared_on} {verb[self.kind]} {other}"


class Graph:
    def __init__(self, catalog: dict[str, Any]) -> None:
        self.resources: dict[str, Resource] = {
            f"{each['type']}[{each['title']}]": each for each in catalog["resources"]
        }
        self.containment: list[tuple[str, str]] = [(edge["source"], edge["target"]) for edge in catalog["edges"]]
        self.relations: dict[tuple[str, str], Relation] = {}
        self.missing: list[PuppetError] = []
        self._containers = {container for container, _ in self.containment}
        self._names = {key: ref for ref, resource in reversed(self.resources.items()) for key in _aliases(resource)}
        self._names |= {(each["type"], each["title"]): ref for ref, each in self.resources.items()}
        self._names.setdefault(("Class", "Main"), "Class[main]")
        for ref, resource in self.resources.items():
            self._add_declared(ref, resource.get("parameters", {}))
        for ref, resource in self.resources.items():
            for earlier in required_by(resource, self._find):
                # An automatic relationship gives way to a direct one in the other direction, and to no other.
                if earlier != ref and (ref, earlier) not in self.relations:
                    self.relations.setdefault((earlier, ref), Relation(earlier, ref, "automatic"))

    def _find(self, type_name: str, name: str) -> str | None:
        found = self._names.get((type_name, name))
        return found or (self._names.get(("File", name.rstrip("/"))) if type_name == "File" else None)

    def _add_declared(self, ref: str, parameters: dict[str, Any]) -> None:
        for kind, is_later in _METAPARAMETERS.items():
            for reference in flatten([parameters[kind]]) if kind in parameters else ():
                parts = split_reference(reference)
                other = self._find(*parts) if parts else None
                ends = (other or str(reference), ref) if is_later else (ref, other or str(reference))
                relation = Relation(*ends, kind)
                if other:
                    self.relations.setdefault(ends, relation)
                else:
                    message = f"{self.place(ref)}: {relation.describe()}, which is not declared".removeprefix(": ")
                    self.missing.append(PuppetError(message, hint=did_you_mean(str(reference), self.resources)))

    def place(self, ref: str) -> str:
        resource = self.resources.get(ref, {})
        return f"{resource['file']}:{resource.get('line')}" if "file" in resource else ""

    def cycles(self) -> list[list[Point]]:
        """A shortest loop through each knot of resources that wait for each other. It ends where it starts."""
        order: networkx.DiGraph[Point] = networkx.DiGraph()
        for container, member in self.containment:
            order.add_edge((container, False), (member, False))
            order.add_edge(self._end(member), (container, True))
        order.add_edges_from((self._end(earlier), (later, False)) for earlier, later in self.relations)
        position = {ref: number for number, ref in enumerate(self.resources)}
        cycles = []
        for knot in networkx.strongly_connected_components(order):
            start = min(knot, key=lambda point: (point[0] in self._containers, position.get(point[0], 0), point))
            if len(knot) > 1 or order.has_edge(start, start):
                cycles.append(_shortest_loop(order, knot, start))
        return sorted(cycles, key=lambda cycle: position.get(cycle[0][0], 0))

    def _end(self, ref: str) -> Point:
        return ref, ref in self._containers

    def steps(self, cycle: list[Point]) -> Iterator[tuple[str, str]]:
        """Each step of a cycle in words, after the place of the resource that it comes from."""
        for (earlier, at_end), (later, to_end) in pairwise(cycle):
            if to_end:
                yield self.place(earlier), f"{earlier} is inside {later}"
            elif earlier in self._containers and not at_end:
                yield self.place(later), f"{earlier} contains {later}"
            else:
                relation = self.relations[earlier, later]
                yield self.place(relation.declared_on), relation.describe()

    def errors(self) -> list[PuppetError]:
        errors = list(self.missing)
        for cycle in self.cycles()[:_CYCLES_SHOWN]:
            unshown = len(cycle) - 1 - _STEPS_SHOWN
            cycle = cycle[: _STEPS_SHOWN + 1]
            steps = list(self.steps(cycle))
            opening = next((f"{place}: " for place, _ in steps if place), "")
            lines = [f"{opening}These resources wait for each other: {' -> '.join(ref for ref, _ in cycle)}"]
            lines += [f"  {text} ({place})" if place else f"  {text}" for place, text in steps]
            if unshown > 0:
                lines.append(f"  and {unshown:,} more steps")
            errors.append(PuppetError("\n".join(lines)))
        return errors


def _aliases(resource: Resource) -> Iterator[tuple[str, str]]:
    type_name, parameters = resource["type"], resource.get("parameters", {})
    names = [parameters.get("alias")]
    if type_name not in _NOT_ALIASED:
        names.append(parameters.get("path" if type_name in ("File", "Concat_file") else "name"))
    yield from ((type_name, name) for name in flatten(names) if type(name) is str)
    if type_name == "Group" and "gid" in parameters:
        yield "Group with gid", str(parameters["gid"])


def _shortest_loop(order: "networkx.DiGraph[Point]", knot: set[Point], start: Point) -> list[Point]:
    came_from: dict[Point, Point] = {}
    queue = deque([start])
    while start not in came_from:
        point = queue.popleft()
        for following in order.successors(point):
            if following in knot and following not in came_from:
                came_from[following] = point
                queue.append(following)
    loop = [start, came_from[start]]
    while loop[-1] != start:
        loop.append(came_from[loop[-1]])
    return loop[::-1]


def graph_errors(catalog: dict[str, Any]) -> list[PuppetError]:
    return Graph(catalog).errors()
