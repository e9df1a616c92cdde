"""The events, metrics and logs of a report, in PuppetDB's terms."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from msgspec.structs import asdict

from muster_model.reference import Reference
from muster_model.report import RunReport
from muster_orchestrator.inventory.puppet_terms import EVENT_STATUSES, with_error
from muster_orchestrator.puppetdb.relations import Row
from muster_orchestrator.puppetdb.values import Kind

_STATUSES: Final = {**EVENT_STATUSES, "skipped": "skipped"}
EVENT_FIELDS: Final = {
    **dict.fromkeys(("resource_type", "resource_title", "status", "name", "property"), Kind.TEXT),
    **dict.fromkeys(("old_value", "new_value", "message", "containing_class", "file"), Kind.TEXT),
    "corrective_change": Kind.BOOLEAN,
    "containment_path": Kind.WORDS,
    "line": Kind.NUMBER,
}


def logs_of(body: RunReport, error: str | None, ended: str | None) -> list[Row]:
    unplaced: Row = {"time": ended, "tags": [], "file": None, "line": None}
    logs = with_error(body.logs, error)
    return [{"level": log.level, "message": log.message, "source": log.source or "muster"} | unplaced for log in logs]


def metrics_of(body: RunReport) -> list[Row]:
    counts, events = asdict(body.counts), list(events_of(body))
    statuses = Counter(event["status"] for event in events)
    categories = {
        "resources": {
            **{name: counts[name] for name in ("total", "changed", "failed", "skipped")},
            "restarted": counts["refreshed"],
            "out_of_sync": counts["changed"] + counts["failed"] + counts["pending"],
            "corrective_change": counts["drift"] + counts["flapping"],
        },
        "events": {
            **{name: statuses[name] for name in ("success", "failure", "noop")},
            "total": len(events) - statuses["skipped"],
        },
        "changes": {"total": statuses["success"]},
        "time": {**body.timings, "total": body.seconds or 0},
    }
    return [
        {"category": category, "name": name, "value": value}
        for category, values in categories.items()
        for name, value in values.items()
    ]


def events_of(body: RunReport) -> Iterator[Row]:
    for outcome in body.resources:
        reference = Reference.typed(outcome.ref)
        changes: list[tuple[str, str | None, str | None, str | None]] = [
            (event.status, event.property, event.previous, event.desired) for event in outcome.events
        ]
        # A refresh, a skip and some failures have no property.
        if all(event.status != outcome.status for event in outcome.events):
            changes.append((outcome.status, None, None, None))
        for status, name, previous, desired in changes:
            if status in _STATUSES:
                yield {
                    "resource_type": reference.type,
                    "resource_title": reference.title,
                    "status": _STATUSES[status],
                    "name": None,
                    "property": name,
                    "old_value": previous,
                    "new_value": desired,
                    "message": outcome.message,
                    "corrective_change": outcome.is_corrective,
                    "containment_path": [*map(_container, outcome.path), outcome.ref],
                    "containing_class": _containing_class(outcome.path),
                    "file": outcome.file,
                    "line": outcome.line,
                }


def _container(step: str) -> str:
    """Puppet names a class in a path without its type."""
    return Reference.typed(step).title if step.startswith("Class[") else step


def _containing_class(path: list[str]) -> str | None:
    classes = [step for step in map(_container, path) if "[" not in step]
    return classes[-1] if classes else None
