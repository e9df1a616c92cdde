"""Reports and their events, in PuppetDB's terms."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, Final

from msgspec.structs import asdict
from sqlalchemy import Connection, Select, false, select

from muster_model.puppetdb.source import Known, Row, expanded, moment_of, time_text
from muster_model.reference import Reference
from muster_model.report import RunReport
from muster_orchestrator.inventory.history import open_report
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.inventory.puppet_terms import (
    EVENT_STATUSES,
    REPORT_FORMAT,
    cached_status,
    puppet_version,
    with_error,
)
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import select_rows
from muster_orchestrator.store.rows import ReportSummary
from muster_orchestrator.store.tables import nodes, reports

_STATUSES: Final = {**EVENT_STATUSES, "skipped": "skipped"}
_ENDS: Final = ("end_time", "producer_timestamp", "run_end_time", "timestamp")


def report_hash(number: int | None) -> str | None:
    return None if number is None else f"{number:040x}"


def _selected(known: Known, hash_field: str) -> Select[Any]:
    latest = nodes.c.report == reports.c.id
    statement = select_rows(reports, ReportSummary).add_columns(latest.label("latest"))
    statement = statement.join(nodes, nodes.c.name == reports.c.node)
    statement = statement.where(active, ~nodes.c.expired, reports.c.status != "skipped").order_by(reports.c.id)
    if isinstance(name := known.get("certname"), str):
        statement = statement.where(reports.c.node == name)
    if isinstance(wanted := known.get(hash_field), str):
        ours = re.fullmatch("0{25}[0-9a-f]{15}", wanted)
        statement = statement.where(reports.c.id == int(wanted, 16) if ours else false())
    if known.get("latest_report?") is True:
        statement = statement.where(latest)
    for field in _ENDS:
        for sign in ("<", "<=", ">", ">="):
            if bound := moment_of(known.get(f"{field} {sign}")):
                # A second wider than asked, since the condition itself is still to be tested.
                at = bound.timestamp()
                statement = statement.where(reports.c.at < at + 1 if "<" in sign else reports.c.at > at - 1)
    return statement


def report_rows(connection: Connection, known: Known) -> Iterator[Row]:
    for row in connection.execute(_selected(known, "hash")):
        ended = time_text(row.at)
        yield {
            "hash": report_hash(row.id),
            "certname": row.node,
            "environment": row.environment,
            "status": row.status,
            "noop": row.noop,
            "noop_pending": row.pending > 0,
            "corrective_change": row.drift + row.flapping > 0,
            "start_time": time_text(max(row.at - row.seconds, 0)),
            "end_time": ended,
            "producer_timestamp": ended,
            "receive_time": time_text(row.received_at),
            "configuration_version": row.version[:12],
            "code_id": row.version or None,
            "transaction_uuid": row.run,
            "puppet_version": puppet_version(row.release),
            "report_format": REPORT_FORMAT,
            "cached_catalog_status": cached_status(row.catalog),
            "latest_report?": bool(row.latest),
        }


def _body(connection: Connection, cipher: ColumnCipher, node: str, number: int) -> RunReport:
    sealed = connection.execute(select(reports.c.sealed).where(reports.c.id == number)).scalar_one()
    return open_report(cipher, node, sealed)


def whole_report(connection: Connection, cipher: ColumnCipher, row: Row) -> Row:
    number, ended = int(row["hash"], 16), row["end_time"]
    body = _body(connection, cipher, row["certname"], number)
    events = [{**event, "timestamp": ended} for event in _events(body)]
    logs = with_error(body.logs, connection.scalar(select(reports.c.error).where(reports.c.id == number)))
    unplaced: Row = {"time": ended, "tags": [], "file": None, "line": None}
    lines = [{"level": log.level, "message": log.message, "source": log.source or "muster"} for log in logs]
    parts = {"events": events, "metrics": _metrics(body, events), "logs": [line | unplaced for line in lines]}
    return {name: value for name, value in row.items() if name != "latest_report?"} | {
        "resource_events" if name == "events" else name: expanded(f"reports/{row['hash']}/{name}", data)
        for name, data in parts.items()
    }


def _metrics(body: RunReport, events: list[Row]) -> list[Row]:
    counts = asdict(body.counts)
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


def _events(body: RunReport) -> Iterator[Row]:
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
                    "property": name,
                    "old_value": previous,
                    "new_value": desired,
                    "message": outcome.message,
                    "corrective_change": outcome.is_corrective,
                    "containment_path": [*outcome.path, outcome.ref],
                    "containing_class": _containing_class(outcome.path),
                    "file": outcome.file,
                    "line": outcome.line,
                }


def _containing_class(path: list[str]) -> str | None:
    classes = [Reference.typed(step)[1] or step for step in path if "[" not in step or step.startswith("Class[")]
    return classes[-1] if classes else None


def event_rows(connection: Connection, cipher: ColumnCipher, known: Known) -> Iterator[Row]:
    for row in connection.execute(_selected(known, "report")).all():
        run = {
            "certname": row.node,
            "environment": row.environment,
            "report": report_hash(row.id),
            "configuration_version": row.version[:12],
            "run_start_time": time_text(max(row.at - row.seconds, 0)),
            **dict.fromkeys(("timestamp", "run_end_time"), time_text(row.at)),
            "report_receive_time": time_text(row.received_at),
            "latest_report?": bool(row.latest),
        }
        yield from (run | event for event in _events(_body(connection, cipher, row.node, row.id)))
