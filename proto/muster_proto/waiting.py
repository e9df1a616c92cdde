"""Lets a thread that must not block try work which seldom does."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final

_may_wait: Final = ContextVar("may_wait", default=True)


class WouldWait(Exception):
    """The work has to be done again, by a thread that may wait."""


@contextmanager
def without_waiting() -> Iterator[None]:
    token = _may_wait.set(False)
    try:
        yield
    finally:
        _may_wait.reset(token)


def before_waiting() -> None:
    """Comes before a step that needs the network, another process, or a lock that is held for those."""
    if not _may_wait.get():
        raise WouldWait
