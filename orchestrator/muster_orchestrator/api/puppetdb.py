"""PuppetDB's query API, for Puppetboard and scripts that use pypuppetdb."""

import base64
import time
from collections.abc import Callable
from typing import Annotated, Any, Final

import orjson
from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response

from muster_model.puppetdb.source import time_text
from muster_orchestrator.api.access import raw_body
from muster_orchestrator.puppetdb.endpoints import answer_call
from muster_orchestrator.puppetdb.source import StoredSource
from muster_orchestrator.store.database import Record
from muster_orchestrator.trust.tokens import authenticate
from muster_orchestrator.web import Service
from muster_proto.errors import NotFound, Refused, Unauthenticated

API_VERSION: Final = "7.0.0-muster"
POPULATION: Final = "puppetlabs.puppetdb.population"
GAUGES: Final[dict[str, Callable[[StoredSource], int]]] = {
    "name=num-nodes": lambda source: len(source.nodes({})),
    "name=num-resources": lambda source: source.count_resources({}),
}


def _check_token(request: Request, service: Service) -> None:
    """pypuppetdb sends a token in a header of its own, and Puppetboard can only send it as a password."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            token = base64.b64decode(token).decode().partition(":")[2]
        except ValueError:
            token = ""
    token = request.headers.get("X-Authentication", token)
    if not token:
        raise Unauthenticated("This needs an API token: as a bearer token, in X-Authentication, or as the password")
    with service.context.database.read() as connection:
        authenticate(connection, token)


router = APIRouter(include_in_schema=False, dependencies=[Depends(_check_token)])


@router.get("/pdb/meta/v1/version")
def version() -> Record:
    return {"version": API_VERSION}


@router.get("/pdb/meta/v1/server-time")
def server_time() -> Record:
    return {"server_time": time_text(time.time())}


@router.api_route("/pdb/query/v4{path:path}", methods=["GET", "POST"])
def query(service: Service, request: Request, path: str, body: Annotated[bytes, raw_body(2**18)]) -> Response:
    try:
        parameters: Any = orjson.loads(body) if body else dict(request.query_params)
    except orjson.JSONDecodeError:
        parameters = None
    if not isinstance(parameters, dict):
        raise Refused("The body must be a JSON object")
    with service.context.database.read() as connection:
        rows, total = answer_call(StoredSource(connection, service.context.cipher), path.strip("/"), parameters)
    headers = {} if total is None else {"X-Records": str(total)}
    return Response(orjson.dumps(rows), headers=headers, media_type="application/json")


@router.get("/metrics/v2/list")
def list_gauges() -> Record:
    return {"status": 200, "value": {POPULATION: {name: {} for name in GAUGES}}}


@router.get("/metrics/v2/read/{name}")
def read_gauge(service: Service, name: str) -> Record:
    gauge = GAUGES.get(name.removeprefix(f"{POPULATION}:"))
    if gauge is None:
        raise NotFound(f"Of PuppetDB's metrics, muster has only {' and '.join(GAUGES)} in {POPULATION}")
    with service.context.database.read() as connection:
        return {"status": 200, "value": {"Value": gauge(StoredSource(connection, service.context.cipher))}}
