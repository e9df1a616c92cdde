"""How the fleet and the orchestrator are doing: status, metrics, discovery and probes."""

from importlib.metadata import version
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import func, select

from muster_orchestrator.api.access import Bearer, Service, Viewer, identify
from muster_orchestrator.inventory.nodes import count_by_status
from muster_orchestrator.inventory.workers import present_workers
from muster_orchestrator.store.database import Record, fetch_all
from muster_orchestrator.store.tables import deploys, enrolments, environments, freezes, jobs
from muster_proto.errors import Unavailable

router = APIRouter(tags=["health"])
status_router = APIRouter(tags=["health"])


def _may_scrape(service: Service, bearer: Bearer) -> None:
    settings = service.context.settings
    if not (settings.open_metrics or settings.operator_is_local):
        identify(service, bearer)


@router.get("/live")
async def live() -> Record:
    """Answers as long as the process does."""
    return {"live": True}


@router.get("/ready")
def ready(service: Service) -> Record:
    """Answers 503 while the broker or the database is away."""
    if reason := service.unready():
        raise Unavailable(reason)
    return {"ready": True}


@router.get("/metrics", dependencies=[Depends(_may_scrape)], response_class=Response)
def metrics(service: Service) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/discovery/workers", dependencies=[Depends(_may_scrape)])
def discover_workers(service: Service) -> list[Record]:
    """The workers' metrics, in the form of Prometheus's HTTP service discovery."""
    with service.context.database.read() as connection:
        pool = present_workers(connection)
    return [
        {"targets": [url.netloc], "labels": {"__scheme__": url.scheme, "__metrics_path__": url.path, "worker": name}}
        for name, url in ((worker["name"].partition(":")[2], urlsplit(worker["metrics"])) for worker in pool)
        if url.netloc
    ]


@status_router.get("/status")
def status(service: Service, caller: Viewer) -> Record:
    context = service.context
    unfinished = select(deploys).where(deploys.c.state.in_(("canary", "rolling", "halted")))
    with context.database.read() as connection:
        pool = present_workers(connection)
        stored = {
            "nodes": count_by_status(connection, context.stale_before()),
            "environments": fetch_all(connection, select(environments).order_by(environments.c.name)),
            "rollouts": fetch_all(connection, unfinished),
            "running_jobs": connection.scalar(select(func.count()).where(jobs.c.state == "running")),
            "pending_enrolments": connection.scalar(select(func.count()).where(enrolments.c.state == "pending")),
            "freezes": sorted(connection.scalars(select(freezes.c.reason).distinct())),
        }
    url = context.settings.operator_url
    return {
        "release": version("muster"),
        "caller": {"name": caller.name, "role": caller.role},
        "problem": service.unready(),
        "dashboard": f"{url}/",
        "metrics": [f"{url}/metrics", *dict.fromkeys(worker["metrics"] for worker in pool if worker["metrics"])],
        "ca_fingerprint": context.authority.fingerprint,
        "workers": len(pool),
        "queues": service.queue_depths(),
        **stored,
    }
