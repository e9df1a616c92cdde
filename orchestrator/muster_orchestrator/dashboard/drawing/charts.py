"""Lays out bars, columns and trend lines, in percent of whatever room the page gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import Final, NamedTuple

from muster_orchestrator.dashboard.periods import Period
from muster_orchestrator.dashboard.wording import clock
from muster_orchestrator.inventory.activity import Activity

_LEAST_SHARE: Final = 0.6


class Part(NamedTuple):
    """One coloured piece of a bar or a column."""

    name: str
    amount: float
    start: float
    size: float


class Column(NamedTuple):
    """One period of a chart."""

    at: float
    left: float
    parts: list[Part]
    """From the bottom up. Each starts at its top edge."""


@dataclass(frozen=True)
class Chart:
    """Stacked columns over time, with their axes."""

    columns: list[Column]
    width: float
    levels: list[tuple[float, int]]
    ticks: list[tuple[float, str]]
    totals: dict[str, float]


def shares(amounts: Mapping[str, float]) -> list[Part]:
    """The parts of one bar. The smallest is widened until it can be seen."""
    whole = sum(amounts.values())
    sizes = {name: max(100 * amount / whole, _LEAST_SHARE) for name, amount in amounts.items() if amount}
    scale, start, parts = 100 / (sum(sizes.values()) or 1), 0.0, []
    for name, size in sizes.items():
        parts.append(Part(name, amounts[name], round(start, 2), round(size * scale, 2)))
        start += size * scale
    return parts


def round_top(highest: float) -> int:
    """The top of an axis whose middle is a round, whole number too."""
    tops = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10))
    return int(next(top for top in tops if top >= highest))


def column_chart(rows: Sequence[Activity], series: Sequence[str], period: Period) -> Chart:
    top, width = round_top(max(sum(row[name] for name in series) for row in rows)), 100 / len(rows)
    columns = []
    for index, row in enumerate(rows):
        edge, parts = 100.0, []
        for name in series:
            size = 100 * row[name] / top
            edge -= size
            parts.append(Part(name, row[name], round(edge, 2), round(size, 2)))
        columns.append(Column(row["at"], round(index * width, 2), parts))
    ticks = [
        (column.left, clock(column.at, period.tick_form))
        for column in columns
        if column.at % (period.tick_minutes * 60) == 0 and 2 < column.left < 97
    ]
    totals = {name: sum(row[name] for row in rows) for name in series}
    return Chart(columns, round(width, 2), [(0, top), (50, top // 2), (100, 0)], ticks, totals)


def trend(rows: Sequence[Activity], part: str, whole: str) -> str:
    """An SVG path, 100 by 100, of one measure divided by another. It has gaps where nothing was measured."""
    ratios = [row[part] / row[whole] if row[whole] else None for row in rows]
    top = max(filter(None, ratios), default=1)
    points = [
        "" if ratio is None else f"{100 * index / (len(rows) - 1):.1f},{96 - 92 * ratio / top:.1f}"
        for index, ratio in enumerate(ratios)
    ]
    # The empty step makes a dot of a lone point.
    return " ".join(f"M{' L'.join(stretch)} h0" for measured, stretch in groupby(points, bool) if measured)
