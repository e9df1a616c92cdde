"""Deploys code, rolls it back, and shows what is deployed."""

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store import deploys as stored
from muster_orchestrator.store.deploys import EnvironmentReach, ListedDeploy
from muster_orchestrator.store.paging import Page, PageRequest


def list_deploys(service: Orchestrator, paging: PageRequest, environment: str | None = None) -> Page[ListedDeploy]:
    with service.context.database.read() as connection:
        return stored.list_deploys(connection, paging, environment)


def environment_reach(service: Orchestrator) -> list[EnvironmentReach]:
    with service.context.database.read() as connection:
        return stored.environment_reach(connection)
