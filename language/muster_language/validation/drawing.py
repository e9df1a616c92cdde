"""Draws a catalog's graph, as Graphviz's DOT or as an SVG that needs no other program."""

import re
from html import escape
from itertools import pairwise
from statistics import fmean
from typing import Final, NamedTuple

import networkx

from muster_model.graph import Graph

_DASHES: Final = {"contains": "2 4", "automatic": "6 4"}
_DOT_STYLES: Final = {"contains": "style=dotted, arrowhead=none", "automatic": "style=dashed"}
_LABEL_LIMIT: Final = 60
_CHARACTER_WIDTH: Final = 7.3
_BOX_HEIGHT: Final = 24
_ROW_HEIGHT: Final = 34
_COLUMN_GAP: Final = 70
_MARGIN: Final = 24


class Arrow(NamedTuple):
    """One edge of a picture, from a reference to another."""

    source: str
    target: str
    kind: str
    """A metaparameter's name, `automatic` or `contains`."""
    in_cycle: bool


class Picture(NamedTuple):
    """The part of a catalog's graph that is to be drawn."""

    boxes: dict[str, str]
    """Each reference, with the place where it was declared."""
    containers: frozenset[str]
    arrows: list[Arrow]


def picture_of(graph: Graph, classes_only: bool = False) -> Picture:
    """With `classes_only`, each resource is folded into its class, which takes over its relationships."""
    looped = {(one[0], other[0]) for cycle in graph.cycles() for one, other in pairwise(cycle)}
    container_of = {member: container for container, member in graph.containment}

    def shown(ref: str) -> str:
        while classes_only and not ref.startswith(("Class[", "Stage[")) and ref in container_of:
            ref = container_of[ref]
        return ref

    arrows: dict[tuple[str, str], Arrow] = {}
    for source, target, kind in [*graph.relations.values(), *[(*edge, "contains") for edge in graph.containment]]:
        in_cycle = (source, target) in looped or (kind == "contains" and (target, source) in looped)
        ends = shown(source), shown(target)
        if (ends[0] != ends[1] or source == target) and (in_cycle or ends not in arrows):
            arrows[ends] = Arrow(*ends, kind, in_cycle)
    boxes = {ref: graph.place(ref) for ref in graph.resources if shown(ref) == ref}
    containers = frozenset(container_of.values()) | {ref for ref in boxes if ref.startswith(("Class[", "Stage["))}
    return Picture(boxes, containers, list(arrows.values()))


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)


def _quoted(text: str) -> str:
    return '"' + _printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def as_dot(picture: Picture, title: str) -> str:
    lines = [f"digraph {_quoted(title)} {{", "  rankdir=LR;", "  node [shape=box, fontname=monospace];"]
    for ref, place in picture.boxes.items():
        style = ", style=filled, fillcolor=lightblue" if ref in picture.containers else ""
        lines.append(f"  {_quoted(ref)} [tooltip={_quoted(place)}{style}];")
    for arrow in picture.arrows:
        style = _DOT_STYLES.get(arrow.kind, f"label={arrow.kind}") + (", color=red" if arrow.in_cycle else "")
        lines.append(f"  {_quoted(arrow.source)} -> {_quoted(arrow.target)} [{style}];")
    return "\n".join([*lines, "}", ""])


def _label(ref: str) -> str:
    text = _printable(ref)
    return text if len(text) <= _LABEL_LIMIT else text[: _LABEL_LIMIT // 2] + "…" + text[1 - _LABEL_LIMIT // 2 :]


def _width(ref: str) -> int:
    return round(len(_label(ref)) * _CHARACTER_WIDTH) + 16


def _layout(picture: Picture) -> dict[str, tuple[int, int]]:
    """Each box's top left corner: in the first column after all that leads to it, and level with those if it can be."""
    order: networkx.DiGraph[str] = networkx.DiGraph()
    order.add_nodes_from(picture.boxes)
    order.add_edges_from((arrow.source, arrow.target) for arrow in picture.arrows)
    knots = networkx.condensation(order)
    corners: dict[str, tuple[int, int]] = {}
    left = _MARGIN
    for generation in networkx.topological_generations(knots):
        column = [ref for knot in generation for ref in knots.nodes[knot]["members"]]
        wishes = {
            ref: fmean([corners[each][1] for each in order.predecessors(ref) if each in corners] or [0])
            for ref in column
        }
        top = _MARGIN
        for ref in sorted(column, key=lambda ref: (wishes[ref], ref)):
            top = max(top, round(wishes[ref]))
            corners[ref] = (left, top)
            top += _ROW_HEIGHT
        left += max(map(_width, column)) + _COLUMN_GAP
    return corners


def _curve(arrow: Arrow, corners: dict[str, tuple[int, int]], columns: dict[int, int]) -> str:
    (x1, y1), (x2, y2) = corners[arrow.source], corners[arrow.target]
    span = columns[x2] - columns[x1]
    x1, y1, y2 = x1 + _width(arrow.source), y1 + _BOX_HEIGHT // 2, y2 + _BOX_HEIGHT // 2
    if span > 1 and abs(y2 - y1) < _BOX_HEIGHT:
        # A straight line would hide behind the boxes in between.
        top = min(y1, y2) - _ROW_HEIGHT
        return f"M{x1} {y1}C{x1 + _COLUMN_GAP} {top} {x2 - _COLUMN_GAP} {top} {x2} {y2}"
    if span > 0:
        return f"M{x1} {y1}C{(x1 + x2) // 2} {y1} {(x1 + x2) // 2} {y2} {x2} {y2}"
    x2 += _width(arrow.target)
    bulge = max(x1, x2) + (_COLUMN_GAP // 2 if y2 > y1 else _COLUMN_GAP)
    return f"M{x1} {y1 + 5}C{bulge} {y1 + 5} {bulge} {y2 - 5} {x2} {y2 - 5}"


def as_svg(picture: Picture, title: str) -> str:
    corners = _layout(picture)
    columns = {left: number for number, left in enumerate(sorted({x for x, _ in corners.values()}))}
    width = max((x + _width(ref) for ref, (x, _) in corners.items()), default=0) + _COLUMN_GAP
    height = max((y for _, y in corners.values()), default=0) + _BOX_HEIGHT + _MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="monospace" font-size="12">',
        f"<title>{escape(_printable(title))}</title>",
        '<marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">'
        '<path d="M0 0L8 4L0 8z" fill="#444"/></marker>',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for arrow in picture.arrows:
        colour = "#9ab" if arrow.kind == "contains" else "#444"
        if arrow.in_cycle:
            colour = "#d11"
        head = "" if arrow.kind == "contains" else ' marker-end="url(#head)"'
        lines.append(
            f'<path d="{_curve(arrow, corners, columns)}" fill="none" stroke="{colour}" '
            f'stroke-dasharray="{_DASHES.get(arrow.kind, "none")}"{head}/>'
        )
    for ref, (x, y) in corners.items():
        fill = "#dbeafe" if ref in picture.containers else "#f6f6f6"
        lines.append(
            f"<g><title>{escape(_printable(f'{ref} {picture.boxes[ref]}'))}</title>"
            f'<rect x="{x}" y="{y}" width="{_width(ref)}" height="{_BOX_HEIGHT}" rx="4" fill="{fill}" stroke="#667"/>'
            f'<text x="{x + 8}" y="{y + 16}">{escape(_label(ref))}</text></g>'
        )
    return "\n".join([*lines, "</svg>", ""])
