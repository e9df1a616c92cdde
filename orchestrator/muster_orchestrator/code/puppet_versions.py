"""Gives uploaded code the Puppet version under which it is to be planned or deployed."""

from dataclasses import replace

from sqlalchemy import Connection

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_orchestrator.context import AppContext
from muster_orchestrator.store.deploys import puppet_versions


def snapshot_for(context: AppContext, environment: str, version: str, puppet: int | None = None) -> str:
    """The snapshot with the same files and that Puppet version. Without one, the environment keeps what it has."""
    with context.database.read() as connection:
        uploaded = context.snapshots.require(connection, version)
        puppet = puppet or uploaded.puppet or _kept_version(connection, environment, context.settings.puppet)
    if puppet == uploaded.puppet:
        return version
    chosen = replace(uploaded, puppet=puppet)
    with context.database.write() as connection:
        context.snapshots.store(connection, chosen)
    return chosen.version


def _kept_version(connection: Connection, environment: str, default: int | None) -> int | None:
    """A new environment is most often a branch of production, so it starts with production's."""
    chosen = puppet_versions(connection, (environment, DEFAULT_ENVIRONMENT))
    if environment in chosen:
        return chosen[environment]
    return chosen.get(DEFAULT_ENVIRONMENT) or default
