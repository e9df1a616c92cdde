"""PuppetDB's query API, for Puppetboard and scripts that use pypuppetdb."""

import base64
import time
from typing import Annotated, Any, Final

import orjson
from fastapi import APIRouter, Depends, Request
from fastapi.responses import Response
from typing_extensions import TypedDict

from muster_orchestrator.api.access import raw_body
from muster_orchestrator.puppetdb.values import time_text
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.usecases import puppetdb
from muster_orchestrator.usecases.access import as_limited_viewer, identify
from muster_orchestrator.usecases.limits import seen_by
from muster_orchestrator.web import Service, attempt_of
from muster_proto.errors import NotFound, Refused, Unauthenticated

API_VERSION: Final = "7.0.0-muster"
POPULATION: Final = "puppetlabs.puppetdb.population"
GAUGES: Final = {"name=num-nodes": puppetdb.count_nodes, "name=num-resources": puppetdb.count_resources}


class JolokiaReply(TypedDict):
    """An answer of PuppetDB's metrics API."""

    status: int
    value: dict[str, Any]


def _seen(request: Request, service: Service) -> Orchestrator:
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
    return seen_by(service, as_limited_viewer(service, identify(service, token), attempt_of(request)))


Seen = Annotated[Orchestrator, Depends(_seen)]
router = APIRouter(include_in_schema=False, dependencies=[Depends(_seen)])


@router.get("/pdb/meta/v1/version")
def version() -> dict[str, str]:
    return {"version": API_VERSION}


@router.get("/pdb/meta/v1/server-time")
def server_time() -> dict[str, str | None]:
    return {"server_time": time_text(time.time())}


@router.api_route("/pdb/query/v4{path:path}", methods=["GET", "POST"])
def query(service: Seen, request: Request, path: str, body: Annotated[bytes, raw_body(2**18)]) -> Response:
    try:
        parameters: Any = orjson.loads(body) if body else dict(request.query_params)
    except orjson.JSONDecodeError:
        parameters = None
    if not isinstance(parameters, dict):
        raise Refused("The body must be a JSON object")
    rows, total = puppetdb.answer_call(service, path.strip("/"), parameters)
    headers = {} if total is None else {"X-Records": str(total)}
    return Response(orjson.dumps(rows), headers=headers, media_type="application/json")


@router.get("/metrics/v2/list")
def list_gauges() -> JolokiaReply:
    return {"status": 200, "value": {POPULATION: {name: {} for name in GAUGES}}}


@router.get("/metrics/v2/read/{name}")
def read_gauge(service: Seen, name: str) -> JolokiaReply:
    gauge = GAUGES.get(name.removeprefix(f"{POPULATION}:"))
    if gauge is None:
        raise NotFound(f"Of PuppetDB's metrics, muster has only {' and '.join(GAUGES)} in {POPULATION}")
    return {"status": 200, "value": {"Value": gauge(service)}}
