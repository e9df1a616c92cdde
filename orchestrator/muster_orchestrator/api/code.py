"""Uploading code, and deploying, planning and rolling it back."""

from typing import Annotated, BinaryIO, Final

from fastapi import APIRouter, Request

from muster_model.snapshot import SnapshotIndex
from muster_orchestrator.api.access import (
    LimitedOperator,
    Paged,
    Seen,
    raw_body,
    spooled_body,
    viewer,
)
from muster_orchestrator.code.deploys import StartedDeploy
from muster_orchestrator.code.liveness import DeployStanding
from muster_orchestrator.store.deploys import ListedDeploy, ListedEnvironment
from muster_orchestrator.store.paging import Page
from muster_orchestrator.store.plans import PlannedNode, PlanProgress
from muster_orchestrator.store.rows import PushRow
from muster_orchestrator.usecases import deploys, plans, requests, uploads
from muster_orchestrator.web import Number, Service
from muster_proto.code.folder import BATCH_BYTES, MAX_FILE_BYTES

OWN_LIMITS: Final = ("/code/files", "/code/snapshots")
router = APIRouter(tags=["code"])


@router.post("/code/missing")
def find_missing(service: Service, caller: LimitedOperator, body: requests.Digests) -> uploads.MissingFiles:
    """Which of these files' contents have yet to be uploaded."""
    return uploads.find_missing(service, caller, body.digests)


@router.post("/code/files")
def upload_files(
    service: Service, caller: LimitedOperator, body: Annotated[BinaryIO, spooled_body(MAX_FILE_BYTES + BATCH_BYTES)]
) -> uploads.StoredFiles:
    """The body holds, for each file, its size in 8 big-endian bytes and then its content."""
    return uploads.store_files(service, caller, body)


@router.post("/code/snapshots", status_code=201)
def create_snapshot(
    service: Service, caller: LimitedOperator, body: Annotated[bytes, raw_body(64 * 2**20)]
) -> uploads.StoredSnapshot:
    """The body is a manifest, whose files must have been uploaded."""
    return uploads.store_snapshot(service, caller, SnapshotIndex.decode(body))


@router.post("/deploys", status_code=201)
def deploy(service: Service, caller: LimitedOperator, body: requests.NewDeploy) -> StartedDeploy:
    """Answers once a worker has validated the snapshot and it is deployed, or its rollout has begun."""
    return deploys.deploy(service, caller, body)


@router.get("/deploys", dependencies=[viewer])
def list_deploys(service: Seen, paging: Paged, environment: str | None = None) -> Page[ListedDeploy]:
    """Newest first. `live` marks the one that each environment has now."""
    return deploys.list_deploys(service, paging, environment)


@router.get("/deploys/{number}", dependencies=[viewer])
def show_deploy(service: Seen, number: Number) -> DeployStanding:
    return deploys.show_deploy(service, number)


@router.get("/environments", dependencies=[viewer])
def list_environments(service: Seen, paging: Paged) -> Page[ListedEnvironment]:
    return deploys.list_environments(service, paging)


@router.post("/environments/{name}/rollback", status_code=201)
def rollback(service: Service, caller: LimitedOperator, name: str, body: requests.Rollback) -> StartedDeploy:
    return deploys.rollback(service, caller, name, body)


@router.delete("/environments/{name}")
def remove_environment(service: Service, caller: LimitedOperator, name: str) -> deploys.RemovedEnvironment:
    return deploys.remove_environment(service, caller, name)


@router.post("/plans", status_code=201)
def start_plan(service: Service, caller: LimitedOperator, body: requests.NewPlan) -> PlanProgress:
    """A plan runs the snapshot's code on workers, so it takes the operator role."""
    return plans.start_plan(service, caller, body)


@router.get("/plans", dependencies=[viewer])
def list_plans(service: Seen, paging: Paged) -> Page[PlanProgress]:
    return plans.list_plans(service, paging)


@router.get("/plans/{number}", dependencies=[viewer])
def show_plan(service: Seen, number: Number) -> PlanProgress:
    return plans.show_plan(service, number)


@router.get("/plans/{number}/nodes", dependencies=[viewer])
def list_plan_nodes(service: Seen, number: Number, paging: Paged) -> Page[PlannedNode]:
    """Each node that was compiled, and how its catalog would differ."""
    return plans.list_plan_nodes(service, number, paging)


@router.get("/pushes", dependencies=[viewer])
def list_pushes(service: Seen, paging: Paged) -> Page[PushRow]:
    """Newest first, with what came of each."""
    return deploys.list_pushes(service, paging)


@router.post("/hooks/git", status_code=202)
def git_push(service: Service, request: Request, body: Annotated[bytes, raw_body(5 * 2**20)]) -> deploys.AcceptedPush:
    """A push event from a git server. It is signed with `git.secret`, and needs no token."""
    return deploys.accept_push(service, request.headers, body)
