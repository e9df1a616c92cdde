"""The refusals that a caller can act on, each with its HTTP status."""

from typing import ClassVar


class Refusal(Exception):
    """Its text is meant for the person who asked."""

    status: ClassVar[int] = 400


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class Unavailable(Refusal):
    status = 503


class BadQuery(Refusal):
    """`position` counts characters from 1."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"Bad query at position {position}: {problem}")
        self.position = position
