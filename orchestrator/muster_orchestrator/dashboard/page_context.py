"""What every page depends on: a session, a guard against forged forms, and refusals shown as pages."""

import hmac
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Final
from urllib.parse import urlencode

import httpx
from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy import func, select
from starlette.exceptions import HTTPException

from muster_orchestrator.api.access import Service
from muster_orchestrator.bus.inbox import DATABASE_DOWN
from muster_orchestrator.context import AppContext
from muster_orchestrator.dashboard.rendering import Renderer
from muster_orchestrator.dashboard.sessions import Session, resume_session
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.tables import enrolments, jobs
from muster_orchestrator.trust.tokens import ROLES
from muster_proto.errors import FleetError, Forbidden, Refused, Unauthenticated

_LONGEST_FIELD: Final = 4 * 2**20
"""A job's target may name every node."""


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    renderer: Renderer = request.app.state.renderer
    return renderer.page(request, template, status, values)


def problem_page(request: Request, status: int, problem: str) -> Response:
    return render(request, "problem", status, code=status, problem=problem)


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def cookie_name(request: Request, context: AppContext) -> str:
    """Browsers share cookies among a host's ports, so each fleet's has a name of its own."""
    return f"{'__Host-' if request.url.scheme == 'https' else ''}muster-{context.authority.fingerprint[:8]}"


class PageRoute(APIRoute):
    """Answers a failure with a page, where the API would send JSON."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_for_people(request: Request) -> Response:
            try:
                return await handle(request)
            except Unauthenticated:
                here = f"{request.url.path}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
                return redirect("/sign-in" if here == "/" else f"/sign-in?{urlencode({'next': here})}")
            except FleetError as refusal:
                return problem_page(request, refusal.status, str(refusal))
            except HTTPException as refusal:
                return problem_page(request, refusal.status_code, refusal.detail)
            except RequestValidationError as error:
                first = error.errors()[0]
                return problem_page(request, 400, f"{first['loc'][-1]}: {first['msg']}")
            except DATABASE_DOWN:
                return problem_page(request, 503, "The database is not available")

        return handle_for_people


@dataclass(frozen=True)
class PageContext:
    request: Request
    service: Orchestrator
    session: Session

    @property
    def context(self) -> AppContext:
        return self.service.context

    def may(self, role: str) -> bool:
        """Only decides which buttons to show. The API checks the role when one is pressed."""
        return ROLES.index(self.session.caller.role) >= ROLES.index(role)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        with self.context.database.read() as connection:
            badges = {
                "/jobs": connection.scalar(select(func.count()).where(jobs.c.state == "running")),
                "/enrolments": connection.scalar(select(func.count()).where(enrolments.c.state == "pending")),
            }
        return render(self.request, template, status, session=self.session, may=self.may, badges=badges, **values)

    async def act(self, path: str, body: Record | None = None) -> Record:
        """Posts to the API with the session's token, so its checks, roles and audit log are the only ones."""
        app = self.request.app
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://orchestrator") as api:
            bearer = {"Authorization": f"Bearer {self.session.token}"}
            answer = await api.post(app.state.api_prefix + path, json=body, headers=bearer)
        content: Record = answer.json()
        if answer.is_error:
            raise HTTPException(answer.status_code, content["detail"])
        return content


def _visit(request: Request, service: Service) -> PageContext:
    cookie = request.cookies.get(cookie_name(request, service.context), "")
    return PageContext(request, service, resume_session(service.context, cookie))


Visiting = Annotated[PageContext, Depends(_visit)]


async def _own_form(request: Request) -> Mapping[str, str]:
    # SameSite is not enough: another port or a sibling host is the same site.
    relation, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if relation is not None:
        foreign = relation not in ("same-origin", "none")
    else:
        foreign = origin is not None and origin.partition("://")[2] != request.url.netloc
    if foreign:
        raise Forbidden("This form was sent from another site, so it was refused")
    form = await request.form(max_files=0, max_part_size=_LONGEST_FIELD)
    fields = {name: value for name, value in form.items() if isinstance(value, str)}
    if any("\0" in value for value in fields.values()):
        raise Refused("A form may not hold a NUL character")
    return fields


OwnForm = Annotated[Mapping[str, str], Depends(_own_form)]
"""A form that the browser says is from one of these pages."""


async def _keyed_form(form: OwnForm, visit: Visiting) -> Mapping[str, str]:
    if not hmac.compare_digest(form.get("form_key", "").encode(errors="replace"), visit.session.form_key.encode()):
        raise Forbidden("This form is not from your session, so it was refused. Load its page again.")
    return form


KeyedForm = Annotated[Mapping[str, str], Depends(_keyed_form)]
"""The same, and it holds its session's key. Every route that changes something takes one."""
