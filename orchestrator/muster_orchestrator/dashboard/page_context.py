"""What every page depends on: a session, a guard against forged forms, and refusals shown as pages."""

import hmac
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Final, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from muster_orchestrator.context import AppContext
from muster_orchestrator.dashboard.rendering import Renderer
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.database import DATABASE_DOWN
from muster_orchestrator.trust.rights import may_act
from muster_orchestrator.trust.sessions import Session
from muster_orchestrator.usecases import access
from muster_orchestrator.usecases.limits import seen_by
from muster_orchestrator.usecases.requests import Body
from muster_orchestrator.usecases.status import open_work
from muster_orchestrator.usecases.submissions import submit_once
from muster_orchestrator.web import API_PREFIX, Service, attempt_of, describe_invalid
from muster_proto.errors import AwaitsApproval, FleetError, Forbidden, Refused, Unauthenticated

BodyT = TypeVar("BodyT", bound=Body)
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
    prefix = "__Host-" if request.url.scheme == "https" else ""
    return f"{prefix}muster-{context.authority.fingerprint[:8]}"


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
    """One request for a page, by someone who is signed in."""

    request: Request
    service: Orchestrator
    """It reads only what the session's roles show."""
    session: Session

    @property
    def whole(self) -> Orchestrator:
        """For a use case that is given the caller, and checks their limits itself."""
        return self.service.whole

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        work = open_work(self.service)
        badges = {"/jobs": work.running_jobs, "/enrolments": work.pending_enrolments}
        badges["/approvals"] = work.pending_approvals
        caller = self.session.caller
        values |= {"may_act": may_act(caller), "everywhere": caller.has_role}
        may = caller.has_level
        return render(self.request, template, status, session=self.session, may=may, badges=badges, **values)

    def submit(self, form: Mapping[str, str], action: Callable[[], str]) -> Response:
        """Goes to the address that the action gives. The same form of the same page acts only once."""
        if "page_key" not in form:
            return redirect(_or_approval(action))
        key = self.service.context.cipher.digest(["submission", self.request.url.path, sorted(form.items())])
        return redirect(submit_once(self.whole, key, partial(_or_approval, action)))

    def as_operator(self) -> access.Operator:
        return access.as_operator(self.service, self.session.caller, self._attempt())

    def as_limited_operator(self) -> access.LimitedOperator:
        return access.as_limited_operator(self.service, self.session.caller, self._attempt())

    def as_actor(self) -> access.Actor:
        return access.as_actor(self.service, self.session.caller, self._attempt())

    def as_admin(self) -> access.Admin:
        return access.as_admin(self.service, self.session.caller, self._attempt())

    def _attempt(self) -> str:
        """Each form's address is that of the API's route, so the audit log has one name for both."""
        return f"{self.request.method} {API_PREFIX}{self.request.url.path}"


def _or_approval(action: Callable[[], str]) -> str:
    try:
        return action()
    except AwaitsApproval as waiting:
        return f"/approvals#approval-{waiting.approval}"


def _session(request: Request, service: Service) -> Session:
    return access.resume_session(service, request.cookies.get(cookie_name(request, service.context), ""))


SignedIn = Annotated[Session, Depends(_session)]


def _limited_page(request: Request, service: Service, session: SignedIn) -> PageContext:
    access.as_limited_viewer(service, session.caller, attempt_of(request))
    return PageContext(request, seen_by(service, session.caller), session)


LimitedPage = Annotated[PageContext, Depends(_limited_page)]
"""For a page that a limited role may have too."""


def _page_context(request: Request, service: Service, session: SignedIn) -> PageContext:
    access.as_viewer(service, session.caller, attempt_of(request))
    return PageContext(request, service, session)


CurrentPage = Annotated[PageContext, Depends(_page_context)]
"""For a page of the whole fleet."""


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


def parse_form(kind: type[BodyT], fields: Mapping[str, object]) -> BodyT:
    """Checks a form's fields as the API checks a body."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(describe_invalid(first["loc"], first)) from None


OwnForm = Annotated[Mapping[str, str], Depends(_own_form)]
"""A form that the browser says is from one of these pages."""


async def _keyed_form(form: OwnForm, session: SignedIn) -> Mapping[str, str]:
    if not hmac.compare_digest(form.get("form_key", "").encode(errors="replace"), session.form_key.encode()):
        raise Forbidden("This form is not from your session, so it was refused. Load its page again.")
    return form


KeyedForm = Annotated[Mapping[str, str], Depends(_keyed_form)]
"""The same, and it holds its session's key. Every route that changes something takes one."""
