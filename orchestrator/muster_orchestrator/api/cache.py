"""The catalog cache."""

from fastapi import APIRouter

from muster_orchestrator.api.access import Operator
from muster_orchestrator.usecases import cache
from muster_orchestrator.web import Service

router = APIRouter(tags=["cache"])


@router.post("/cache/clear")
def clear_cache(service: Service, caller: Operator) -> cache.CacheCleared:
    """Voids every receipt and cached catalog, so that each node's next run compiles. It starts no run."""
    return cache.clear_cache(service, caller)
