"""Shows nodes with their facts, and retires them."""

from typing_extensions import TypedDict

from muster_orchestrator.inventory.convergence import NodeWithState, describe_with_states
from muster_orchestrator.inventory.facts import Factset, FactValue, fact_of_nodes, read_facts
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.query.selection import select_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest, names_in, page
from muster_orchestrator.trust import audit, members
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedAdmin
from muster_orchestrator.usecases.broadcast import MemberDelivered, broadcast_state
from muster_proto.errors import NotFound


class NodePage(TypedDict):
    """Part of a listing of nodes. `total` counts all that match."""

    items: list[NodeWithState]
    next: str | None
    total: int


def list_nodes(service: Orchestrator, target: str, paging: PageRequest) -> NodePage:
    context = service.context
    with context.database.read() as connection:
        names = select_nodes(connection, target, context.stale_before(), context.cipher)
        described = describe_with_states(connection, names_in(names, paging), context.stale_before())
    return {**page(described, "name", paging), "total": len(names)}


def show_node(service: Orchestrator, name: str) -> NodeWithState:
    with service.context.database.read() as connection:
        describe_node(connection, name, 0)
        return describe_with_states(connection, [name], service.context.stale_before())[0]


def show_facts(service: Orchestrator, name: str) -> Factset:
    with service.context.database.read() as connection:
        describe_node(connection, name, 0)
        facts = read_facts(connection, service.context.cipher, name)
    if facts is None:
        raise NotFound(f"{name} has not sent facts yet")
    return facts


def search_facts(service: Orchestrator, target: str, path: str, paging: PageRequest) -> Page[FactValue]:
    context = service.context
    with context.database.read() as connection:
        names = names_in(select_nodes(connection, target, context.stale_before(), context.cipher), paging)
        return page(fact_of_nodes(connection, context.cipher, path.removeprefix("facts."), names), "node", paging)


def retire_node(service: Orchestrator, caller: LimitedAdmin, name: str) -> MemberDelivered:
    if not caller.has_role("admin"):
        show_node(limits.seen_at(service, caller, "admin"), name)
    with service.context.database.write() as connection:
        members.retire_node(connection, service.context.cipher, name)
        audit.record(connection, caller.name, "retire", name)
    return {"name": name, "delivered": broadcast_state(service)}
