"""Deploys code, rolls it back, and shows what is deployed."""

from collections.abc import Mapping
from dataclasses import replace

from typing_extensions import TypedDict

from muster_model.groups import NODE_GROUPS
from muster_orchestrator.code import deploys, protection, pushes
from muster_orchestrator.code.asking import asking
from muster_orchestrator.code.delivery import run_after_rollback, surveyed
from muster_orchestrator.code.deploys import Change, StartedDeploy
from muster_orchestrator.code.liveness import DeployStanding, standing_of
from muster_orchestrator.code.previews import WorkerPreviewer
from muster_orchestrator.code.puppet_versions import snapshot_for
from muster_orchestrator.code.validation import validate
from muster_orchestrator.inventory.workers import refuse_older_workers
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import deploys as stored
from muster_orchestrator.store import pushes as stored_pushes
from muster_orchestrator.store.deploys import EnvironmentReach, ListedDeploy, ListedEnvironment
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import PushRow
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedOperator
from muster_orchestrator.usecases.requests import NewDeploy, Pacing, Rollback
from muster_proto.errors import Conflict, NotFound


class RemovedEnvironment(TypedDict):
    """The name of an environment that was removed."""

    name: str


class AcceptedPush(TypedDict):
    """The branches that will be deployed. `branch` is the first, or null for a push that is passed over."""

    branch: str | None
    branches: list[str]


def deploy(service: Orchestrator, caller: LimitedOperator, request: NewDeploy) -> StartedDeploy:
    limits.require_code(service, caller, request.environment, request.version)
    return deploy_stored(service, caller, request)


def deploy_stored(service: Orchestrator, caller: LimitedOperator, request: NewDeploy) -> StartedDeploy:
    """For a snapshot that the caller has been found to have a right to."""
    context = service.context
    limits.require_code(service, caller, request.environment)
    version = snapshot_for(context, request.environment, request.version, request.puppet)
    validate(service.sender, request.environment, version)
    change = Change(request.environment, version, request.source, caller.name)
    with asking(service.context, caller, "deploy", request.model_dump()):
        return carry_out(service, caller, change, request.run, check=request.check)


def carry_out(
    service: Orchestrator, caller: Caller, change: Change, pacing: Pacing | None, *, check: bool
) -> StartedDeploy:
    """Surveys a change if it must be, and deploys it. The caller has checked the actor's role."""
    context, change = service.context, _paced(service, caller, change, pacing)
    with context.database.read() as connection:
        deploys.refuse_during_rollout(connection, change.environment)
        deploys.refuse_outdated_edit(connection, change)
        protection.check_code(connection, context.cipher, change.environment, change.version)
    change = surveyed(context, WorkerPreviewer(context, service.sender), change, check=check)
    with context.database.write() as connection:
        made = deploys.deploy(connection, context.cipher, context.snapshots, change)
        audit.record(connection, change.actor, "deploy", change.environment, deploy=made["id"], source=change.source)
    service.sender.state()
    service.wake()
    return made


def rollback(service: Orchestrator, caller: LimitedOperator, environment: str, request: Rollback) -> StartedDeploy:
    """Without canaries the environment switches first, and only then are the nodes to run worked out."""
    context = service.context
    limits.require_code(service, caller, environment)
    with context.database.write() as connection:
        if environment == NODE_GROUPS:
            refuse_older_workers(connection)
        way_back = deploys.way_back(connection, context.snapshots, environment, request.to, caller.name)
    with asking(
        service.context,
        caller,
        "rollback",
        request.model_dump() | {"to": way_back.returns_to and way_back.returns_to["id"]},
    ):
        return _go_back(service, caller, way_back, request)


def _go_back(service: Orchestrator, caller: Caller, way_back: Change, request: Rollback) -> StartedDeploy:
    context, environment = service.context, way_back.environment
    previewer = WorkerPreviewer(context, service.sender)
    pacing = Pacing.model_validate({}) if request.run is True else request.run or None
    change = _paced(service, caller, way_back, pacing)
    first = surveyed(context, previewer, change) if change.is_rollout else way_back
    with context.database.write() as connection:
        if deploys.way_back(connection, context.snapshots, environment, request.to, caller.name) != way_back:
            raise Conflict(f"The code of {environment} has changed meanwhile. Try again.")
        withdrawn = stored.pinned_in(connection, environment)
        made = deploys.deploy(connection, context.cipher, context.snapshots, first)
        audit.record(connection, caller.name, "rollback", environment, deploy=made["id"], source=made["source"])
    service.sender.state()
    if first.run is None and change.run is not None:
        made = run_after_rollback(context, previewer, made, change, withdrawn)
    service.wake()
    return made


def _paced(service: Orchestrator, caller: Caller, change: Change, pacing: Pacing | None) -> Change:
    if pacing is None:
        return change
    return replace(change, run=pacing.options(), canaries=limits.find_nodes(service, caller, pacing.canaries))


def remove_environment(service: Orchestrator, caller: LimitedOperator, environment: str) -> RemovedEnvironment:
    limits.require_code(service, caller, environment)
    with service.context.database.write() as connection:
        deploys.remove_environment(connection, environment)
        audit.record(connection, caller.name, "remove environment", environment)
    service.sender.state()
    return {"name": environment}


def accept_push(service: Orchestrator, headers: Mapping[str, str], body: bytes) -> AcceptedPush:
    branches = pushes.accept_push(service.context, headers, body)
    return {"branch": next(iter(branches), None), "branches": branches}


def list_pushes(service: Orchestrator, paging: PageRequest) -> Page[PushRow]:
    with service.context.database.read() as connection:
        return stored_pushes.list_pushes(connection, paging)


def show_deploy(service: Orchestrator, number: int) -> DeployStanding:
    with service.context.database.read() as connection:
        found = stored.find_deploy(connection, number)
        if found is None:
            raise NotFound(f"There is no deploy {number}")
        return standing_of(connection, found)


def unfinished_rollouts(service: Orchestrator) -> list[DeployStanding]:
    with service.context.database.read() as connection:
        return [standing_of(connection, rollout) for rollout in stored.unfinished_deploys(connection)]


def undeployed_pushes(service: Orchestrator) -> list[PushRow]:
    with service.context.database.read() as connection:
        return stored_pushes.undeployed_pushes(connection)


def list_deploys(service: Orchestrator, paging: PageRequest, environment: str | None = None) -> Page[ListedDeploy]:
    with service.context.database.read() as connection:
        return stored.list_deploys(connection, paging, environment)


def list_environments(service: Orchestrator, paging: PageRequest) -> Page[ListedEnvironment]:
    with service.context.database.read() as connection:
        return stored.list_environments(connection, paging)


def environment_reach(service: Orchestrator) -> list[EnvironmentReach]:
    with service.context.database.read() as connection:
        return stored.environment_reach(connection)
