"""Assembles the two web applications, and turns every failure into a JSON answer."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Final

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from muster_orchestrator.api import (
    administration,
    code,
    filebucket,
    fleet,
    health,
    jobs,
    nodes,
    puppet,
    puppetdb,
    reports,
)
from muster_orchestrator.bus.inbox import DATABASE_DOWN
from muster_orchestrator.dashboard.app import add_dashboard
from muster_orchestrator.query.errors import BadQuery
from muster_orchestrator.service import Orchestrator
from muster_proto.errors import FleetError

PREFIX: Final = "/api/v1"
JSON_LIMIT: Final = 5 * 2**20


def operator_app(orchestrator: Orchestrator) -> FastAPI:
    # The usual documentation pages are off, since they load scripts from elsewhere.
    app = FastAPI(
        title="muster", version=version("muster"), openapi_url=f"{PREFIX}/openapi.json", docs_url=None, redoc_url=None
    )
    for routes in (nodes, reports, jobs, code, administration, puppet, filebucket):
        app.include_router(routes.router, prefix=PREFIX)
    app.include_router(health.status_router, prefix=PREFIX)
    app.include_router(health.router)
    app.include_router(puppetdb.router)
    add_dashboard(app, PREFIX)
    return _finished(app, orchestrator, [f"{PREFIX}{path}" for path in code.OWN_LIMITS])


def fleet_app(orchestrator: Orchestrator) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.include_router(fleet.router, prefix="/fleet/v1")
    app.include_router(puppet.fleet_router, prefix="/fleet/v1")
    app.include_router(filebucket.fleet_router, prefix="/fleet/v1")
    return _finished(app, orchestrator, [f"/fleet/v1{path}" for path in filebucket.OWN_LIMITS])


def _finished(app: FastAPI, orchestrator: Orchestrator, own_limits: Sequence[str]) -> FastAPI:
    app.state.orchestrator = orchestrator
    app.add_middleware(_RequestLimits, own_limits=own_limits)
    for kind in (FleetError, RequestValidationError, ClientDisconnect, *DATABASE_DOWN):
        app.add_exception_handler(kind, _answer)
    return app


async def _answer(_: Request, error: Exception) -> Response:
    if isinstance(error, FleetError):
        place = {"position": error.position} if isinstance(error, BadQuery) else {}
        challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
        return JSONResponse({"detail": str(error), **place}, error.status, challenge)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:])).encode(errors="replace").decode() or first["loc"][0]
        return JSONResponse({"detail": f"{field[:200]}: {first['msg']}"}, 400)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"detail": str(error)}, 400)
    return JSONResponse({"detail": "The database is not available"}, 503)


class _RequestLimits:
    """Bounds bodies, which are read before their caller is known, and refuses NUL, which no column can hold."""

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
