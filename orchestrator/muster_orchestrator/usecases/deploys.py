"""Deploys code, rolls it back, and shows what is deployed."""

from collections.abc import Mapping

from typing_extensions import TypedDict

from muster_orchestrator.code import deploys, pushes
from muster_orchestrator.code.deploys import StartedDeploy
from muster_orchestrator.code.puppet_versions import snapshot_for
from muster_orchestrator.code.validation import validate
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import deploys as stored
from muster_orchestrator.store import pushes as stored_pushes
from muster_orchestrator.store.deploys import EnvironmentReach, ListedDeploy, ListedEnvironment
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import DeployRow, PushRow
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.requests import NewDeploy, Rollback
from muster_proto.errors import NotFound


class RemovedEnvironment(TypedDict):
    """The name of an environment that was removed."""

    name: str


class AcceptedPush(TypedDict):
    """The branches that will be deployed. `branch` is the first, or null for a push that is passed over."""

    branch: str | None
    branches: list[str]


def deploy(service: Orchestrator, caller: Operator, request: NewDeploy) -> StartedDeploy:
    context = service.context
    version = snapshot_for(context, request.environment, request.version, request.puppet)
    validate(service.sender, request.environment, version)
    run = request.run.options() if request.run else None
    change = deploys.Change(request.environment, version, request.source, caller.name, run)
    with context.database.write() as connection:
        made = deploys.deploy(connection, context.cipher, context.snapshots, change)
        audit.record(connection, caller.name, "deploy", request.environment, deploy=made["id"], source=request.source)
    service.sender.state()
    service.wake()
    return made


def rollback(service: Orchestrator, caller: Operator, environment: str, request: Rollback) -> StartedDeploy:
    context = service.context
    with context.database.write() as connection:
        made = deploys.rollback(
            connection, context.cipher, context.snapshots, environment, request.to, caller.name, request.run
        )
        audit.record(connection, caller.name, "rollback", environment, deploy=made["id"], source=made["source"])
    service.sender.state()
    service.wake()
    return made


def remove_environment(service: Orchestrator, caller: Operator, environment: str) -> RemovedEnvironment:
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


def show_deploy(service: Orchestrator, number: int) -> DeployRow:
    with service.context.database.read() as connection:
        found = stored.find_deploy(connection, number)
    if found is None:
        raise NotFound(f"There is no deploy {number}")
    return found


def list_deploys(service: Orchestrator, paging: PageRequest, environment: str | None = None) -> Page[ListedDeploy]:
    with service.context.database.read() as connection:
        return stored.list_deploys(connection, paging, environment)


def list_environments(service: Orchestrator, paging: PageRequest) -> Page[ListedEnvironment]:
    with service.context.database.read() as connection:
        return stored.list_environments(connection, paging)


def environment_reach(service: Orchestrator) -> list[EnvironmentReach]:
    with service.context.database.read() as connection:
        return stored.environment_reach(connection)
