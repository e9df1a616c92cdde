"""The faults that services expect, each with a message fit to show to a user and its HTTP status."""

from muster_model.errors import FleetError as FleetError
from muster_model.errors import Refused as Refused


class Unavailable(FleetError):
    """Something that the work needs, such as the broker or a worker, is away. Trying again may help."""

    status = 503


class Unauthenticated(Refused):
    """The caller has not shown who it is."""

    status = 401


class Forbidden(Refused):
    """The caller may not do this."""

    status = 403


class NotFound(Refused):
    """What was named does not exist."""

    status = 404


class Conflict(Refused):
    """The request does not fit the present state of what it would change."""

    status = 409


class TooLarge(Refused):
    """Input that is past a limit of size."""

    status = 413


class AwaitsApproval(Conflict):
    """A change has become a request, which a second person must approve."""

    def __init__(self, message: str, approval: int) -> None:
        super().__init__(message)
        self.approval = approval
