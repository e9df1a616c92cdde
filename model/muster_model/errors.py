"""The root of the tree of errors, and the refusal that the model's own rules raise."""

from typing import ClassVar


class FleetError(Exception):
    """An expected fault. Anything else that is raised is a bug, and is logged with its traceback."""

    status: ClassVar[int] = 500


class Refused(FleetError):
    """Input that is malformed, untrusted or past a limit. Trying again will not help."""

    status = 400
