"""The changes that wait for a second person."""

from typing import Literal

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import KeyedForm, LimitedPage, PageRoute
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import approvals
from muster_orchestrator.web import Number

router = APIRouter(route_class=PageRoute, prefix="/approvals")


@router.get("")
def list_approvals(page: LimitedPage, after: After = None) -> Response:
    found = approvals.list_approvals(page.service, PageRequest(50, after))
    return page.show("approvals", approvals=found, protections=approvals.list_protections(page.service))


@router.post("/{number}/{verdict}")
def decide(form: KeyedForm, page: LimitedPage, number: Number, verdict: Literal["approve", "reject"]) -> Response:
    caller = page.as_limited_operator()

    def carry_out() -> str:
        (approvals.approve if verdict == "approve" else approvals.reject)(page.whole, caller, number)
        return f"/approvals#approval-{number}"

    return page.submit(form, carry_out)
