"""Assembles the two web applications, and turns every failure into a JSON answer."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Final, NotRequired

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from typing_extensions import TypedDict

from muster_model.puppetdb.errors import BadQuery
from muster_orchestrator.api import (
    actions,
    administration,
    approvals,
    cache,
    code,
    dead_letters,
    filebucket,
    fleet,
    groups,
    health,
    jobs,
    keys,
    mounts,
    nodes,
    puppet,
    puppetdb,
    reports,
    runbooks,
    schedules,
    signing_in,
)
from muster_orchestrator.dashboard.app import add_dashboard
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.database import DATABASE_DOWN
from muster_orchestrator.web import API_PREFIX, describe_invalid
from muster_proto.errors import AwaitsApproval, FleetError

JSON_LIMIT: Final = 5 * 2**20


class ErrorReply(TypedDict):
    """Why a request failed. `position` counts the characters of a bad query from 1.

    `approval` is the number of the request that a change to a protected environment has become.
    """

    detail: str
    position: NotRequired[int]
    approval: NotRequired[int]


def operator_app(orchestrator: Orchestrator) -> FastAPI:
    # The usual documentation pages are off, since they load scripts from elsewhere.
    app = FastAPI(
        title="muster",
        version=version("muster"),
        openapi_url=f"{API_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        responses={
            "4XX": {"model": ErrorReply, "description": "Refused, and it would be again"},
            503: {"model": ErrorReply, "description": "It may work later"},
        },
    )
    for routes in (
        nodes,
        groups,
        reports,
        jobs,
        actions,
        schedules,
        runbooks,
        code,
        approvals,
        cache,
        administration,
        puppet,
        filebucket,
        dead_letters,
        signing_in,
    ):
        app.include_router(routes.router, prefix=API_PREFIX)
    app.include_router(keys.router, prefix=API_PREFIX)
    app.include_router(health.status_router, prefix=API_PREFIX)
    app.include_router(health.router)
    app.include_router(puppetdb.router)
    add_dashboard(app)
    return _configure(app, orchestrator, [f"{API_PREFIX}{path}" for path in code.OWN_LIMITS])


def fleet_app(orchestrator: Orchestrator) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(fleet.router, prefix="/fleet/v1")
    app.include_router(puppet.fleet_router, prefix="/fleet/v1")
    app.include_router(filebucket.fleet_router, prefix="/fleet/v1")
    app.include_router(mounts.fleet_router, prefix="/fleet/v1")
    app.include_router(runbooks.fleet_router, prefix="/fleet/v1")
    return _configure(app, orchestrator, [f"/fleet/v1{path}" for path in filebucket.OWN_LIMITS + runbooks.OWN_LIMITS])


def _configure(app: FastAPI, orchestrator: Orchestrator, own_limits: Sequence[str]) -> FastAPI:
    app.state.orchestrator = orchestrator
    app.add_middleware(_RequestLimits, own_limits=own_limits)
    for kind in (FleetError, RequestValidationError, ClientDisconnect, *DATABASE_DOWN):
        app.add_exception_handler(kind, _answer)
    return app


async def _answer(_: Request, error: Exception) -> Response:
    if isinstance(error, FleetError):
        place = {"position": error.position} if isinstance(error, BadQuery) else {}
        place |= {"approval": error.approval} if isinstance(error, AwaitsApproval) else {}
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return JSONResponse({"detail": str(error), **place}, error.status, challenge)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": describe_invalid(first["loc"][1:] or first["loc"], first)}, 400)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": str(error)}, 400)
    return JSONResponse({"detail": "The database is not available"}, 503)


class _RequestLimits:
    """Middleware that bounds bodies, which are read before their caller is known, and refuses a NUL in a URL."""

    def __init__(self, app: ASGIApp, own_limits: Sequence[str]) -> None:
        self._app = app
        self._own_limits = own_limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > JSON_LIMIT:
                raise HTTPException(413, f"The request is larger than its limit of {JSON_LIMIT:,} bytes")
            return message

        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            await JSONResponse({"detail": "A URL may not hold a NUL character"}, 400)(scope, receive, send)
        else:
            await self._app(scope, receive if scope["path"] in self._own_limits else limited, send)
