"""Environments, deploys and plans."""

from fastapi import APIRouter, Response

from muster_orchestrator.api import code as api
from muster_orchestrator.dashboard.page_context import CurrentPage, PageRoute
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.dashboard.wording import value_text
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import deploys
from muster_orchestrator.web import Number

router = APIRouter(route_class=PageRoute)


@router.get("/deploys")
def list_deploys(page: CurrentPage, after: After = None) -> Response:
    listed = deploys.list_deploys(page.service, PageRequest(50, after))
    return page.show("deploys", environments=deploys.environment_reach(page.service), deploys=listed)


@router.get("/plans")
def list_plans(page: CurrentPage, after: After = None) -> Response:
    return page.show("plans", plans=api.list_plans(page.service, PageRequest(25, after)))


@router.get("/plans/{number}")
def show_plan(page: CurrentPage, number: Number, after: After = None, page_number: PageNumber = 1) -> Response:
    plan, results = (
        api.show_plan(page.service, number),
        api.list_plan_nodes(page.service, number, PageRequest(500, after)),
    )
    shared = gather(results["items"])
    listed = slice_of(shared["changes"], page_number, 100)
    return page.show("plan", plan=plan, results=results, after=after, problems=shared["problems"], listed=listed)


def gather(results: list[Record]) -> dict[str, list[tuple[Record, list[str]]]]:
    """Each distinct problem and each distinct change once, with the nodes that share it, the commonest first."""
    parts: dict[str, dict[str, tuple[Record, list[str]]]] = {"problems": {}, "changes": {}}
    for result in results:
        problems = [{"kind": kind, "text": result[kind]} for kind in ("error", "note") if result[kind]]
        for part, entries in (("problems", problems), ("changes", result["changes"])):
            for entry in entries:
                parts[part].setdefault(value_text(entry), (entry, []))[1].append(result["name"])
    return {part: sorted(found.values(), key=lambda shared: -len(shared[1])) for part, found in parts.items()}
