"""The refusal of a query."""


class QueryError(Exception):
    """A query that is malformed, past a limit, or asks for what muster can't answer."""

    def __init__(self, problem: str, position: int | None = None) -> None:
        """`position` counts the query's characters from 1."""
        super().__init__(problem if position is None else f"Bad query at position {position}: {problem}")
        self.problem = problem
        self.position = position


def unsupported(part: object) -> QueryError:
    return QueryError(f"muster cannot answer this part of a PuppetDB query: {str(part)[:200]}")
