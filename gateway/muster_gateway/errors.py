"""How the fleet's errors are put to Puppet's agents."""

from muster_proto.errors import FleetError, Forbidden, NotFound, Refused, Unavailable
from muster_proto.messages import Failure


class NoEnvironment(NotFound):
    """The agent asked for an environment that is not deployed, which makes it fall back to another."""


def issue_kind(error: FleetError) -> str:
    """Puppet's name for the kind of an error."""
    if isinstance(error, NoEnvironment):
        return "ENVIRONMENT_NOT_FOUND"
    if isinstance(error, NotFound):
        return "RESOURCE_NOT_FOUND"
    if isinstance(error, Forbidden):
        return "FAILED_AUTHORIZATION"
    return "RUNTIME_ERROR"


def error_of(failure: Failure) -> FleetError:
    kinds = {Failure.REFUSED: Refused, Failure.UNAVAILABLE: Unavailable}
    return kinds.get(failure.cause, FleetError)(failure.message)
