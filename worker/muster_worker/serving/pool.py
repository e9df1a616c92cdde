"""The threads that serve requests, each with a compile process. There are more while requests wait.

A request goes straight to an idle thread if there is one, and otherwise into the `Backlog`, from which each thread
takes its next. The `grow` thread adds one more each time that the backlog has stood for `grow_seconds`. A thread that
has been idle for `shrink_seconds` ends, down to the least number. One lock guards all of this.
"""

import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

import structlog

from muster_proto.runtime.loops import Supervisor
from muster_worker.compiling.process import CompileProcess
from muster_worker.serving.scheduling import Backlog
from muster_worker.settings import Settings

T = TypeVar("T")

log = structlog.get_logger()


@dataclass(eq=False)
class Slot:
    """The compile processes of one of the pool's threads."""

    process: CompileProcess
    preview_process: CompileProcess
    """Code that is not deployed never runs in a process that makes real catalogs."""
    work: queue.SimpleQueue[Any] = field(default_factory=queue.SimpleQueue)


class Pool(Generic[T]):
    """The threads that serve a worker's requests, more of them while requests wait and fewer when they are idle."""

    def __init__(
        self,
        settings: Settings,
        tasks: Supervisor,
        new_process: Callable[[], CompileProcess],
        serve: Callable[[T, Slot], None],
    ) -> None:
        self._least, self._most = settings.process_range()
        self._settings = settings
        self._new_process = new_process
        self._serve = serve
        self._lock = threading.Condition()
        self._backlog = Backlog[T]()
        self._waiting_since: float | None = None
        self._slots: dict[Slot, threading.Thread] = {}
        self._idle: list[Slot] = []
        self._draining = False
        self._tasks = tasks

    @property
    def size(self) -> int:
        return len(self._slots)

    @property
    def busy(self) -> int:
        return len(self._slots) - len(self._idle)

    def start(self) -> None:
        with self._lock:
            for _ in range(self._least):
                self._add_slot()
        self._tasks.start("grow", self._grow)

    def submit(self, queue_name: str, request: T) -> None:
        with self._lock:
            if self._idle:
                # The one that worked last, so that the others stay idle long enough to go.
                self._idle.pop().work.put(request)
                return
            self._backlog.add(queue_name, request)
            if self._waiting_since is None:
                self._waiting_since = time.monotonic()
                self._lock.notify()

    def drain(self) -> None:
        """Returns when the requests in hand are answered and the processes have ended."""
        with self._lock:
            self._draining = True
            self._lock.notify()
            while self._idle:
                self._idle.pop().work.put(None)
            threads = list(self._slots.values())
        for thread in threads:
            thread.join()

    def _grow(self) -> None:
        with self._lock:
            while not self._draining:
                if self._waiting_since is None or len(self._slots) >= self._most:
                    self._lock.wait()
                elif (left := self._waiting_since + self._settings.grow_seconds - time.monotonic()) > 0:
                    self._lock.wait(left)
                else:
                    self._add_slot()
                    self._waiting_since = time.monotonic()
                    log.info("pool_grew", processes=len(self._slots))

    def _add_slot(self) -> None:
        slot = Slot(self._new_process(), self._new_process())
        self._slots[slot] = self._tasks.start("slot", partial(self._work, slot))

    def _work(self, slot: Slot) -> None:
        try:
            slot.process.start(early=True)
        except (OSError, EOFError) as error:
            log.error("compile_process_not_started", reason=repr(error))
        while request := self._next(slot):
            self._serve(request, slot)
        slot.process.close()
        slot.preview_process.close()

    def _next(self, slot: Slot) -> T | None:
        """None when the slot is to end."""
        self._close_unused(slot)
        with self._lock:
            request = self._backlog.take()
            if not self._backlog:
                self._waiting_since = None
            if request or self._draining:
                return request
            self._idle.append(slot)
        while True:
            try:
                handed: T | None = slot.work.get(timeout=max(self._settings.shrink_seconds, 0.1))
                return handed
            except queue.Empty:
                self._close_unused(slot)
                with self._lock:
                    if slot in self._idle and len(self._slots) > self._least:
                        self._idle.remove(slot)
                        del self._slots[slot]
                        log.info("pool_shrank", processes=len(self._slots))
                        return None

    def _close_unused(self, slot: Slot) -> None:
        slot.process.close_confined(self._settings.shrink_seconds)
        if time.monotonic() - slot.preview_process.used > self._settings.shrink_seconds:
            slot.preview_process.close()
