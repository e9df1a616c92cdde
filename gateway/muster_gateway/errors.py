"""The answers other than success, each with its HTTP status and Puppet's name for its kind."""

from typing import ClassVar

from muster_proto.errors import FleetError, Refused, Unavailable
from muster_proto.messages import Failure


class Problem(FleetError):
    status: ClassVar[int] = 500
    kind: ClassVar[str] = "RUNTIME_ERROR"


class Forbidden(Problem):
    status = 403
    kind = "FAILED_AUTHORIZATION"


class NotFound(Problem):
    status = 404
    kind = "RESOURCE_NOT_FOUND"


class NoEnvironment(NotFound):
    kind = "ENVIRONMENT_NOT_FOUND"


class TooLarge(Problem):
    status = 413


def error_of(failure: Failure) -> FleetError:
    kinds = {Failure.REFUSED: Refused, Failure.UNAVAILABLE: Unavailable}
    return kinds.get(failure.cause, Problem)(failure.message)
