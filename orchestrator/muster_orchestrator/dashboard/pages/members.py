"""The pool of workers, and the nodes that wait to be let in."""

from typing import Literal

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import CurrentPage, KeyedForm, PageRoute
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import members
from muster_orchestrator.usecases.requests import Approval
from muster_proto.errors import Conflict, NotFound

router = APIRouter(route_class=PageRoute)


@router.get("/workers")
def list_workers(page: CurrentPage) -> Response:
    return page.show("workers", pool=members.worker_pool(page.service), queues=page.service.queue_depths())


@router.get("/enrolments")
def list_enrolments(page: CurrentPage, after: After = None) -> Response:
    return page.show("enrolments", requests=members.list_enrolments(page.service, PageRequest(50, after)))


@router.post("/enrolments/{name}/{verdict}")
def decide(form: KeyedForm, page: CurrentPage, name: str, verdict: Literal["approve", "reject"]) -> Response:
    """Decides only on what the page showed: that key, with nobody's verdict on it yet."""
    caller, shown = page.as_admin(), Approval.model_construct(fingerprint=form.get("fingerprint", ""), if_pending=True)

    def carry_out() -> str:
        (members.approve if verdict == "approve" else members.reject)(page.service, caller, name, shown)
        return "/enrolments"

    try:
        return page.submit(form, carry_out)
    except (Conflict, NotFound) as refusal:
        requests = members.list_enrolments(page.service, PageRequest(50))
        return page.show("enrolments", refusal.status, requests=requests, refusal=str(refusal), address="/enrolments")
