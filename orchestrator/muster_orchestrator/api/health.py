"""How the fleet and the orchestrator are doing: status, metrics, discovery and probes."""

from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from typing_extensions import TypedDict

from muster_orchestrator.api.access import Bearer, LimitedViewer, Seen, identify
from muster_orchestrator.usecases.access import as_viewer
from muster_orchestrator.usecases.members import list_workers
from muster_orchestrator.usecases.status import FleetStatus, fleet_status
from muster_orchestrator.web import Service, attempt_of
from muster_proto.errors import Unavailable

router = APIRouter(tags=["health"])
status_router = APIRouter(tags=["health"])


class Live(TypedDict):
    """The process answers."""

    live: bool


class Ready(TypedDict):
    """The orchestrator can do its work."""

    ready: bool


class TargetGroup(TypedDict):
    """One worker's metrics address, as Prometheus takes it."""

    targets: list[str]
    labels: dict[str, str]


def _may_scrape(request: Request, service: Service, bearer: Bearer) -> None:
    settings = service.context.settings
    if not (settings.open_metrics or settings.operator_is_local):
        as_viewer(service, identify(service, bearer), attempt_of(request))


@router.get("/live")
async def live() -> Live:
    """Answers as long as the process does."""
    return {"live": True}


@router.get("/ready")
def ready(service: Service) -> Ready:
    """Answers 503 while the broker or the database is away."""
    if reason := service.unready():
        raise Unavailable(reason)
    return {"ready": True}


@router.get("/metrics", dependencies=[Depends(_may_scrape)], response_class=PlainTextResponse)
def metrics(service: Service) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/discovery/workers", dependencies=[Depends(_may_scrape)])
def discover_workers(service: Service) -> list[TargetGroup]:
    """The workers' metrics, in the form of Prometheus's HTTP service discovery."""
    groups = []
    for worker in list_workers(service):
        url = urlsplit(worker["metrics"])
        if url.netloc:
            labels = {
                "__scheme__": url.scheme,
                "__metrics_path__": url.path,
                "worker": worker["name"].partition(":")[2],
            }
            groups.append(TargetGroup(targets=[url.netloc], labels=labels))
    return groups


@status_router.get("/status")
def status(service: Seen, caller: LimitedViewer) -> FleetStatus:
    return fleet_status(service, caller)
