"""Starts plans, and shows what they found."""

from muster_orchestrator.code.plans import create_plan
from muster_orchestrator.code.puppet_versions import snapshot_for
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import plans
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.plans import PlannedNode, PlanProgress
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedOperator
from muster_orchestrator.usecases.requests import NewPlan


def start_plan(service: Orchestrator, caller: LimitedOperator, request: NewPlan) -> PlanProgress:
    """The plan is made later, by whichever replica has a thread free."""
    context = service.context
    limits.require_code(service, caller, request.environment, request.version)
    names = limits.find_nodes(service, caller, request.target)
    version = snapshot_for(context, request.environment, request.version, request.puppet)
    plan = create_plan(context, request.environment, version, request.target, request.source, caller.name, names)
    service.plan_queued.set()
    return show_plan(service, plan["id"])


def list_plans(service: Orchestrator, paging: PageRequest) -> Page[PlanProgress]:
    with service.context.database.read() as connection:
        return plans.list_plans(connection, paging)


def show_plan(service: Orchestrator, number: int) -> PlanProgress:
    with service.context.database.read() as connection:
        return plans.find_plan(connection, number)


def list_plan_nodes(service: Orchestrator, number: int, paging: PageRequest) -> Page[PlannedNode]:
    with service.context.database.read() as connection:
        plans.find_plan(connection, number)
        return plans.list_planned_nodes(connection, service.context.cipher, number, paging)
