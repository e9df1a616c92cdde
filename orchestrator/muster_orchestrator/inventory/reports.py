"""Stores the report of each run, exactly once, and what follows from it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Final, cast

from sqlalchemy import Connection, Executable, select

from muster_model.reference import Reference
from muster_model.report import Outcome
from muster_model.states import NodeStatus
from muster_orchestrator.inventory.activity import count_runs
from muster_orchestrator.inventory.causes import failed_resources
from muster_orchestrator.inventory.drift import clear_drift, note_drift
from muster_orchestrator.inventory.history import open_report, seal_report
from muster_orchestrator.inventory.nodes import change_nodes, claim_nodes
from muster_orchestrator.inventory.resources import name_resources, resource_id
from muster_orchestrator.inventory.standing import Run, code_after, outcome_after
from muster_orchestrator.inventory.topics import NODES, note_topics
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import insert_in, storable
from muster_orchestrator.store.rows import NewReportRow, NodeRow
from muster_orchestrator.store.tables import environments, last_changes, reports

COUNTS: Final = ("changed", "drift", "flapping", "pending", "failed")


@dataclass(frozen=True)
class StoredReport:
    """A report that was new, with what it showed that the metrics and webhooks need."""

    report: int
    new_drift: list[str]
    """The drifted resources that the node's last report did not already show."""
    convergence: float | None
    """Seconds since the deploy, when this is the node's first good run of its code."""


def store_report(connection: Connection, cipher: ColumnCipher, run: Run) -> StoredReport | None:
    """None for a report that is already stored, or whose node is retired."""
    return store_reports(connection, cipher, [run])[0]


def store_reports(connection: Connection, cipher: ColumnCipher, runs: Sequence[Run]) -> list[StoredReport | None]:
    """As `store_report` for each in turn, with a few statements for them all."""
    claimed = claim_nodes(connection, {run.node for run in runs})
    rows: dict[tuple[str, str], NewReportRow] = {}
    for run in runs:
        if run.node in claimed:
            rows.setdefault((run.node, run.run), _row(cipher, run))
    inserted = connection.execute(_new_report(connection.dialect.name), list(rows.values())) if rows else ()
    numbers = {(node, run): number for node, run, number in inserted}
    count_runs(connection, [rows[key] for key in numbers])
    outcomes: list[StoredReport | None] = []
    changes: dict[str, dict[str, object]] = {}
    for run in runs:
        stored = None
        if number := numbers.pop((run.node, run.run), None):
            stored, state = _follow_up(connection, cipher, run, number, rows[run.node, run.run], claimed[run.node])
            if state:
                claimed[run.node] = cast(NodeRow, {**claimed[run.node], **state})
                changes.setdefault(run.node, {}).update(state)
        outcomes.append(stored)
    change_nodes(connection, changes)
    return outcomes


def _row(cipher: ColumnCipher, run: Run) -> NewReportRow:
    now, counts = time.time(), run.report.counts
    return {
        "node": run.node,
        "run": run.run,
        # A node's clock may be wrong, and a time in the future would hide its later reports.
        "at": min(run.at, now),
        "received_at": now,
        "seconds": run.report.seconds or 0.0,
        "environment": run.environment,
        "version": run.version,
        "status": run.status,
        "catalog": run.catalog,
        "release": storable(run.release, 100),
        "noop": run.report.noop,
        "error": run.failure,
        "sealed": seal_report(cipher, run.node, run.report, frozen=run.frozen),
        "changed": counts.changed,
        "drift": counts.drift,
        "flapping": counts.flapping,
        "pending": counts.pending,
        "failed": counts.failed,
        "failures": failed_resources(run.report),
    }


def _follow_up(
    connection: Connection, cipher: ColumnCipher, run: Run, report: int, row: NewReportRow, node: NodeRow
) -> tuple[StoredReport, dict[str, object]]:
    """Also gives what is to change in the node's row."""
    at = row["at"]
    _note_changes(connection, run, report, at)
    elsewhere = run.is_elsewhere(node)
    if (elsewhere and not run.has_applied) or (node["reported_at"] or 0) > at:
        return StoredReport(report, [], None), {}
    state: dict[str, object] = {"reported_at": at, "seen_at": row["received_at"], **code_after(run, node)}
    state["release"] = row["release"] or None
    state |= outcome_after(run, node, report, failed_in_noop=_failed_in_noop(connection, node))
    if elsewhere:
        return StoredReport(report, [], None), state
    note_drift(connection, run.node, run.report.resources, report, at)
    may_have_drift = node["pending"] or node["status"] in (NodeStatus.FAILED, NodeStatus.DISABLED)
    if may_have_drift and run.report.counts.total and not run.partial:
        clear_drift(connection, run.node, run.report.resources)
    if run.preview and not run.may_be_elsewhere and run.environment:
        state["environment"] = run.environment
        if run.environment != node["environment"]:
            note_topics(connection, NODES)
    convergence = None
    if "version" in state and run.status != "failed" and run.version != node["converged_version"]:
        state["converged_version"] = run.version
        current = (environments.c.name == run.environment) & (environments.c.version == run.version)
        since = connection.scalar(select(environments.c.since).where(current))
        convergence = None if since is None else max(at - max(since, node["enrolled_at"]), 0)
    return StoredReport(report, _new_drift(connection, cipher, run, node), convergence), state


def _failed_in_noop(connection: Connection, node: NodeRow) -> bool:
    noop = select(reports.c.noop).where(reports.c.id == node["report"])
    return node["status"] == NodeStatus.FAILED and bool(connection.scalar(noop))


@cache
def _new_report(dialect: str) -> Executable:
    return insert_in(dialect, reports).on_conflict_do_nothing().returning(reports.c.node, reports.c.run, reports.c.id)


def _drifted(resources: list[Outcome]) -> list[str]:
    return [resource.ref for resource in resources if resource.cause == "drift" or resource.edited]


def _new_drift(connection: Connection, cipher: ColumnCipher, run: Run, node: NodeRow) -> list[str]:
    drifted = _drifted(run.report.resources)
    if not (drifted and node["drift"] and node["pending"]):
        return drifted
    # Under noop, drift is left in place and reported again on each run.
    sealed = connection.scalar(select(reports.c.sealed).where(reports.c.id == node["report"]))
    before = open_report(cipher, run.node, sealed).resources if sealed else []
    known = set(_drifted([resource for resource in before if resource.status == "pending"]))
    return [reference for reference in drifted if reference not in known]


def _note_changes(connection: Connection, run: Run, report: int, at: float) -> None:
    changed = {
        Reference.typed(resource.ref): resource.cause or "intended"
        for resource in run.report.resources
        if resource.status == "changed"
    }
    if not changed:
        return
    name_resources(connection, changed)
    kinds = {resource_id(*name): kind for name, kind in changed.items()}
    connection.execute(
        _newer_change(connection.dialect.name),
        [
            {
                "node": run.node,
                "resource": key,
                "at": at,
                "kind": kind,
                "report": report,
                "drifts": int(kind == "drift"),
            }
            for key, kind in kinds.items()
        ],
    )


@cache
def _newer_change(dialect: str) -> Executable:
    statement = insert_in(dialect, last_changes)
    newer = {name: statement.excluded[name] for name in ("at", "kind", "report")}
    return statement.on_conflict_do_update(
        index_elements=["node", "resource"],
        set_={**newer, "drifts": last_changes.c.drifts + statement.excluded.drifts},
        where=last_changes.c.at <= statement.excluded.at,
    )
