"""Signing in with an API token, and out again."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from muster_orchestrator.dashboard.page_context import (
    CurrentPage,
    KeyedForm,
    OwnForm,
    PageRoute,
    cookie_name,
    redirect,
    render,
)
from muster_orchestrator.usecases import access
from muster_orchestrator.web import Service
from muster_proto.errors import Unauthenticated

router = APIRouter(route_class=PageRoute)


@router.get("/sign-in")
def ask_for_token(request: Request, onward: Annotated[str, Query(alias="next")] = "/") -> Response:
    return render(request, "sign_in", onward=onward)


@router.post("/sign-in")
def sign_in(request: Request, service: Service, form: OwnForm) -> Response:
    onward = form.get("next", "")
    try:
        cookie, seconds = access.sign_in(service, form.get("token", "").strip())
    except Unauthenticated as refusal:
        return render(request, "sign_in", 403, onward=onward, problem=str(refusal))
    # Browsers read `//host` and `/\host` as another site.
    answer = redirect(onward if re.fullmatch(r"/(?![/\\])[!-~]*", onward) else "/")
    secure = request.url.scheme == "https"
    answer.set_cookie(
        cookie_name(request, service.context), cookie, seconds, secure=secure, httponly=True, samesite="lax"
    )
    return answer


@router.post("/sign-out")
def sign_out(_: KeyedForm, page: CurrentPage) -> Response:
    access.sign_out(page.service, page.session)
    answer = redirect("/sign-in")
    answer.delete_cookie(cookie_name(page.request, page.service.context), secure=page.request.url.scheme == "https")
    return answer
