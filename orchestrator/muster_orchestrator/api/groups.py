"""Node groups, and pins of nodes to a branch."""

from fastapi import APIRouter

from muster_orchestrator.api.access import LimitedOperator, Operator, Paged, Seen, viewer
from muster_orchestrator.code.deploys import StartedDeploy
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.plans import PlanProgress
from muster_orchestrator.store.rows import BranchPinRow
from muster_orchestrator.usecases import branch_pins, groups, requests
from muster_orchestrator.web import Service

router = APIRouter(tags=["groups"], dependencies=[viewer])


@router.get("/groups")
def list_groups(service: Service) -> groups.GroupListing:
    return groups.list_groups(service)


@router.get("/groups/{name}")
def show_group(service: Service, name: str) -> groups.GroupView:
    return groups.show_group(service, name)


@router.post("/groups", status_code=201)
def deploy_groups(service: Service, caller: Operator, body: requests.NewGroupDeploy) -> StartedDeploy:
    """Adds, changes or removes groups, as a deploy to `node-groups`. That environment's rollback takes it back."""
    return groups.deploy_groups(service, caller, body)


@router.post("/plans/groups", status_code=201)
def plan_groups(service: Service, caller: Operator, body: requests.NewGroupPlan) -> PlanProgress:
    return groups.plan_groups(service, caller, body)


@router.get("/pins")
def list_pins(service: Seen, paging: Paged) -> Page[BranchPinRow]:
    """Those that have not ended."""
    return branch_pins.list_pins(service, paging)


@router.post("/pin")
def pin(service: Service, caller: LimitedOperator, body: requests.NewPin) -> branch_pins.PinChange:
    """Puts the nodes in an environment from their next run, whatever their groups or their classifier say."""
    return branch_pins.pin(service, caller, body)


@router.post("/unpin")
def unpin(service: Service, caller: LimitedOperator, body: requests.Targeted) -> branch_pins.PinChange:
    return branch_pins.unpin(service, caller, body.target)
