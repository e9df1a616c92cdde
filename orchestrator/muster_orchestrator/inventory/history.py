"""Answers which nodes have a resource, and when it last changed on each."""

from sqlalchemy import Connection, and_, select

from muster_orchestrator.inventory.resources import resource_id, split_reference
from muster_orchestrator.store.database import Record
from muster_orchestrator.store.paging import PageRequest, by_name
from muster_orchestrator.store.tables import last_changes, node_resources
from muster_proto.errors import Refused


def resource_history(connection: Connection, reference: str, paging: PageRequest) -> Record:
    if "[" not in reference or not reference.endswith("]"):
        raise Refused(f"A resource is written Type[title], such as File[/etc/motd], not {reference!r}")
    same = and_(last_changes.c.node == node_resources.c.node, last_changes.c.resource == node_resources.c.resource)
    statement = (
        select(
            node_resources.c.node,
            last_changes.c.at.label("changed_at"),
            last_changes.c.kind.label("cause"),
            last_changes.c.report,
            last_changes.c.drifts,
        )
        .outerjoin(last_changes, same)
        .where(node_resources.c.resource == resource_id(*split_reference(reference)))
    )
    return by_name(connection, statement, node_resources.c.node, paging)
