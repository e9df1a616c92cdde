"""The entities that are made of reports, and `nodes`, which tells of each node's last."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

from sqlalchemy import ColumnElement, FromClause, case, exists, false, func, or_, select, tuple_

from muster_model.errors import Refused
from muster_model.report import RunReport
from muster_orchestrator.inventory.history import open_report
from muster_orchestrator.inventory.puppet_terms import REPORT_FORMAT, cached_status, puppet_version
from muster_orchestrator.inventory.topics import RUNS
from muster_orchestrator.puppetdb.entities.catalogs import catalog_time
from muster_orchestrator.puppetdb.entities.entity import MOST_DOCUMENTS, Entity, Scope, absent, carriers, expanded
from muster_orchestrator.puppetdb.entities.facts import facts_time
from muster_orchestrator.puppetdb.entities.nodes import of_nodes
from muster_orchestrator.puppetdb.history import EVENT_FIELDS, events_of, logs_of, metrics_of
from muster_orchestrator.puppetdb.relations import Condition, Field, Key, Relation, Row, View
from muster_orchestrator.puppetdb.values import Kind, time_text
from muster_orchestrator.store.database import chunks
from muster_orchestrator.store.deploys import unproven_code
from muster_orchestrator.store.tables import catalogs, deploys, factsets, nodes, pins, reports

MOST_OPENED: Final = 100_000
"""The reports whose events one query may look at."""


@dataclass(frozen=True)
class _Opened:
    """A report with its sealed part."""

    number: int
    ended: str | None
    error: str | None
    body: RunReport

    def part(self, name: str, data: list[Row]) -> Row:
        return expanded(f"reports/{_hash_of(self.number)}/{name}", data)

    def events(self) -> list[Row]:
        return [event | {"timestamp": self.ended} for event in events_of(self.body)]


def _hash_of(number: int | None) -> str | None:
    return None if number is None else f"{number:040x}"


def _number_of(text: str) -> int:
    return int(text, 16) if re.fullmatch("0{25}[0-9a-f]{15}", text) else -1


def _open_reports(view: View, numbers: Collection[int]) -> Iterator[_Opened]:
    for part in chunks(sorted(numbers), 200):
        wanted = select(*reports.c["id", "node", "at", "error", "sealed"]).where(reports.c.id.in_(part))
        for row in view.connection.execute(wanted.order_by(reports.c.id)).all():
            yield _Opened(row.id, time_text(row.at), row.error, open_report(view.cipher, row.node, row.sealed))


class _Visibility:
    """Which reports a view shows. Code sees none of a run with code that isn't live, unless it is that code."""

    def __init__(self, view: View) -> None:
        self._pin = view.overlay.version
        self._unproven = unproven_code(view.connection) if view.for_code else []
        self._unproven = [code for code in self._unproven if code[1] != self._pin]

    def hides(self, report: FromClause) -> Condition:
        if not self._unproven:
            return false()
        # A canary whose compile failed reports the version of its last good catalog.
        pinned = exists().where(pins.c.node == report.c.node, pins.c.version != self._pin)
        pinned = pinned.where(deploys.c.id == pins.c.deploy, deploys.c.at <= report.c.received_at).correlate(report)
        return or_(tuple_(report.c.environment, report.c.version).in_(self._unproven), pinned)

    def latest(self) -> ColumnElement[int]:
        """The number of the last report of a row's node."""
        if not self._unproven:
            return nodes.c.report
        earlier = reports.alias()
        shown = select(earlier.c.id).where(earlier.c.node == nodes.c.name, earlier.c.id <= nodes.c.report)
        shown = shown.where(~self.hides(earlier)).order_by(earlier.c.id.desc()).limit(1)
        return shown.correlate(nodes).scalar_subquery()


def _summary() -> dict[str, Field]:
    """What `nodes` and `reports` both tell of a report."""
    return {
        "hash": Field(Kind.TEXT, (reports.c.id,), pick=_hash_of, encode=_number_of),
        "environment": Field.column(Kind.TEXT, reports.c.environment),
        "status": Field.column(Kind.TEXT, func.nullif(reports.c.status, "skipped")),
        "noop": Field.column(Kind.BOOLEAN, reports.c.noop),
        "noop_pending": Field.column(Kind.BOOLEAN, reports.c.pending > 0),
        "corrective_change": Field.column(Kind.BOOLEAN, reports.c.drift + reports.c.flapping > 0),
        "end_time": Field.column(Kind.TIME, reports.c.at),
        "cached_catalog_status": Field(Kind.TEXT, (reports.c.catalog,), pick=cached_status),
        **absent("job_id"),
    }


def nodes_with_reports(scope: Scope) -> Entity:
    last = {name: replace(field, topic=RUNS) for name, field in _summary().items()}
    of_last = ("hash", "status", "noop", "noop_pending", "corrective_change", "job_id")
    fields = {
        "deactivated": Field.column(Kind.TIME, nodes.c.retired_at),
        "expired": Field.column(Kind.TIME, case((nodes.c.expired, nodes.c.seen_at))),
        "facts_environment": Field.column(Kind.TEXT, nodes.c.environment),
        "catalog_environment": Field.column(Kind.TEXT, case((catalogs.c.node.is_not(None), nodes.c.environment))),
        "report_environment": last["environment"],
        "facts_timestamp": Field.column(Kind.TIME, facts_time, topic=RUNS),
        "catalog_timestamp": Field.column(Kind.TIME, catalog_time, topic=RUNS),
        "report_timestamp": last["end_time"],
        **{f"latest_report_{name}": last[name] for name in of_last},
        "cached_catalog_status": last["cached_catalog_status"],
    }
    source = nodes.outerjoin(factsets, factsets.c.node == nodes.c.name).outerjoin(
        catalogs, catalogs.c.node == nodes.c.name
    )
    source = source.outerjoin(reports, reports.c.id == _Visibility(scope.view).latest())
    # A node that has only enrolled is nothing to PuppetDB.
    sent = factsets.alias()
    is_known = nodes.c.environment.is_not(None) | exists().where(sent.c.node == nodes.c.name).correlate(nodes)
    return Entity(of_nodes(scope, source, fields, is_known))


def _reports(scope: Scope) -> Relation:
    view, visibility = scope.view, _Visibility(scope.view)
    view.require("reports")
    view.topics.add(RUNS)
    started = case((reports.c.at > reports.c.seconds, reports.c.at - reports.c.seconds), else_=0.0)
    is_latest = func.coalesce(visibility.latest(), 0) == reports.c.id
    fields = {
        **_summary(),
        "status": Field.column(Kind.TEXT, reports.c.status),
        "start_time": Field.column(Kind.TIME, started),
        "producer_timestamp": Field.column(Kind.TIME, reports.c.at),
        "receive_time": Field.column(Kind.TIME, reports.c.received_at),
        "configuration_version": Field.column(Kind.TEXT, func.substr(reports.c.version, 1, 12)),
        "code_id": Field.column(Kind.TEXT, func.nullif(reports.c.version, "")),
        "transaction_uuid": Field.column(Kind.TEXT, reports.c.run),
        "puppet_version": Field(Kind.TEXT, (reports.c.release,), pick=puppet_version),
        "report_format": Field.constant(Kind.NUMBER, REPORT_FORMAT),
        "type": Field.constant(Kind.TEXT, "agent"),
        **absent("catalog_uuid", "producer"),
        "latest_report?": Field.column(Kind.BOOLEAN, is_latest, listed=False),
    }
    shown = (reports.c.status != "skipped") & ~visibility.hides(reports)
    relation = of_nodes(scope, reports.join(nodes, nodes.c.name == reports.c.node), fields, shown)
    if scope.choices.get("latest_report?") == [True]:
        relation.where.append(reports.c.id == visibility.latest())
    relation.order = [reports.c.id]
    return relation


def reports_entity(scope: Scope) -> Entity:
    def load(keys: Collection[Key]) -> Iterator[tuple[Key, _Opened]]:
        if len(keys) > MOST_DOCUMENTS:
            raise Refused(f"The query matches more than {MOST_DOCUMENTS:,} reports: give a limit, or extract fields")
        return (((each.number,), each) for each in _open_reports(scope.view, [number for (number,) in keys]))

    parts: dict[str, Any] = {
        "resource_events": lambda report: report.part("events", report.events()),
        "metrics": lambda report: report.part("metrics", metrics_of(report.body)),
        "logs": lambda report: report.part("logs", logs_of(report.body, report.error, report.ended)),
    }
    relation = _reports(scope)
    relation.fields |= {name: Field(Kind.DOCUMENT, (reports.c.id,), load, pick) for name, pick in parts.items()}
    return Entity(relation)


def events(scope: Scope) -> Entity:
    relation = _reports(scope)
    renamed = {"report": "hash", "timestamp": "end_time", "report_receive_time": "receive_time"}
    renamed |= {"run_start_time": "start_time", "run_end_time": "end_time"}
    kept = ("certname", "environment", "configuration_version", "latest_report?")
    relation.fields = {name: relation.fields[renamed.get(name, name)] for name in (*kept, *renamed)}

    def expand() -> Iterator[Row]:
        runs = {number: run for run, (number,) in carriers(relation, reports.c.id, most=MOST_OPENED + 1)}
        if len(runs) > MOST_OPENED:
            raise Refused(
                f"The query looks at the events of more than {MOST_OPENED:,} reports. Narrow it by node or time."
            )
        for report in _open_reports(scope.view, runs):
            yield from (runs[report.number] | event for event in events_of(report.body))

    return Entity(relation, expand, EVENT_FIELDS)
