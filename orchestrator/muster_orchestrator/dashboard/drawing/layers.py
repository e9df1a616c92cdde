"""Places a directed graph in columns from left to right, with arrows routed between the boxes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import Final

BOX_HEIGHT: Final = 42
_LANE_HEIGHT: Final = 4
_ROW_GAP: Final = 12
_COLUMN_GAP: Final = 56
_MARGIN: Final = 6
_SWEEPS: Final = 3

Edge = tuple[str, str]
Slot = str | tuple[str, int]
"""A box, or the lane in which the long arrows from one box pass through a column."""


@dataclass(frozen=True)
class Layout:
    """Where a graph's boxes and arrows go, in pixels."""

    width: int
    height: int
    boxes: dict[str, tuple[int, int, int]]
    """Left, top and width."""
    paths: dict[Edge, str]


def lay_out(widths: dict[str, int], edges: Sequence[Edge]) -> Layout:
    ranks = _ranks(widths, edges)
    routes: dict[Edge, list[Slot]] = {}
    columns: list[dict[Slot, None]] = [{} for _ in range(max(ranks.values(), default=0) + 1)]
    for box in widths:
        columns[ranks[box]][box] = None
    for edge in edges:
        first, last = sorted(edge, key=ranks.__getitem__)
        lanes = [(first, rank) for rank in range(ranks[first] + 1, ranks[last])]
        routes[edge] = [first, *lanes, last]
        for lane in lanes:
            columns[lane[1]][lane] = None
    middles = _middles([list(column) for column in columns], routes.values())
    spans: dict[Slot, tuple[int, int]] = {}
    left = _MARGIN
    for column in columns:
        right = left + max((widths[slot] for slot in column if isinstance(slot, str)), default=0)
        spans |= dict.fromkeys(column, (left, right))
        left = right + _COLUMN_GAP
    boxes = {box: (spans[box][0], middles[box] - BOX_HEIGHT // 2, spans[box][1] - spans[box][0]) for box in widths}
    paths = {}
    for edge, route in routes.items():
        points = [(x, middles[slot]) for slot in route for x in spans[slot]][1:-1]
        paths[edge] = _curve(points if route[0] == edge[0] else points[::-1])
    return Layout(left - _COLUMN_GAP + _MARGIN, max(middles.values(), default=0) + BOX_HEIGHT, boxes, paths)


def _ranks(boxes: Iterable[str], edges: Sequence[Edge]) -> dict[str, int]:
    """Classes can each hold a resource that waits for the other's, so a cycle is no error: one arrow points back."""
    earlier: dict[str, list[str]] = {box: [] for box in boxes}
    linked: dict[str, list[str]] = defaultdict(list)
    for first, last in edges:
        earlier[last].append(first)
        linked[first].append(last)
        linked[last].append(first)
    while True:
        try:
            order = list(TopologicalSorter(earlier).static_order())
            break
        except CycleError as error:
            first, last = error.args[1][-2:]
            earlier[last].remove(first)
    ranks: dict[str, int] = {}
    for box in order:
        ranks[box] = max((ranks[other] + 1 for other in linked[box] if other in ranks), default=0)
    return ranks


def _middles(columns: list[list[Slot]], routes: Iterable[list[Slot]]) -> dict[Slot, int]:
    """Each slot moves toward the mean of its neighbours, column by column, which undoes most crossings."""
    neighbours: dict[Slot, list[Slot]] = defaultdict(list)
    for route in routes:
        for first, last in pairwise(route):
            neighbours[first].append(last)
            neighbours[last].append(first)
    middles: dict[Slot, float] = {}
    for column in (columns + columns[::-1]) * _SWEEPS:
        ideal = {slot: fmean([middles[n] for n in neighbours[slot] if n in middles] or [0]) for slot in column}
        column.sort(key=ideal.__getitem__)
        bottom, placed = float("-inf"), {}
        for slot in column:
            half = (BOX_HEIGHT if isinstance(slot, str) else _LANE_HEIGHT) / 2
            placed[slot] = max(ideal[slot], bottom + half)
            bottom = placed[slot] + half + _ROW_GAP
        pushed = fmean([placed[slot] - ideal[slot] for slot in column] or [0])
        middles |= {slot: middle - pushed for slot, middle in placed.items()}
    top = min(middles.values(), default=0) - BOX_HEIGHT / 2 - _MARGIN
    return {slot: round(middle - top) for slot, middle in middles.items()}


def _curve(points: list[tuple[int, int]]) -> str:
    steps = [f"M{points[0][0]},{points[0][1]}"]
    for (from_x, from_y), (x, y) in pairwise(points):
        between = (from_x + x) // 2
        steps.append(f"C{between},{from_y} {between},{y} {x},{y}")
    return " ".join(steps)
