"""Keeps the answer to a costly query for as long as the run has changed nothing."""

from collections.abc import Callable
from typing import Generic, TypeVar

from muster_agent.resource import Context

Answer = TypeVar("Answer")


class Observed(Generic[Answer]):
    """A query whose answer is kept until the run next changes something."""

    def __init__(self, context: Context, query: Callable[[], Answer]) -> None:
        self._context = context
        self._query = query
        self._kept: tuple[int, Answer] | None = None

    def get(self) -> Answer:
        if self._kept is None or self._kept[0] != self._context.performed:
            self._kept = (self._context.performed, self._query())
        return self._kept[1]

    def forget(self) -> None:
        self._kept = None
