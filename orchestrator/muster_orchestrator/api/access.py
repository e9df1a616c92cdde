"""What routes depend on: the caller and their role, the page that is asked for, and a bounded body."""

from typing import Annotated

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import access
from muster_orchestrator.web import Service
from muster_proto.errors import TooLarge, Unauthenticated

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def identify(service: Service, bearer: Bearer) -> Caller:
    if bearer is None:
        raise Unauthenticated("This needs an API token, sent as `Authorization: Bearer TOKEN`")
    return access.identify(service, bearer.credentials)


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
        async for part in request.stream():
            body += part
            if len(body) > limit:
                raise TooLarge(f"The request is larger than its limit of {limit:,} bytes")
        return bytes(body)

    return Depends(read)
