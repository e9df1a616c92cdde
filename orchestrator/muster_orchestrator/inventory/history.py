"""Reads the past: the reports of runs, and when a resource last changed on each node."""

from typing import Annotated, Any

import msgspec
from sqlalchemy import Connection, and_, select
from typing_extensions import TypedDict

from muster_model.reference import Reference
from muster_model.report import Log, Outcome, RunReport
from muster_orchestrator.inventory.resources import node_resources, resource_id
from muster_orchestrator.schemas import described_as
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import fetch_row, select_rows
from muster_orchestrator.store.paging import Page, PageRequest, by_name, newest_first
from muster_orchestrator.store.rows import JsonNumber, ReportSummary
from muster_orchestrator.store.tables import last_changes, reports
from muster_proto.errors import NotFound, Refused

ReportedResource = Annotated[dict[str, Any], described_as(Outcome)]
LogLine = Annotated[dict[str, Any], described_as(Log)]


class ReportDetail(ReportSummary):
    """A run's report, with its log and the resources that were not plainly unchanged."""

    resources: list[ReportedResource]
    logs: list[LogLine]
    timings: dict[str, JsonNumber]


class ResourceHolder(TypedDict):
    """A node whose catalog has a resource, with the resource's last change there, if it has had one."""

    node: str
    changed_at: float | None
    cause: str | None
    report: int | None
    drifts: int | None


def list_reports(
    connection: Connection,
    paging: PageRequest,
    *,
    node: str | None = None,
    status: str | None = None,
    drift: bool = False,
    since: float | None = None,
) -> Page[ReportSummary]:
    statement = select_rows(reports, ReportSummary)
    if node:
        statement = statement.where(reports.c.node == node)
    if status:
        statement = statement.where(reports.c.status == status)
    if drift:
        statement = statement.where(reports.c.drift > 0)
    if since:
        statement = statement.where(reports.c.at >= since)
    return newest_first(connection, ReportSummary, statement, reports.c.id, paging)


def _stored(connection: Connection, report: int) -> tuple[ReportSummary, bytes]:
    row = fetch_row(connection, ReportSummary, select_rows(reports, ReportSummary).where(reports.c.id == report))
    if row is None:
        raise NotFound(f"There is no report {report}")
    return row, connection.execute(select(reports.c.sealed).where(reports.c.id == report)).scalar_one()


def read_run(connection: Connection, cipher: ColumnCipher, report: int) -> tuple[ReportSummary, RunReport]:
    row, sealed = _stored(connection, report)
    return row, open_report(cipher, row["node"], sealed)


def read_report(connection: Connection, cipher: ColumnCipher, report: int) -> ReportDetail:
    row, sealed = _stored(connection, report)
    body = cipher.open(sealed, f"report of {row['node']}")
    return {
        **row,
        "resources": body.get("resources", []),
        "logs": body.get("logs", []),
        "timings": body.get("timings", {}),
    }


def seal_report(cipher: ColumnCipher, node: str, report: RunReport, *, frozen: bool) -> bytes:
    return cipher.seal({**msgspec.to_builtins(report), "frozen": frozen}, f"report of {node}")


def open_report(cipher: ColumnCipher, node: str, sealed: bytes) -> RunReport:
    """The first format took any types from a node. Such a report is still shown, but nothing is derived from it."""
    try:
        return msgspec.json.decode(cipher.open_bytes(sealed, f"report of {node}"), type=RunReport)
    except msgspec.ValidationError:
        return RunReport()


def last_reports(connection: Connection, cipher: ColumnCipher, node: str, count: int) -> list[RunReport]:
    newest = select(reports.c.sealed).where(reports.c.node == node).order_by(reports.c.id.desc()).limit(count)
    return [open_report(cipher, node, sealed) for sealed in connection.scalars(newest)]


def resource_history(connection: Connection, reference: str, paging: PageRequest) -> Page[ResourceHolder]:
    if "[" not in reference or not reference.endswith("]"):
        raise Refused(f"A resource is written Type[title], such as File[/etc/motd], not {reference!r}")
    same = and_(last_changes.c.node == node_resources.c.node, last_changes.c.resource == node_resources.c.resource)
    statement = (
        select(
            node_resources.c.node,
            last_changes.c.at.label("changed_at"),
            last_changes.c.kind.label("cause"),
            last_changes.c.report,
            last_changes.c.drifts,
        )
        .distinct()
        .outerjoin(last_changes, same)
        .where(node_resources.c.resource == resource_id(*Reference.typed(reference)))
    )
    return by_name(connection, ResourceHolder, statement, node_resources.c.node, paging)
