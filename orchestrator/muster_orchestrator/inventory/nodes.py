"""The fleet's nodes as people see them."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Final

from sqlalchemy import ColumnElement, Connection, and_, bindparam, case, func, select, update

from muster_orchestrator.store.database import Record, chunks, fetch_all, fetch_one
from muster_orchestrator.store.tables import freezes, nodes, pins
from muster_proto.errors import NotFound

EVERY_NODE: Final = "*"
"""In the table of freezes, it stands for the whole fleet and for nodes yet to join it."""

active: Final = nodes.c.retired_at.is_(None)
_CLAIM: Final = select(nodes).where(nodes.c.name == bindparam("node"), active).with_for_update()
_CLAIM_SEVERAL: Final = (
    select(nodes).where(nodes.c.name.in_(bindparam("names")), active).order_by(nodes.c.name).with_for_update()
)
_CHANGE: Final = update(nodes).where(nodes.c.name == bindparam("node"))


def shown_status(stale_before: float) -> ColumnElement[str]:
    """The last run's status, or `stale` for a node that has not reported since the given time."""
    return case((and_(nodes.c.status != "new", nodes.c.reported_at < stale_before), "stale"), else_=nodes.c.status)


def describe_nodes(connection: Connection, names: Sequence[str], stale_before: float) -> list[Record]:
    """In the order of `names`. `frozen` is the reason of a freeze, and `pinned` the version of a rollout."""
    hidden = ("status", "retired_at", "converged_version")
    columns: list[ColumnElement[Any]] = [column for column in nodes.c if column.name not in hidden]
    everyone = select(freezes.c.reason).where(freezes.c.node == EVERY_NODE).correlate(None).scalar_subquery()
    statement = (
        select(
            *columns,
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
        for row in fetch_all(connection, statement.where(nodes.c.name.in_(part)))
    }
    return [found[name] for name in names if name in found]


def describe_node(connection: Connection, name: str, stale_before: float) -> Record:
    found = describe_nodes(connection, [name], stale_before)
    if not found:
        raise NotFound(f"No node is named {name!r}")
    return found[0]


def count_by_status(connection: Connection, stale_before: float) -> dict[str, int]:
    shown = select(shown_status(stale_before).label("status")).where(active).subquery()
    counted = connection.execute(select(shown.c.status, func.count()).group_by(shown.c.status))
    return dict.fromkeys(("new", "unchanged", "changed", "failed", "disabled", "stale"), 0) | {
        row[0]: row[1] for row in counted
    }


def claim_node(connection: Connection, name: str) -> Record | None:
    """An active node's row, locked so that replicas take turns at all that belongs to the node."""
    return fetch_one(connection, _CLAIM, node=name)


def claim_nodes(connection: Connection, names: Collection[str]) -> dict[str, Record]:
    """Like `claim_node`. The locks are taken in one order, so two replicas can't each wait for the other."""
    return {row["name"]: row for row in fetch_all(connection, _CLAIM_SEVERAL, names=list(names))} if names else {}


def change_nodes(connection: Connection, changes: Mapping[str, Record]) -> None:
    alike: dict[frozenset[str], list[Record]] = {}
    for name, values in changes.items():
        alike.setdefault(frozenset(values), []).append({"node": name, **values})
    for rows in alike.values():
        connection.execute(_CHANGE, rows)
