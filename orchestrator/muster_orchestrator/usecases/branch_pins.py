"""Pins nodes to a branch's environment, and ends such pins."""

import time

from muster_model.targets.syntax import quoted
from muster_model.wording import some_names
from muster_orchestrator.code import protection
from muster_orchestrator.code.asking import asking
from muster_orchestrator.inventory import branch_pins
from muster_orchestrator.inventory.groups import Certainties
from muster_orchestrator.inventory.workers import refuse_older_workers
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import BranchPinRow
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.rights import RUN, Attempt, nodes_of, roles_for
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedOperator
from muster_orchestrator.usecases.broadcast import Delivered, broadcast_state
from muster_orchestrator.usecases.requests import NewPin
from muster_proto.errors import Forbidden, NotFound


class PinChange(Delivered):
    """The nodes that were pinned or unpinned. `delivered` is false while the broker is away."""

    nodes: list[str]


def list_pins(service: Orchestrator, paging: PageRequest) -> Page[BranchPinRow]:
    with service.context.database.read() as connection:
        return branch_pins.list_pins(connection, paging)


def find_pin(service: Orchestrator, node: str) -> BranchPinRow | None:
    with service.context.database.read() as connection:
        return branch_pins.find_pin(connection, node)


def pin(service: Orchestrator, caller: LimitedOperator, request: NewPin) -> PinChange:
    environment, until = request.environment, request.seconds and time.time() + request.seconds
    names, cipher = limits.find_nodes(service, caller, request.target), service.context.cipher
    _require_own(service, caller, names, environment)
    asked = request.model_dump() | {"target": _listed(names)}
    with asking(service.context, caller, "pin", asked), service.context.database.write() as connection:
        refuse_older_workers(connection)
        if deployed_version(connection, environment) is None:
            raise NotFound(f"Nothing has been deployed to {environment}")
        protection.admit_pin(connection, cipher, names, environment, request.seconds)
        branch_pins.pin(connection, names, environment, until, request.reason, caller.name)
        audit.record(
            connection, caller.name, "pin", request.target, environment=environment, until=until, nodes=len(names)
        )
    return {"nodes": names, "delivered": broadcast_state(service)}


def unpin(service: Orchestrator, caller: LimitedOperator, target: str) -> PinChange:
    names = limits.find_nodes(service, caller, target)
    _require_own(service, caller, names, None)
    with (
        asking(service.context, caller, "unpin", {"target": _listed(names)}),
        service.context.database.write() as connection,
    ):
        protection.admit_unpin(connection, names)
        names = branch_pins.unpin(connection, names)
        audit.record(connection, caller.name, "unpin", target, nodes=len(names))
    return {"nodes": names, "delivered": broadcast_state(service)}


def _require_own(service: Orchestrator, caller: LimitedOperator, names: list[str], environment: str | None) -> None:
    """A node that is a role's only by a pin has been lent to it, and its holders can't keep it or pass it on."""
    attempt = Attempt(RUN, environment=environment, nodes=names)
    limits.require(service, caller, attempt)
    if not caller.has_role("operator"):
        with service.context.database.read() as connection:
            known = Certainties(connection, service.context.cipher).without_pins()
        if lent := sorted(set(names) - nodes_of(known, roles_for(caller, attempt))):
            raise Forbidden(f"Only a pin gives {some_names(lent)} to {caller.name}, who may therefore not change it")


def _listed(names: list[str]) -> str:
    return ", ".join(map(quoted, names))
