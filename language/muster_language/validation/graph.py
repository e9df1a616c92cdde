"""What is wrong with a catalog's order of application, in words: cycles and missing dependencies."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Final

from muster_language.errors import PuppetError, did_you_mean
from muster_model.catalog import CatalogDocument
from muster_model.graph import Graph, Point, Relation

_CYCLES_SHOWN: Final = 20
_STEPS_SHOWN: Final = 60


def graph_errors(catalog: CatalogDocument) -> list[PuppetError]:
    graph = Graph(catalog)
    missing = [_missing_error(graph, relation) for relation in graph.missing]
    return missing + [_cycle_error(graph, cycle) for cycle in graph.cycles()[:_CYCLES_SHOWN]]


def _missing_error(graph: Graph, relation: Relation) -> PuppetError:
    message = f"{graph.place(relation.declared_on)}: {relation.describe()}, which is not declared"
    return PuppetError(message.removeprefix(": "), hint=did_you_mean(relation.named, graph.resources))


def _cycle_error(graph: Graph, cycle: list[Point]) -> PuppetError:
    unshown = len(cycle) - 1 - _STEPS_SHOWN
    cycle = cycle[: _STEPS_SHOWN + 1]
    steps = list(_steps(graph, cycle))
    opening = next((f"{place}: " for place, _ in steps if place), "")
    lines = [f"{opening}These resources wait for each other: {' -> '.join(ref for ref, _ in cycle)}"]
    lines += [f"  {text} ({place})" if place else f"  {text}" for place, text in steps]
    if unshown > 0:
        lines.append(f"  and {unshown:,} more steps")
    return PuppetError("\n".join(lines))


def _steps(graph: Graph, cycle: list[Point]) -> Iterator[tuple[str, str]]:
    """Each step of a cycle in words, after the place of the resource that it comes from."""
    for (earlier, at_end), (later, to_end) in pairwise(cycle):
        if to_end:
            yield graph.place(earlier), f"{earlier} is inside {later}"
        elif earlier in graph.containers and not at_end:
            yield graph.place(later), f"{earlier} contains {later}"
        else:
            relation = graph.relations[earlier, later]
            yield graph.place(relation.declared_on), relation.describe()
