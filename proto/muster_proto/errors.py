"""The faults that services expect, each with a message fit to show to a user."""


class FleetError(Exception):
    """The base of them all."""


class Refused(FleetError):
    """Input that is malformed, untrusted or past a limit. Trying again will not help."""


class Unavailable(FleetError):
    """The broker or the orchestrator can't be reached now."""
