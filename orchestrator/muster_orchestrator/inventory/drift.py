"""Keeps which resources have drifted or flapped on which nodes, whether or not a run put them right."""

from functools import cache
from typing import Final, TypedDict

from sqlalchemy import Connection, Executable, case, func, select, update

from muster_model.reference import Reference
from muster_model.report import Outcome
from muster_orchestrator.inventory.resources import name_resources, resource_id
from muster_orchestrator.store.database import chunks, insert_in, select_rows
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.rows import DriftRow
from muster_orchestrator.store.tables import drifts, resource_names

_PUT_RIGHT: Final = ("changed", "cleared")
_DONE: Final = ("unchanged", "changed")


class DriftingResource(TypedDict):
    """A resource's drift across the fleet. `left` counts the nodes where it is still not repaired."""

    ref: str
    nodes: int
    left: int
    runs: int
    at: float


def note_drift(connection: Connection, node: str, resources: list[Outcome], report: int, at: float) -> None:
    """`resources` are those of the node's newest report."""
    found = {Reference.typed(each.ref): each for each in resources if each.is_corrective or each.edited}
    if not found:
        return
    name_resources(connection, found)
    by_id = {resource_id(*name): each for name, each in found.items()}
    run = {"node": node, "at": at, "report": report, "runs": 1}
    connection.execute(
        _another_drift(connection.dialect.name),
        [{**run, "resource": key, "cause": _cause_of(each), "status": each.status} for key, each in by_id.items()],
    )


def _cause_of(outcome: Outcome) -> str | None:
    return "drift" if outcome.edited else outcome.cause


def clear_drift(connection: Connection, node: str, resources: list[Outcome]) -> None:
    """After a run of the whole catalog, drift that earlier runs left is gone, unless this one left its resource too."""
    undone = {resource_id(*Reference.typed(each.ref)) for each in resources if each.status not in _DONE}
    left = (drifts.c.node == node) & drifts.c.status.not_in(_PUT_RIGHT)
    gone = set(connection.scalars(select(drifts.c.resource).where(left))) - undone
    for ids in chunks(gone):
        connection.execute(update(drifts).where(left, drifts.c.resource.in_(ids)).values(status="cleared"))


@cache
def _another_drift(dialect: str) -> Executable:
    statement = insert_in(dialect, drifts)
    newer = {name: statement.excluded[name] for name in ("at", "report", "status")}
    return statement.on_conflict_do_update(
        index_elements=["cause", "resource", "node"], set_={**newer, "runs": drifts.c.runs + 1}
    )


def drifting_resources(
    connection: Connection, cause: str, since: float, limit: int, offset: int = 0
) -> list[DriftingResource]:
    """The most widespread first."""
    totals = (
        select(
            drifts.c.resource,
            func.count().label("nodes"),
            func.sum(case((drifts.c.status.in_(_PUT_RIGHT), 0), else_=1)).label("left"),
            func.sum(drifts.c.runs).label("runs"),
            func.max(drifts.c.at).label("at"),
        )
        .where(drifts.c.cause == cause, drifts.c.at >= since)
        .group_by(drifts.c.resource)
        .subquery()
    )
    named = select(totals, resource_names.c.type, resource_names.c.title).join(
        resource_names, resource_names.c.id == totals.c.resource
    )
    ranked = named.order_by(totals.c.nodes.desc(), totals.c.at.desc(), totals.c.resource).limit(limit).offset(offset)
    return [
        DriftingResource(
            ref=str(Reference(row.type, row.title)), nodes=row.nodes, left=row.left, runs=row.runs, at=row.at
        )
        for row in connection.execute(ranked)
    ]


def drifting_nodes(
    connection: Connection, cause: str, reference: str, since: float, paging: PageRequest
) -> Page[DriftRow]:
    resource = resource_id(*Reference.typed(reference))
    statement = select_rows(drifts, DriftRow).where(drifts.c.cause == cause, drifts.c.resource == resource)
    return by_name(connection, DriftRow, statement.where(drifts.c.at >= since), drifts.c.node, paging)
