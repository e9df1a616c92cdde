"""Environments, deploys and plans."""

from fastapi import APIRouter, Response
from sqlalchemy import func, select

from muster_orchestrator.api import code as api
from muster_orchestrator.api.access import Number
from muster_orchestrator.dashboard.page_context import PageRoute, Visiting
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.dashboard.wording import value_text
from muster_orchestrator.inventory.nodes import active
from muster_orchestrator.store.database import Record, fetch_all
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.store.tables import environments, nodes

router = APIRouter(route_class=PageRoute)


@router.get("/deploys")
def list_deploys(visit: Visiting, after: After = None) -> Response:
    current = func.count().filter(nodes.c.version == environments.c.version)
    reach = (
        select(environments, func.count(nodes.c.name).label("nodes"), current.label("current"))
        .outerjoin(nodes, (nodes.c.environment == environments.c.name) & active)
        .group_by(*environments.c)
        .order_by(func.count(nodes.c.name).desc(), environments.c.name)
    )
    with visit.context.database.read() as connection:
        found = fetch_all(connection, reach)
    return visit.show("deploys", environments=found, deploys=api.list_deploys(visit.service, PageRequest(50, after)))


@router.get("/plans")
def list_plans(visit: Visiting, after: After = None) -> Response:
    return visit.show("plans", plans=api.list_plans(visit.service, PageRequest(25, after)))


@router.get("/plans/{number}")
def show_plan(visit: Visiting, number: Number, after: After = None, page: PageNumber = 1) -> Response:
    plan, results = (
        api.show_plan(visit.service, number),
        api.list_plan_nodes(visit.service, number, PageRequest(500, after)),
    )
    shared = gather(results["items"])
    listed = slice_of(shared["changes"], page, 100)
    return visit.show("plan", plan=plan, results=results, after=after, problems=shared["problems"], listed=listed)


def gather(results: list[Record]) -> dict[str, list[tuple[Record, list[str]]]]:
    """Each distinct problem and each distinct change once, with the nodes that share it, the commonest first."""
    parts: dict[str, dict[str, tuple[Record, list[str]]]] = {"problems": {}, "changes": {}}
    for result in results:
        problems = [{"kind": kind, "text": result[kind]} for kind in ("error", "note") if result[kind]]
        for part, entries in (("problems", problems), ("changes", result["changes"])):
            for entry in entries:
                parts[part].setdefault(value_text(entry), (entry, []))[1].append(result["name"])
    return {part: sorted(found.values(), key=lambda shared: -len(shared[1])) for part, found in parts.items()}
