"""The refusals of a query."""

from muster_model.errors import Refused


class BadQuery(Refused):
    """A query that is wrong at `position`, which counts characters from 1."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(f"Bad query at position {position}: {problem}")
        self.problem = problem
        self.position = position


def unsupported(part: object) -> Refused:
    return Refused(f"muster cannot answer this part of a PuppetDB query: {str(part)[:200]}")
