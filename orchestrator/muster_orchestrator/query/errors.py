"""The error for a query that can't be parsed."""

from muster_proto.errors import Refused


class BadQuery(Refused):
    """A query that is wrong at `position`, which counts characters from 1."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"Bad query at position {position}: {problem}")
        self.position = position
