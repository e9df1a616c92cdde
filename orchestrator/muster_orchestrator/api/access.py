"""What routes depend on: the caller and their role, the page that is asked for, and a bounded body."""

import tempfile
from collections.abc import AsyncIterator
from typing import Annotated, BinaryIO

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import access
from muster_orchestrator.web import Service
from muster_proto.errors import TooLarge, Unauthenticated

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def identify(request: Request, service: Service, bearer: Bearer) -> Caller:
    if bearer is None:
        raise Unauthenticated("This needs an API token, sent as `Authorization: Bearer TOKEN`")
    return access.as_viewer(
        service, access.identify(service, bearer.credentials), f"{request.method} {request.url.path}"
    )


viewer = Depends(identify)
Viewer = Annotated[Caller, viewer]


def _operator(request: Request, service: Service, caller: Viewer) -> access.Operator:
    return access.as_operator(service, caller, f"{request.method} {request.url.path}")


def _admin(request: Request, service: Service, caller: Viewer) -> access.Admin:
    return access.as_admin(service, caller, f"{request.method} {request.url.path}")


def _actor(request: Request, service: Service, caller: Viewer) -> access.Actor:
    return access.as_actor(service, caller, f"{request.method} {request.url.path}")


Actor = Annotated[access.Actor, Depends(_actor)]
Operator = Annotated[access.Operator, Depends(_operator)]
Admin = Annotated[access.Admin, Depends(_admin)]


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
