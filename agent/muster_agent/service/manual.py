"""A run that someone on the node asks for with `muster agent --once`, and what they hear of it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Final

from msgspec import Struct

from muster_agent.service.protocol import Progress

NOTHING_CHANGED: Final = "Interrupted. Nothing was changed."


class RunRequest(Struct, tag=True):
    """The options of a manual run."""

    noop: bool = False
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()
    environment: str = ""
    variables: dict[bytes, bytes] = {}
    """The caller's environment variables, which facts and commands see."""


class Interrupt(Struct, tag=True):
    """Ctrl-C. The first lets the resource in hand finish, and the second cuts it short."""


class Ended(Struct, tag=True):
    """The last word on a manual run."""

    exit_code: int = 1
    """Puppet's detailed exit status."""
    error: str = ""
    """What went wrong with the run as a whole, and not with one resource."""
    details: bytes = b""
    """The packed report, if a catalog was applied."""


class Interrupted(Exception):
    """The caller gave up before anything was changed."""


class ManualRun:
    """The caller's link to a run. Any thread may call it."""

    def __init__(self, request: RunRequest, tell: Callable[[Progress | Ended], None]) -> None:
        self.request = request
        self.interrupted = False
        self._tell = tell
        self._lock = threading.Lock()
        self._begun = self._ended = False
        self._on_interrupt: Callable[[], None] | None = None

    def say(self, level: str, message: str) -> None:
        self.show(Progress(level, message))

    def show(self, progress: Progress) -> None:
        self._tell(progress)

    def begin(self) -> bool:
        """False if the caller gave up while the run waited for its turn."""
        with self._lock:
            self._begun = not self.interrupted
            return self._begun

    def end(self, ended: Ended) -> None:
        with self._lock:
            repeated, self._ended = self._ended, True
        if not repeated:
            self._tell(ended)

    def interrupt(self) -> None:
        with self._lock:
            again, self.interrupted = self.interrupted, True
            begun = self._begun
            if self._on_interrupt:
                if not again:
                    self.say("status", "Stopping after the step in hand. Press Ctrl-C again to cut that short.")
                self._on_interrupt()
        if not begun:
            self.end(Ended(error=NOTHING_CHANGED))

    def check(self) -> None:
        if self.interrupted:
            raise Interrupted

    @contextmanager
    def interruptible(self, on_interrupt: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self.check()
            self._on_interrupt = on_interrupt
        try:
            yield
        finally:
            with self._lock:
                self._on_interrupt = None
