"""Words for why a piece of work failed, fit to store and to show."""

from muster_orchestrator.store.database import storable
from muster_proto.errors import FleetError


def describe_fault(error: Exception) -> str:
    """An unexpected error is only named, since its own text may quote a secret."""
    if isinstance(error, FleetError):
        return storable(str(error))
    return f"The orchestrator met an unexpected {type(error).__name__}, and its log has the place"
