"""The pool of workers, and the nodes that wait to be let in."""

from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response

from muster_orchestrator.api import administration as api
from muster_orchestrator.dashboard.page_context import KeyedForm, PageRoute, Visiting, redirect
from muster_orchestrator.dashboard.slices import After
from muster_orchestrator.store.paging import PageRequest

router = APIRouter(route_class=PageRoute)


@router.get("/workers")
def list_workers(visit: Visiting) -> Response:
    return visit.show("workers", workers=api.list_workers(visit.service)["items"], queues=visit.service.queue_depths())


@router.get("/enrolments")
def list_enrolments(visit: Visiting, after: After = None) -> Response:
    return visit.show("enrolments", requests=api.list_enrolments(visit.service, PageRequest(50, after)))


@router.post("/enrolments/{name}/{verdict}")
async def decide(form: KeyedForm, visit: Visiting, name: str, verdict: Literal["approve", "reject"]) -> Response:
    """Approves only the key that the page showed."""
    await visit.act(f"/enrolments/{quote(name, safe='')}/{verdict}", {"fingerprint": form.get("fingerprint", "")})
    return redirect("/enrolments")
