"""The fleet's nodes as people see them."""

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, Final

from sqlalchemy import (
    ColumnElement,
    Connection,
    Update,
    and_,
    bindparam,
    case,
    delete,
    func,
    select,
    type_coerce,
    update,
)

from muster_model.states import NodeStatus
from muster_orchestrator.inventory.topics import NODES, note_topics
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import (
    chunks,
    count_rows,
    fetch_row,
    fetch_rows,
    insert_missing,
    select_rows,
)
from muster_orchestrator.store.rows import NodeRow, NodeSummary
from muster_orchestrator.store.tables import freezes, nodes, pins
from muster_orchestrator.store.transitions import transition
from muster_proto.errors import NotFound

EVERY_NODE: Final = "*"
"""In the table of freezes, it stands for the whole fleet and for nodes yet to join it."""

active: Final = nodes.c.retired_at.is_(None)
is_frozen: Final = select(freezes.c.node).where(freezes.c.node.in_((nodes.c.name, EVERY_NODE))).exists()
is_unwell: Final = nodes.c.status.in_((NodeStatus.NEW, NodeStatus.FAILED, NodeStatus.DISABLED)) | nodes.c.expired
_CLAIM: Final = select(nodes).where(nodes.c.name == bindparam("node"), active).with_for_update()
_CLAIM_SEVERAL: Final = (
    select(nodes).where(nodes.c.name.in_(bindparam("names")), active).order_by(nodes.c.name).with_for_update()
)


class NodeView(NodeSummary):
    """A node. `frozen` is the reason of a freeze on it, and `pinned` the version that a rollout has given it."""

    status: NodeStatus
    frozen: str | None
    pinned: str | None


def shown_status(stale_before: float) -> ColumnElement[NodeStatus]:
    """The last run's status, or `stale` for a node that has not reported since the given time."""
    silent = and_(nodes.c.status != NodeStatus.NEW, nodes.c.reported_at < stale_before)
    return type_coerce(case((silent, NodeStatus.STALE.value), else_=nodes.c.status), nodes.c.status.type)


def describe_nodes(connection: Connection, names: Sequence[str], stale_before: float) -> list[NodeView]:
    """In the order of `names`."""
    everyone = select(freezes.c.reason).where(freezes.c.node == EVERY_NODE).correlate(None).scalar_subquery()
    statement = (
        select_rows(nodes, NodeSummary)
        .add_columns(
            shown_status(stale_before).label("status"),
            func.coalesce(freezes.c.reason, everyone).label("frozen"),
            pins.c.version.label("pinned"),
        )
        .outerjoin(freezes, freezes.c.node == nodes.c.name)
        .outerjoin(pins, pins.c.node == nodes.c.name)
        .where(active)
    )
    found = {
        row["name"]: row
        for part in chunks(names)
        for row in fetch_rows(connection, NodeView, statement.where(nodes.c.name.in_(part)))
    }
    return [found[name] for name in names if name in found]


def describe_node(connection: Connection, name: str, stale_before: float) -> NodeView:
    found = describe_nodes(connection, [name], stale_before)
    if not found:
        raise NotFound(f"No node is named {name!r}")
    return found[0]


def count_by_status(connection: Connection, stale_before: float) -> dict[str, int]:
    shown = select(shown_status(stale_before).label("status")).where(active).subquery()
    counted = connection.execute(select(shown.c.status, func.count()).group_by(shown.c.status))
    found = {row[0]: row[1] for row in counted}
    return {status.value: found.get(status, 0) for status in NodeStatus}


def count_drifted(connection: Connection) -> int:
    return count_rows(connection, nodes, active, nodes.c.drift > 0)


def active_nodes(connection: Connection) -> list[str]:
    return list(connection.scalars(select(nodes.c.name).where(active)))


def pull_only_nodes(connection: Connection) -> list[str]:
    return list(connection.scalars(select(nodes.c.name).where(nodes.c.pull_only)))


def any_node_of(connection: Connection, environment: str) -> str | None:
    name: str | None = connection.scalar(
        select(nodes.c.name).where(active, nodes.c.environment == environment).limit(1)
    )
    return name


def claim_node(connection: Connection, name: str) -> NodeRow | None:
    """An active node's row, locked so that replicas take turns at all that belongs to the node."""
    return fetch_row(connection, NodeRow, _CLAIM, node=name)


def claim_nodes(connection: Connection, names: Collection[str]) -> dict[str, NodeRow]:
    """Like `claim_node`. The locks are taken in one order, so two replicas can't each wait for the other."""
    if not names:
        return {}
    return {row["name"]: row for row in fetch_rows(connection, NodeRow, _CLAIM_SEVERAL, names=list(names))}


def change_nodes(connection: Connection, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Sets columns of each named node, with one statement for all the nodes whose changes are alike."""
    alike: dict[tuple[NodeStatus | None, frozenset[str]], list[dict[str, Any]]] = {}
    for name, values in changes.items():
        row = {"node": name, **values}
        status = NodeStatus(row.pop("status")) if "status" in row else None
        alike.setdefault((status, frozenset(row)), []).append(row)
    for (status, _), rows in alike.items():
        connection.execute(_change(status), rows)


@cache
def _change(status: NodeStatus | None) -> Update:
    statement = update(nodes) if status is None else transition(status)
    return statement.where(nodes.c.name == bindparam("node"))


def add_node(connection: Connection, name: str, extensions: Mapping[str, str], *, pull_only: bool) -> None:
    """It takes the place of a retired node of that name, and updates an active one."""
    now = time.time()
    connection.execute(delete(nodes).where(nodes.c.name == name, nodes.c.retired_at.is_not(None)))
    insert_missing(connection, nodes, [{"name": name, "extensions": {}, "enrolled_at": now, "seen_at": now}])
    values = {"extensions": dict(extensions), "pull_only": pull_only}
    connection.execute(update(nodes).where(nodes.c.name == name).values(**values))
    note_topics(connection, NODES)


def set_pull_only(connection: Connection, name: str, pull_only: bool) -> bool:
    """False when that changes nothing."""
    differing = update(nodes).where(nodes.c.name == name, nodes.c.pull_only != pull_only)
    return bool(connection.execute(differing.values(pull_only=pull_only)).rowcount)


def mark_retired(connection: Connection, name: str) -> None:
    """Also drops the rows that describe only the node's present state."""
    owned = (
        tables.catalogs,
        tables.node_bundles,
        tables.last_changes,
        tables.drifts,
        tables.collectors,
        tables.pins,
        tables.branch_pins,
        tables.freezes,
    )
    for table in owned:
        connection.execute(delete(table).where(table.c.node == name))
    connection.execute(update(nodes).where(nodes.c.name == name).values(retired_at=time.time()))
    note_topics(connection, NODES)


def extensions_of(connection: Connection, names: list[str]) -> dict[str, dict[str, str]]:
    """The certificate extensions of each of these that is an active node."""
    statements = (
        select(*nodes.c["name", "extensions"]).where(active, nodes.c.name.in_(part)) for part in chunks(names)
    )
    found = {row.name: row.extensions for statement in statements for row in connection.execute(statement)}
    return {name: found[name] for name in names if name in found}
