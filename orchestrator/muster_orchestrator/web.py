"""What the routes of the API and the pages of the dashboard have in common."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Final

from fastapi import Depends, Path, Request

from muster_orchestrator.service import Orchestrator

API_PREFIX: Final = "/api/v1"
Number = Annotated[int, Path(ge=1, le=2**53)]


async def _orchestrator(request: Request) -> Orchestrator:
    orchestrator: Orchestrator = request.app.state.orchestrator
    return orchestrator


Service = Annotated[Orchestrator, Depends(_orchestrator)]


def attempt_of(request: Request) -> str:
    """What the audit log calls a request that is denied."""
    return f"{request.method} {request.url.path}"


def describe_invalid(place: Sequence[str | int], problem: Mapping[str, Any]) -> str:
    """Words for one of pydantic's errors."""
    field = ".".join(map(str, place)).encode(errors="replace").decode()
    return f"{field[:200]}: {problem['msg']}"
