"""Deploys, the environments that have them, and the pins that give single nodes a deploy's code early.

The node groups are deployed as code is, under the name `NODE_GROUPS`, but are listed with no environment.
"""

import time
from collections.abc import Sequence
from typing import Final

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, func, insert, select, update

from muster_model.groups import NODE_GROUPS
from muster_model.states import DEPLOY_UNFINISHED, DeployState, NodeStatus
from muster_orchestrator.store.database import chunks, fetch_row, fetch_rows, insert_missing, select_rows, upsert
from muster_orchestrator.store.paging import Page, PageRequest, by_name, newest_first
from muster_orchestrator.store.rows import DeployRow, EnvironmentRow
from muster_orchestrator.store.tables import deploys, environments, live_groups, nodes, pins, reports, snapshots

_LAST_STATE: Final = (
    select(deploys.c.state)
    .where(deploys.c.environment == bindparam("environment"), deploys.c.version == bindparam("version"))
    .order_by(deploys.c.id.desc())
    .limit(1)
)
_DEPLOYS: Final = select_rows(deploys, DeployRow)
_WITH_PUPPET: Final = select(environments, snapshots.c.puppet).outerjoin(
    snapshots, snapshots.c.version == environments.c.version
)


class ListedDeploy(DeployRow):
    """A deploy. `live` marks the one that its environment has."""

    live: bool


class ListedEnvironment(EnvironmentRow):
    """An environment. `puppet` is the version of Puppet that it has chosen, if any."""

    puppet: int | None


class EnvironmentReach(EnvironmentRow):
    """An environment, with how many nodes it has, how many have applied its code in full, and how many fail."""

    nodes: int
    current: int
    failed: int


def _live_table(environment: str) -> Table:
    return live_groups if environment == NODE_GROUPS else environments


def add_deploy(
    connection: Connection,
    environment: str,
    version: str,
    state: DeployState,
    *,
    previous: int | None,
    source: str,
    actor: str,
    undoes: int | None = None,
) -> DeployRow:
    adding = insert(deploys).values(
        environment=environment, version=version, previous=previous, state=state, source=source, actor=actor
    )
    adding = adding.values(at=time.time(), undoes=undoes).returning(*_DEPLOYS.selected_columns)
    (row,) = fetch_rows(connection, DeployRow, adding)
    return row


def set_deploy_job(connection: Connection, deploy: int, job: int) -> None:
    connection.execute(update(deploys).where(deploys.c.id == deploy).values(job=job))


def find_deploy(connection: Connection, deploy: int) -> DeployRow | None:
    return fetch_row(connection, DeployRow, _DEPLOYS.where(deploys.c.id == deploy))


def undone_deploy(connection: Connection, rollback: int) -> int | None:
    undone: int | None = connection.scalar(select(deploys.c.undoes).where(deploys.c.id == rollback))
    return undone


def live_deploy(connection: Connection, environment: str) -> DeployRow | None:
    table = _live_table(environment)
    live = select(table.c.deploy).where(table.c.name == environment).scalar_subquery()
    return fetch_row(connection, DeployRow, _DEPLOYS.where(deploys.c.id == live))


def unfinished_deploys(connection: Connection, environment: str | None = None) -> list[DeployRow]:
    """The rollouts that are under way or have halted. An environment has one at most."""
    statement = _DEPLOYS.where(deploys.c.state.in_(DEPLOY_UNFINISHED))
    if environment is not None:
        statement = statement.where(deploys.c.environment == environment)
    return fetch_rows(connection, DeployRow, statement)


def last_deploy_state(connection: Connection, environment: str, version: str) -> DeployState | None:
    """Of the newest deploy of this code."""
    state: DeployState | None = connection.scalar(_LAST_STATE, {"environment": environment, "version": version})
    return state


def unproven_code(connection: Connection) -> list[tuple[str, str]]:
    """Each environment and version that has yet to go live, never did, or was rolled back."""
    newest = select(func.max(deploys.c.id)).group_by(deploys.c.environment, deploys.c.version)
    is_live = exists().where(environments.c.name == deploys.c.environment, environments.c.version == deploys.c.version)
    found = select(deploys.c.environment, deploys.c.version).where(deploys.c.id.in_(newest), ~is_live)
    return [
        (name, version) for name, version in connection.execute(found.where(deploys.c.state != DeployState.DEPLOYED))
    ]


def list_deploys(connection: Connection, paging: PageRequest, environment: str | None = None) -> Page[ListedDeploy]:
    live = select(environments.c.deploy).union_all(select(live_groups.c.deploy))
    statement = _DEPLOYS.add_columns(deploys.c.id.in_(live).label("live"))
    if environment:
        statement = statement.where(deploys.c.environment == environment)
    return newest_first(connection, ListedDeploy, statement, deploys.c.id, paging)


def deployed_version(connection: Connection, environment: str) -> str | None:
    table = _live_table(environment)
    version: str | None = connection.scalar(select(table.c.version).where(table.c.name == environment))
    return version


def switch_environment(connection: Connection, deploy: DeployRow) -> None:
    row = EnvironmentRow(name=deploy["environment"], version=deploy["version"], deploy=deploy["id"], since=time.time())
    upsert(connection, _live_table(row["name"]), [row])


def delete_environment(connection: Connection, environment: str) -> bool:
    """False if there is none of that name."""
    return bool(connection.execute(delete(environments).where(environments.c.name == environment)).rowcount)


def all_environments(connection: Connection) -> list[EnvironmentRow]:
    statement = select_rows(environments, EnvironmentRow).order_by(environments.c.name)
    return fetch_rows(connection, EnvironmentRow, statement)


def environments_ever_deployed(connection: Connection) -> list[str]:
    return list(connection.scalars(select(deploys.c.environment).distinct()))


def list_environments(connection: Connection, paging: PageRequest) -> Page[ListedEnvironment]:
    return by_name(connection, ListedEnvironment, _WITH_PUPPET, environments.c.name, paging)


def puppet_versions(connection: Connection, names: Sequence[str]) -> dict[str, int | None]:
    """The choice of each of these environments that exists."""
    return {row.name: row.puppet for row in connection.execute(_WITH_PUPPET.where(environments.c.name.in_(names)))}


def in_line_with(version: ColumnElement[str]) -> ColumnElement[bool]:
    """A condition on nodes: it has applied this code in full, or a noop of it found nothing to change."""
    noop = select(reports.c.version).where(reports.c.id == nodes.c.report, reports.c.noop, reports.c.pending == 0)
    whole = (nodes.c.status != NodeStatus.FAILED) & ~nodes.c.partial & nodes.c.branch.is_(None)
    return whole & ((nodes.c.version == version) | (noop.correlate(nodes).scalar_subquery() == version))


def environment_reach(connection: Connection) -> list[EnvironmentReach]:
    """The largest first. A deploy that left a node's catalog alone counts for it from its next run."""
    size = func.count(nodes.c.name)
    failing = nodes.c.status == NodeStatus.FAILED
    current = func.count().filter(in_line_with(environments.c.version))
    statement = (
        select(
            environments, size.label("nodes"), current.label("current"), func.count().filter(failing).label("failed")
        )
        .outerjoin(nodes, (nodes.c.environment == environments.c.name) & nodes.c.retired_at.is_(None))
        .group_by(*environments.c)
        .order_by(size.desc(), environments.c.name)
    )
    return fetch_rows(connection, EnvironmentReach, statement)


def nodes_on_current_code(connection: Connection) -> int:
    return sum(environment["current"] for environment in environment_reach(connection))


def pin_nodes(connection: Connection, deploy: DeployRow, names: Sequence[str]) -> None:
    pin = {"environment": deploy["environment"], "version": deploy["version"], "deploy": deploy["id"]}
    # A collector of another environment may be in a rollout of its own.
    insert_missing(connection, pins, [{"node": name, **pin} for name in names])


def pinned_in(connection: Connection, environment: str) -> list[str]:
    return sorted(connection.scalars(select(pins.c.node).where(pins.c.environment == environment)))


def pinned_nodes(connection: Connection, deploy: int) -> list[str]:
    return sorted(connection.scalars(select(pins.c.node).where(pins.c.deploy == deploy)))


def unpin_nodes(connection: Connection, deploy: int, names: Sequence[str]) -> int:
    """Gives how many of them were pinned to the deploy."""
    pinned = delete(pins).where(pins.c.deploy == deploy)
    return sum(connection.execute(pinned.where(pins.c.node.in_(part))).rowcount for part in chunks(names))


def unpin_all(connection: Connection, deploy: int) -> list[str]:
    """Gives the nodes that were pinned to the deploy."""
    return sorted(connection.scalars(delete(pins).where(pins.c.deploy == deploy).returning(pins.c.node)))
