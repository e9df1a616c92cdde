"""The table of routes, and what every request goes through: admission, limits and Puppet's form of errors."""

import asyncio
import gzip
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final

import structlog
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from muster_gateway.api import authority, filebucket, files, runs
from muster_gateway.api.calls import Call, json_answer
from muster_gateway.api.limits import ConcurrencyLimit
from muster_gateway.api.server import CERTIFICATE
from muster_gateway.errors import issue_kind
from muster_gateway.parts import Gateway
from muster_model.filebucket import MAX_BACKUP_BYTES
from muster_proto.errors import FleetError, NotFound, Refused, TooLarge, Unavailable

BODY_SECONDS: Final = 60
OPEN_LIMIT: Final = 16
BUCKET_LIMIT: Final = 16
"""Each request in it holds a whole backup in memory."""
WORTH_COMPRESSING: Final = 2048

log = structlog.get_logger()


@dataclass(frozen=True)
class Route:
    """One of Puppet's routes: its handler, and the limits under which that runs."""

    handle: Callable[[Call], Response]
    kind: str
    """Each kind has a concurrency limit. Only `open` takes clients without a certificate."""
    body_limit: int = 0


def _status(call: Call) -> Response:
    if not call.gateway.is_ready():
        raise Unavailable("The gateway has no broker, or has yet to hear from the orchestrator")
    return PlainTextResponse("running")


ROUTES: Final = {
    "GET /puppet/v3/node": Route(runs.node, "pool"),
    "POST /puppet/v3/catalog": Route(runs.catalog, "pool", 24 * 2**20),
    "PUT /puppet/v3/facts": Route(runs.facts, "other", 8 * 2**20),
    "PUT /puppet/v3/report": Route(runs.report, "other", 32 * 2**20),
    "GET /puppet/v3/file_metadata": Route(files.metadata, "other"),
    "GET /puppet/v3/file_metadatas": Route(files.tree_metadata, "other"),
    "GET /puppet/v3/file_content": Route(files.content, "other"),
    "GET /puppet/v3/static_file_content": Route(files.static_content, "other"),
    "HEAD /puppet/v3/file_bucket_file": Route(filebucket.holds, "other"),
    "GET /puppet/v3/file_bucket_file": Route(filebucket.fetch, "bucket"),
    "PUT /puppet/v3/file_bucket_file": Route(filebucket.store, "bucket", MAX_BACKUP_BYTES),
    "GET /puppet-ca/v1/certificate": Route(authority.certificate, "open"),
    "PUT /puppet-ca/v1/certificate_request": Route(authority.certificate_request, "open", 2**15),
    "GET /puppet-ca/v1/certificate_revocation_list": Route(authority.revocations, "open"),
    "POST /puppet-ca/v1/certificate_renewal": Route(authority.renewal, "other", 2**15),
    "GET /status/v1/simple": Route(_status, "open"),
}


def application(gateway: Gateway) -> ASGIApp:
    width = gateway.settings.max_waiting
    limits = {
        "pool": ConcurrencyLimit("pool", width),
        "other": ConcurrencyLimit("other", max(width, 50)),
        "bucket": ConcurrencyLimit("bucket", BUCKET_LIMIT),
        "open": ConcurrencyLimit("open", OPEN_LIMIT),
    }
    gateway.metrics.waiting.set_function(lambda: limits["pool"].taken)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        began = time.monotonic()
        steps = scope["path"].split("/", 4)
        route = ROUTES.get(f"{request.method} {'/'.join(steps[:4])}")
        name = steps[3] if route else "unknown"
        try:
            if route is None:
                raise NotFound(f"muster's gateway has no route {request.method} {scope['path'][:200]}")
            call = Call(gateway, scope[CERTIFICATE], "".join(steps[4:]), request.query_params, request.headers, b"")
            answer = await _answer(route, limits[route.kind], call, request)
        except FleetError as error:
            answer = _refusal(error, gateway.settings.retry_seconds)
            if answer.status_code != 404:
                # The text of a 500 is a compile's, which is in the node's report and may quote its data.
                reason = "" if answer.status_code == 500 else str(error)
                log.warning("request_refused", route=name, status=answer.status_code, reason=reason)
        except Exception:
            log.exception("request_failed", route=name)
            answer = _refusal(FleetError("The gateway failed. Its log says why."), 0)
        gateway.metrics.requests.labels(name, answer.status_code).inc()
        gateway.metrics.seconds.labels(name).observe(time.monotonic() - began)
        await answer(scope, receive, send)

    return app


async def _answer(route: Route, limit: ConcurrencyLimit, call: Call, request: Request) -> Response:
    if route.kind == "open":
        # Read first, so that a slow stranger holds no place.
        filled = replace(call, body=await _body(request, route.body_limit))
        with limit.place(None):
            return await limit.run(lambda: route.handle(filled))
    with limit.place(call.certificate):
        if route.body_limit:
            await limit.run(call.caller)
        filled = replace(call, body=await _body(request, route.body_limit))
        return await limit.run(lambda: _compressed(route.handle(filled), call))


def _compressed(answer: Response, call: Call) -> Response:
    content = getattr(answer, "body", b"")
    if len(content) > WORTH_COMPRESSING and "gzip" in call.headers.get("Accept-Encoding", ""):
        answer.body = gzip.compress(content, 1)
        answer.headers.update({"Content-Encoding": "gzip", "Content-Length": str(len(answer.body))})
    return answer


async def _body(request: Request, limit: int) -> bytes:
    if not limit:
        return b""
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > limit:
                    raise TooLarge(f"The request is larger than its limit of {limit:,} bytes")
    except (TimeoutError, ClientDisconnect):
        raise Refused("The request did not arrive whole") from None
    return bytes(body)


def _refusal(error: FleetError, retry_seconds: int) -> Response:
    answer = json_answer({"message": str(error), "issue_kind": issue_kind(error)}, error.status)
    if isinstance(error, Unavailable):
        # Spread out, so that a herd doesn't come back as one.
        answer.headers["Retry-After"] = str(random.randint(1, retry_seconds))
    return answer
