"""Pins nodes to a branch's environment, and ends such pins."""

import time

from muster_orchestrator.inventory import branch_pins
from muster_orchestrator.inventory.workers import refuse_older_workers
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import BranchPinRow
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.broadcast import Delivered, broadcast_state
from muster_orchestrator.usecases.requests import NewPin
from muster_proto.errors import NotFound


class PinChange(Delivered):
    """The nodes that were pinned or unpinned. `delivered` is false while the broker is away."""

    nodes: list[str]


def list_pins(service: Orchestrator, paging: PageRequest) -> Page[BranchPinRow]:
    with service.context.database.read() as connection:
        return branch_pins.list_pins(connection, paging)


def find_pin(service: Orchestrator, node: str) -> BranchPinRow | None:
    with service.context.database.read() as connection:
        return branch_pins.find_pin(connection, node)


def pin(service: Orchestrator, caller: Operator, request: NewPin) -> PinChange:
    environment, until = request.environment, request.seconds and time.time() + request.seconds
    with service.context.database.write() as connection:
        refuse_older_workers(connection)
        if deployed_version(connection, environment) is None:
            raise NotFound(f"Nothing has been deployed to {environment}")
        names = require_nodes(connection, request.target, service.context.stale_before(), service.context.cipher)
        branch_pins.pin(connection, names, environment, until, request.reason, caller.name)
        audit.record(
            connection, caller.name, "pin", request.target, environment=environment, until=until, nodes=len(names)
        )
    return {"nodes": names, "delivered": broadcast_state(service)}


def unpin(service: Orchestrator, caller: Operator, target: str) -> PinChange:
    with service.context.database.write() as connection:
        names = branch_pins.unpin(
            connection, require_nodes(connection, target, service.context.stale_before(), service.context.cipher)
        )
        audit.record(connection, caller.name, "unpin", target, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}
