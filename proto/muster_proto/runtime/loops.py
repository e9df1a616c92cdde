"""The threads that work in a service's background, and whether they still do."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final

import structlog

from muster_proto.errors import FleetError

MAX_CRASHES: Final = 3
"""A task that meets a bug in this many rounds in a row counts as dead, until a round ends well."""

log = structlog.get_logger()


class Supervisor:
    """Runs a service's background tasks, a thread for each, and names any that has died, for `/ready`.

    `expected` are the errors that only put a periodic task off until its next round, such as a database that is away.
    """

    def __init__(self, *expected: type[Exception], crash_pause: float = 5.0) -> None:
        self.stopping = threading.Event()
        self._expected: tuple[type[Exception], ...] = (FleetError, *expected)
        self._crash_pause = crash_pause
        self._threads: list[threading.Thread] = []
        self._alarms: list[threading.Event] = []
        self._dead: set[str] = set()

    def start(self, name: str, task: Callable[[], object]) -> threading.Thread:
        """Runs a task once. It may return, but if it raises it is dead for good."""
        thread = threading.Thread(target=self._run_once, args=(name, task), name=name, daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()
        return thread

    def repeat(
        self, name: str, task: Callable[[], object], seconds: float, *, woken_by: threading.Event | None = None
    ) -> None:
        """Runs a task now, and again `seconds` after each round, or as soon as `woken_by` is set."""
        alarm = woken_by or threading.Event()
        self._alarms.append(alarm)
        self.start(name, partial(self._run_rounds, name, task, seconds, alarm))

    def problem(self) -> str | None:
        """Why the service is not ready, if one of its tasks is the cause."""
        dead = sorted(self._dead.copy())
        return f"A background task keeps failing, and the log says why: {', '.join(dead)}" if dead else None

    def stop(self, seconds: float) -> None:
        """Starts no further round, and waits at most `seconds` for those under way."""
        self.stopping.set()
        for alarm in self._alarms:
            alarm.set()
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _run_once(self, name: str, task: Callable[[], object]) -> None:
        try:
            task()
        except BaseException:
            log.exception("chore_failed", chore=name)
            self._dead.add(name)

    def _run_rounds(self, name: str, task: Callable[[], object], seconds: float, alarm: threading.Event) -> None:
        crashes = 0
        last_reason = None
        while True:
            alarm.clear()
            if self.stopping.is_set():
                return
            try:
                task()
                crashes = 0
                last_reason = None
            except self._expected as error:
                # A database error's own text quotes the statement's values; that of its cause does not.
                reason = str(getattr(error, "orig", error))
                if reason != last_reason:
                    log.warning("chore_delayed", chore=name, reason=reason)
                crashes = 0
                last_reason = reason
            except Exception:
                log.exception("chore_failed", chore=name)
                crashes += 1
            if crashes >= MAX_CRASHES:
                self._dead.add(name)
            else:
                self._dead.discard(name)
            if crashes:
                # However rare the task, a lasting fault shows soon.
                self.stopping.wait(self._crash_pause)
            else:
                alarm.wait(seconds)


@contextmanager
def upkeep() -> Iterator[None]:
    """For work that the next round makes up for, so that a fault of the fleet or the disk is only logged."""
    try:
        yield
    except (FleetError, OSError) as error:
        log.warning("upkeep_failed", reason=str(error))
