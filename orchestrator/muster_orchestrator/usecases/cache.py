"""Clears the catalog cache of the whole fleet."""

from muster_orchestrator.fleet_state import raise_cache_epoch
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust import audit
from muster_orchestrator.usecases.access import Operator
from muster_orchestrator.usecases.broadcast import Delivered, broadcast_state


class CacheCleared(Delivered):
    """The cache's new epoch. `delivered` is false while the broker is away, and workers hear once it is back."""

    epoch: int


def clear_cache(service: Orchestrator, caller: Operator) -> CacheCleared:
    with service.context.database.write() as connection:
        epoch = raise_cache_epoch(connection)
        audit.record(connection, caller.name, "clear cache", "*", epoch=epoch)
    return {"epoch": epoch, "delivered": broadcast_state(service)}
