"""Freezes nodes, and thaws them."""

from muster_orchestrator.fleet_state import queue_node_states
from muster_orchestrator.inventory import freezes
from muster_orchestrator.inventory.nodes import EVERY_NODE
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import FreezeRow
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.rights import RUN, Attempt
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedOperator
from muster_orchestrator.usecases.broadcast import Delivered, broadcast_state
from muster_proto.errors import Forbidden


class FreezeChange(Delivered):
    """The nodes that were frozen or thawed. `delivered` is false while the broker is away."""

    nodes: list[str]


def list_freezes(service: Orchestrator, paging: PageRequest) -> Page[FreezeRow]:
    with service.context.database.read() as connection:
        return freezes.list_freezes(connection, paging)


def freeze(service: Orchestrator, caller: LimitedOperator, target: str, reason: str) -> FreezeChange:
    names = _own_nodes(service, caller, target)
    is_whole_fleet = target.strip() == "*" and caller.has_role("operator")
    with service.context.database.write() as connection:
        freezes.freeze(connection, [EVERY_NODE] if is_whole_fleet else names, reason, caller.name)
        queue_node_states(connection, names)
        audit.record(connection, caller.name, "freeze", target, reason=reason, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}


def thaw(service: Orchestrator, caller: LimitedOperator, target: str) -> FreezeChange:
    names = _own_nodes(service, caller, target)
    with service.context.database.write() as connection:
        if not caller.has_role("operator") and freezes.is_fleet_frozen(connection):
            raise Forbidden("The whole fleet is frozen, so only an operator with no limits can thaw a node")
        names = freezes.thaw(connection, names)
        queue_node_states(connection, names)
        audit.record(connection, caller.name, "thaw", target, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}


def _own_nodes(service: Orchestrator, caller: LimitedOperator, target: str) -> list[str]:
    names = limits.find_nodes(service, caller, target)
    limits.require(service, caller, Attempt(RUN, nodes=names))
    return names
