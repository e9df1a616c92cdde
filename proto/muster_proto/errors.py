"""The faults that services expect, each with a message fit to show to a user and its HTTP status."""

from typing import ClassVar


class FleetError(Exception):
    """An expected fault. Anything else that is raised is a bug, and is logged with its traceback."""

    status: ClassVar[int] = 500


class Unavailable(FleetError):
    """Something that the work needs, such as the broker or a worker, is away. Trying again may help."""

    status = 503


class Refused(FleetError):
    """Input that is malformed, untrusted or past a limit. Trying again will not help."""

    status = 400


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
