"""The pool of workers, and the nodes that wait to be let in."""

from typing import Literal

from fastapi import APIRouter, Response

from muster_orchestrator.dashboard.page_context import CurrentPage, KeyedForm, PageRoute, parse_form, redirect
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.usecases import members
from muster_orchestrator.usecases.requests import Approval

router = APIRouter(route_class=PageRoute)


@router.get("/workers")
def list_workers(page: CurrentPage) -> Response:
    return page.show("workers", workers=members.list_workers(page.service), queues=page.service.queue_depths())


@router.get("/enrolments")
def list_enrolments(page: CurrentPage, after: After = None) -> Response:
    return page.show("enrolments", requests=members.list_enrolments(page.service, PageRequest(50, after)))


@router.post("/enrolments/{name}/{verdict}")
def decide(form: KeyedForm, page: CurrentPage, name: str, verdict: Literal["approve", "reject"]) -> Response:
    """Approves only the key that the page showed."""
    caller = page.as_admin()
    if verdict == "approve":
        members.approve(page.service, caller, name, parse_form(Approval, {"fingerprint": form.get("fingerprint", "")}))
    else:
        members.reject(page.service, caller, name)
    return redirect("/enrolments")
