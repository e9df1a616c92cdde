"""Which revision of the fleet's keys each member has taken up."""

import time
from typing import Final

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.tables import certificates, key_holders, nodes, workers

FORGOTTEN_SECONDS: Final = 86_400.0


def note_holder(connection: Connection, name: str, instance: str, revision: int) -> None:
    upsert(connection, key_holders, [{"name": name, "instance": instance, "revision": revision, "at": time.time()}])
    if instance:
        is_gone = (key_holders.c.instance != "") & key_holders.c.instance.not_in(select(workers.c.id))
        connection.execute(delete(key_holders).where(is_gone, key_holders.c.at < time.time() - FORGOTTEN_SECONDS))


def forget_holder(connection: Connection, name: str) -> None:
    connection.execute(delete(key_holders).where(key_holders.c.name == name))


def nodes_behind(connection: Connection, revision: int, *, with_puppets: bool) -> list[str]:
    """`with_puppets` also counts those that run Puppet's agent, unless they have no certificate here."""
    is_member = exists().where(certificates.c.name == nodes.c.name, certificates.c.revoked_at.is_(None))
    behind = select(nodes.c.name).where(nodes.c.retired_at.is_(None), is_member, ~_holds(nodes.c.name, revision))
    return list(connection.scalars((behind if with_puppets else behind.where(~nodes.c.pull_only)).order_by("name")))


def services_behind(connection: Connection, role: str, revision: int) -> list[str]:
    """Those of a role whose certificates are still good."""
    is_good = certificates.c.revoked_at.is_(None) & (certificates.c.expires_at > time.time())
    behind = select(certificates.c.name).where(certificates.c.role == role, ~_holds(certificates.c.name, revision))
    return list(connection.scalars(behind.where(is_good).distinct().order_by("name")))


def instances_holding(connection: Connection, revision: int) -> set[tuple[str, str]]:
    holding = select(key_holders.c.name, key_holders.c.instance).where(key_holders.c.instance != "")
    return {(row.name, row.instance) for row in connection.execute(holding.where(key_holders.c.revision >= revision))}


def _holds(name: ColumnElement[str], revision: int) -> ColumnElement[bool]:
    return exists().where(key_holders.c.name == name, key_holders.c.revision >= revision)
