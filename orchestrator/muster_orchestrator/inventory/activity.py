"""Counts runs and catalog requests by the minute, so that a chart costs the same for any size of fleet."""

import os
import socket
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Final

from sqlalchemy import Connection, Executable, func, select

from muster_orchestrator.store.database import insert_in
from muster_orchestrator.store.rows import ReportFields
from muster_orchestrator.store.tables import activity
from muster_proto.messages import CompileRecord

MEASURES: Final = tuple(column.name for column in activity.c if not column.primary_key)


Activity = Mapping[str, float]
"""One period's total of each of `MEASURES`, and under `at` its start."""


def count_runs(connection: Connection, reports: Iterable[ReportFields]) -> None:
    """A run counts under one heading, its gravest."""
    headings = Counter(
        (report["at"] // 60, "drifted" if report["drift"] and report["status"] != "failed" else report["status"])
        for report in reports
        if report["status"] != "skipped"
    )
    for (minute, heading), count in headings.items():
        _add(connection, minute * 60, {heading: count})


def count_request(connection: Connection, record: CompileRecord) -> None:
    amounts = {"requests": 1, "wait_seconds": record.queue_seconds}
    if record.result == CompileRecord.COMPILED:
        amounts |= {"compiles": 1, "compile_seconds": record.compile_seconds}
    elif record.result != CompileRecord.FAILED:
        amounts["hits"] = 1
    _add(connection, min(record.requested, time.time()), amounts)


def _add(connection: Connection, at: float, amounts: dict[str, float]) -> None:
    # Each replica has rows of its own, or all would queue for the lock on the current minute.
    key = {"minute": int(at // 60), "writer": f"{socket.gethostname()} {os.getpid()}"}
    connection.execute(_adding(connection.dialect.name, tuple(amounts)), key | amounts)


@cache
def _adding(dialect: str, names: tuple[str, ...]) -> Executable:
    statement = insert_in(dialect, activity)
    sums = {name: activity.c[name] + statement.excluded[name] for name in names}
    return statement.on_conflict_do_update(index_elements=["minute", "writer"], set_=sums)


def read_activity(connection: Connection, now: float, minutes: int, count: int) -> list[Activity]:
    """Totals for `count` periods of `minutes` each, the last of which holds `now`."""
    first = int(now // 60) // minutes - count + 1
    periods = select(activity, (activity.c.minute // minutes).label("period"))
    recent = periods.where(activity.c.minute >= first * minutes).subquery()
    summed = select(recent.c.period, *(func.sum(recent.c[name]) for name in MEASURES)).group_by(recent.c.period)
    found = {period: dict(zip(MEASURES, sums, strict=True)) for period, *sums in connection.execute(summed)}
    nothing = dict.fromkeys(MEASURES, 0)
    return [{"at": period * minutes * 60, **found.get(period, nothing)} for period in range(first, first + count)]
