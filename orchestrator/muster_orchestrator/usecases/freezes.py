"""Freezes nodes, and thaws them."""

from muster_orchestrator.fleet_state import queue_node_states
from muster_orchestrator.inventory import freezes
from muster_orchestrator.inventory.nodes import EVERY_NODE
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import FreezeRow
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.broadcast import Delivered, broadcast_state


class FreezeChange(Delivered):
    """The nodes that were frozen or thawed. `delivered` is false while the broker is away."""

    nodes: list[str]


def list_freezes(service: Orchestrator, paging: PageRequest) -> Page[FreezeRow]:
    with service.context.database.read() as connection:
        return freezes.list_freezes(connection, paging)


def freeze(service: Orchestrator, caller: Operator, target: str, reason: str) -> FreezeChange:
    with service.context.database.write() as connection:
        names = require_nodes(connection, target, service.context.stale_before(), service.context.cipher)
        freezes.freeze(connection, [EVERY_NODE] if target.strip() == "*" else names, reason, caller.name)
        queue_node_states(connection, names)
        audit.record(connection, caller.name, "freeze", target, reason=reason, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}


def thaw(service: Orchestrator, caller: Operator, target: str) -> FreezeChange:
    with service.context.database.write() as connection:
        names = freezes.thaw(
            connection, require_nodes(connection, target, service.context.stale_before(), service.context.cipher)
        )
        queue_node_states(connection, names)
        audit.record(connection, caller.name, "thaw", target, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}
