"""Signing in through the provider or with an API token, and out again."""

import re
from typing import Annotated, Final

from fastapi import APIRouter, Query, Request, Response

from muster_orchestrator.dashboard.page_context import (
    KeyedForm,
    OwnForm,
    PageRoute,
    SignedIn,
    cookie_name,
    redirect,
    render,
)
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust.oidc import CALLBACK
from muster_orchestrator.trust.sign_ins import CODE_SECONDS
from muster_orchestrator.usecases import access, signing_in
from muster_orchestrator.web import Service
from muster_proto.errors import Forbidden, Unauthenticated, Unavailable

router = APIRouter(route_class=PageRoute)

Onward = Annotated[str, Query(alias="next")]
Challenge = Annotated[str, Query(pattern=r"^([A-Za-z0-9_-]{43})?$")]
LONGEST_ONWARD: Final = 1200
"""It goes in a cookie."""


@router.get("/sign-in")
def ask_how(request: Request, service: Service, onward: Onward = "/") -> Response:
    return _sign_in_page(request, service, 200, onward)


@router.post("/sign-in")
def sign_in(request: Request, service: Service, form: OwnForm) -> Response:
    onward = form.get("next", "")
    try:
        cookie, seconds = access.sign_in(service, form.get("token", "").strip())
    except Unauthenticated as refusal:
        return _sign_in_page(request, service, 403, onward, str(refusal))
    return _enter(request, service, cookie, seconds, onward)


@router.get(signing_in.START)
def go_to_provider(request: Request, service: Service, onward: Onward = "/", challenge: Challenge = "") -> Response:
    try:
        address, cookie = signing_in.begin(service, onward if len(onward) <= LONGEST_ONWARD else "/", challenge)
    except Unavailable as outage:
        return _sign_in_page(request, service, outage.status, onward, str(outage))
    answer = redirect(address)
    _set_cookie(answer, request, _attempt_cookie(request, service), cookie, signing_in.ATTEMPT_SECONDS)
    return answer


@router.get(CALLBACK)
def come_back(request: Request, service: Service) -> Response:
    name = _attempt_cookie(request, service)
    try:
        end = signing_in.finish(service, request.cookies.get(name, ""), request.query_params)
    except (Forbidden, Unavailable) as refusal:
        return _sign_in_page(request, service, refusal.status, "/", str(refusal))
    if isinstance(end, signing_in.CommandCode):
        answer = render(request, "sign_in_code", code=end.code, name=end.name, minutes=CODE_SECONDS // 60)
    else:
        answer = _enter(request, service, *end)
    _set_cookie(answer, request, name, "", 0)
    return answer


@router.post("/sign-out")
def sign_out(_: KeyedForm, request: Request, service: Service, session: SignedIn) -> Response:
    access.sign_out(service, session)
    answer = redirect("/sign-in")
    answer.delete_cookie(cookie_name(request, service.context), secure=request.url.scheme == "https")
    return answer


def _sign_in_page(request: Request, service: Orchestrator, status: int, onward: str, problem: str = "") -> Response:
    start = service.provider and signing_in.start_address(service)["url"]
    provider = service.context.settings.oidc.label
    return render(request, "sign_in", status, onward=onward, problem=problem, start=start, provider=provider)


def _enter(request: Request, service: Orchestrator, cookie: str, seconds: int, onward: str) -> Response:
    # Browsers read `//host` and `/\host` as another site.
    answer = redirect(onward if re.fullmatch(r"/(?![/\\])[!-~]*", onward) else "/")
    _set_cookie(answer, request, cookie_name(request, service.context), cookie, seconds)
    return answer


def _attempt_cookie(request: Request, service: Orchestrator) -> str:
    return f"{cookie_name(request, service.context)}-sign-in"


def _set_cookie(answer: Response, request: Request, name: str, value: str, seconds: int) -> None:
    answer.set_cookie(name, value, seconds, secure=request.url.scheme == "https", httponly=True, samesite="lax")
