"""Gathers the failing nodes by what they fail with."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import Final

from sqlalchemy import Connection, func, select

from muster_model.report import Outcome, RunReport
from muster_model.states import NodeStatus
from muster_orchestrator.inventory.nodes import active, shown_status
from muster_orchestrator.store.database import storable
from muster_orchestrator.store.rows import FailedResource
from muster_orchestrator.store.tables import nodes, reports

MOST_FAILURES: Final = 20
"""Of one run."""
LONGEST_TEXT: Final = 400
_INCIDENTAL: Final = re.compile(r"\b(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{12,}|\d{5,})\b|(?<=/tmp/)[\w.-]+")


@dataclass(frozen=True)
class Cause:
    """One error, and the nodes that fail with it."""

    text: str
    place: str
    """A resource's file and line."""
    compiling: bool
    """The node got no new catalog, as against failing to apply one."""
    report: int
    """An example."""
    nodes: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.compiling} {self.place} {self.text}".encode()).hexdigest()[:12]


def failed_resources(report: RunReport) -> list[FailedResource]:
    failed = (outcome for outcome in report.resources if outcome.status == "failed")
    return [_describe(outcome) for outcome in islice(failed, MOST_FAILURES)]


def _describe(outcome: Outcome) -> FailedResource:
    text = _first_line(f"{outcome.ref}: {outcome.message or 'it failed'}")
    place = f"{outcome.file}:{outcome.line}" if outcome.file and outcome.line else outcome.file or ""
    return {"text": storable(text, LONGEST_TEXT), "place": storable(place, LONGEST_TEXT)}


def failure_causes(connection: Connection, stale_before: float) -> list[Cause]:
    """Errors are one cause when their first lines differ only in the node's name, addresses and serial numbers."""
    error = func.substr(nodes.c.error, 1, LONGEST_TEXT).label("error")
    failed = (
        select(nodes.c.name, error, nodes.c.report, reports.c.catalog, reports.c.failures)
        .join(reports, reports.c.id == nodes.c.report)
        .where(active, shown_status(stale_before) == NodeStatus.FAILED)
    )
    general = cache(lambda line: _INCIDENTAL.sub("…", line))
    causes: dict[tuple[str, str, bool], Cause] = {}
    for node in sorted(connection.execute(failed), key=lambda row: row.name):
        errors = _errors(node.error, node.failures or [], compiling=node.catalog in ("none", "last_good"))
        alike = [(general(_without_name(text, node.name)), place, compiling) for text, place, compiling in errors]
        for same in dict.fromkeys(alike):
            if same not in causes:
                causes[same] = Cause(*same, node.report)
            causes[same].nodes.append(node.name)
    return sorted(causes.values(), key=lambda cause: -len(cause.nodes))


def _errors(error: str | None, failures: list[FailedResource], *, compiling: bool) -> Iterator[tuple[str, str, bool]]:
    """The error of a run that got its catalog is its first failure, if it has any."""
    if compiling or not failures:
        yield _first_line(error or "The report gives no reason"), "", compiling
    for failure in failures:
        yield failure["text"], failure["place"], False


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0]


def _without_name(line: str, name: str) -> str:
    host = name.partition(".")[0]
    if host not in line:
        return line
    # A node named `nginx` must not turn each mention of the program into its own name.
    own = set()
    if host != name:
        own.add(name)
    if any(map(str.isdigit, host)):
        own.add(host)
    return re.sub(r"[\w-]+(?:\.[\w-]+)*", lambda word: "(node)" if word[0] in own else word[0], line)
