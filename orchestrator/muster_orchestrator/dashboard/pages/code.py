"""Environments, deploys and plans."""

from fastapi import APIRouter, Response

from muster_model.likeness import group_changes
from muster_orchestrator.dashboard.page_context import LimitedPage, PageRoute
from muster_orchestrator.dashboard.slices import After, PageNumber, slice_of
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.store.plans import PlannedNode
from muster_orchestrator.usecases import approvals, deploys, plans
from muster_orchestrator.web import Number

router = APIRouter(route_class=PageRoute)


@router.get("/deploys")
def list_deploys(page: LimitedPage, after: After = None) -> Response:
    listed = deploys.list_deploys(page.service, PageRequest(50, after))
    return page.show(
        "deploys",
        environments=deploys.environment_reach(page.service),
        deploys=listed,
        rollouts=deploys.unfinished_rollouts(page.service),
        undeployed=deploys.undeployed_pushes(page.service),
        pushes=deploys.list_pushes(page.service, PageRequest(10))["items"],
    )


@router.get("/plans")
def list_plans(page: LimitedPage, after: After = None) -> Response:
    return page.show("plans", plans=plans.list_plans(page.service, PageRequest(25, after)))


@router.get("/plans/{number}")
def show_plan(page: LimitedPage, number: Number, after: After = None, page_number: PageNumber = 1) -> Response:
    plan = plans.show_plan(page.service, number)
    results = plans.list_plan_nodes(page.service, number, PageRequest(500, after))
    shared = gather(results["items"])
    listed = slice_of(shared["changes"], page_number, 100)
    approval = approvals.approval_of_plan(page.service, number)
    return page.show(
        "plan", plan=plan, approval=approval, results=results, after=after, problems=shared["problems"], listed=listed
    )


def gather(results: list[PlannedNode]) -> dict[str, list[tuple[object, list[str]]]]:
    """Each distinct problem and each distinct change once, with the nodes that share it, the commonest first."""
    groups = group_changes(results)
    noted: dict[str, list[str]] = {}
    for result in results:
        for note in result.get("notes") or filter(None, [result["note"]]):
            noted.setdefault(note, []).append(result["name"])
    problems: list[tuple[object, list[str]]] = [
        *(({"kind": "error", "text": error}, group.names) for group in groups for error in group.errors),
        *(({"kind": "note", "text": note}, names) for note, names in noted.items()),
    ]
    return {"problems": problems, "changes": [(change, group.names) for group in groups for change in group.changes]}
