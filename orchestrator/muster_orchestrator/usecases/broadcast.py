"""Spreads a change of the fleet state, and says in the reply whether the broker has it yet."""

from typing_extensions import TypedDict

from muster_orchestrator.service import Orchestrator
from muster_proto.errors import FleetError


class Delivered(TypedDict):
    """`delivered` is false while the broker is away. The change is stored, and spreads once it is back."""

    delivered: bool


class MemberDelivered(Delivered):
    """A change to one member of the fleet. `delivered` is false until the broker is back, if it is away."""

    name: str


def broadcast_state(service: Orchestrator) -> bool:
    """Tells the broker of a committed change at once. When that fails, the orchestrator goes on trying by itself."""
    try:
        service.sender.state()
        service.notify_nodes()
        service.broker_admin.sync_users()
    except FleetError:
        return False
    return service.unready() is None
