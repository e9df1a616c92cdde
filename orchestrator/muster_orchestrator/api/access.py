"""What routes depend on: the caller and their role, the page that is asked for, and a bounded body."""

import tempfile
from collections.abc import AsyncIterator, Callable
from typing import Annotated, BinaryIO

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import access
from muster_orchestrator.usecases.limits import seen_by
from muster_orchestrator.web import Service, attempt_of
from muster_proto.errors import TooLarge, Unauthenticated

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def identify(service: Service, bearer: Bearer) -> Caller:
    if bearer is None:
        raise Unauthenticated("This needs an API token, sent as `Authorization: Bearer TOKEN`")
    return access.identify(service, bearer.credentials)


Identified = Annotated[Caller, Depends(identify)]


def _checked(check: Callable[[Orchestrator, Caller, str], Caller]) -> object:
    def dependency(request: Request, service: Service, caller: Identified) -> Caller:
        return check(service, caller, attempt_of(request))

    return Depends(dependency)


Operator = Annotated[access.Operator, _checked(access.as_operator)]
Admin = Annotated[access.Admin, _checked(access.as_admin)]
LimitedViewer = Annotated[Caller, _checked(access.as_limited_viewer)]
LimitedOperator = Annotated[access.LimitedOperator, _checked(access.as_limited_operator)]
LimitedAdmin = Annotated[access.LimitedAdmin, _checked(access.as_limited_admin)]
Actor = Annotated[access.Actor, _checked(access.as_actor)]


def _seen(service: Service, caller: LimitedViewer) -> Orchestrator:
    return seen_by(service, caller)


Seen = Annotated[Orchestrator, Depends(_seen)]
"""In the place of `Service`: it reads only what the caller's roles show."""


def _viewer(request: Request, service: Service, caller: Identified) -> None:
    """A limited role gets no further, unless the route takes one of the parameters that know of limits."""
    taken = request.scope["endpoint"].__annotations__.values()
    if not any(kind in (Seen, LimitedViewer, LimitedOperator, LimitedAdmin, Actor) for kind in taken):
        access.as_viewer(service, caller, attempt_of(request))


viewer = Depends(_viewer)


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    after: Annotated[str | None, Query(max_length=300, description="The `next` of the page before")] = None,
) -> PageRequest:
    return PageRequest(limit, after)


Paged = Annotated[PageRequest, Depends(_paging)]


def raw_body(limit: int) -> object:
    """A dependency that reads the body, which lets a route list it after the one that checks the caller."""

    async def read(request: Request) -> bytes:
        body = bytearray()
        async for part in _parts(request, limit):
            body += part
        return bytes(body)

    return Depends(read)


def spooled_body(limit: int) -> object:
    """Like `raw_body`, for one too large to hold. It gives a nameless file in the state folder."""

    async def spool(request: Request, service: Service) -> AsyncIterator[BinaryIO]:
        with tempfile.TemporaryFile(dir=service.context.settings.state_dir) as file:
            async for part in _parts(request, limit):
                await run_in_threadpool(file.write, part)
            file.seek(0)
            yield file

    return Depends(spool)


async def _parts(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = 0
    async for part in request.stream():
        size += len(part)
        if size > limit:
            raise TooLarge(f"The request is larger than its limit of {limit:,} bytes")
        yield part
