"""Adds the dashboard to the operators' web application."""

from typing import Final

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from muster_orchestrator.dashboard.page_context import problem_page
from muster_orchestrator.dashboard.pages import (
    approvals,
    code,
    dead_letters,
    drift,
    groups,
    jobs,
    members,
    new_job,
    node,
    nodes,
    overview,
    reports,
    runbooks,
    schedules,
    signing_in,
    tasks,
)
from muster_orchestrator.dashboard.rendering import STATIC, Renderer

PAGES: Final = (
    signing_in,
    overview,
    nodes,
    node,
    groups,
    reports,
    drift,
    new_job,
    tasks,
    jobs,
    runbooks,
    schedules,
    code,
    approvals,
    members,
    dead_letters,
)


def add_dashboard(app: FastAPI) -> None:
    app.state.renderer = Renderer()
    for pages in PAGES:
        app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_exception_handler(404, _no_such_route)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if "text/html" in request.headers.get("accept", ""):
        return problem_page(request, 404, "There is no page at this address")
    return await http_exception_handler(request, error)
