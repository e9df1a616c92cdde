"""What routes depend on: the orchestrator, the caller and their role, and the page that is asked for."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import require_member
from muster_orchestrator.trust.tokens import Caller, authenticate
from muster_proto.errors import Forbidden, TooLarge, Unauthenticated
from muster_proto.wire.envelope import M, VerifiedMessage

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
Number = Annotated[int, Path(ge=1, le=2**53)]


async def _orchestrator(request: Request) -> Orchestrator:
    orchestrator: Orchestrator = request.app.state.orchestrator
    return orchestrator


Service = Annotated[Orchestrator, Depends(_orchestrator)]


def identify(service: Orchestrator, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    if bearer is None:
        raise Unauthenticated("This needs an API token, sent as `Authorization: Bearer TOKEN`")
    with service.context.database.read() as connection:
        return authenticate(connection, bearer.credentials)


def _having(role: str) -> Callable[[Request, Orchestrator, Bearer], Caller]:
    def check(request: Request, service: Service, bearer: Bearer) -> Caller:
        caller = identify(service, bearer)
        try:
            caller.require(role)
        except Forbidden:
            with service.context.database.write() as connection:
                audit.record(connection, caller.name, "denied", f"{request.method} {request.url.path}")
            raise
        return caller

    return check


viewer = Depends(_having("viewer"))
Viewer = Annotated[Caller, viewer]
Operator = Annotated[Caller, Depends(_having("operator"))]
Admin = Annotated[Caller, Depends(_having("admin"))]


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    after: Annotated[str | None, Query(max_length=300, description="The `next` of the page before")] = None,
) -> PageRequest:
    return PageRequest(limit, after)


Paged = Annotated[PageRequest, Depends(_window)]


def from_member(service: Orchestrator, body: bytes, kind: type[M]) -> VerifiedMessage[M]:
    """The database has the last word: this replica's list of revocations may be a moment old."""
    verified = service.codec.read(body, kind)
    with service.context.database.read() as connection:
        require_member(connection, verified.sender)
    return verified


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
