"""Runs a runbook's main body and its background blocks by turns, in an order that a replay repeats.

Each is a greenlet, and runs until it must wait. Those that can go on then do, in the order of their making. When none
can, the journal is asked which steps have ended. So the order follows from the journal alone, and never from a clock.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec
from greenlet import greenlet

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Jump
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.journal import Journal
from muster_language.runbooks.objects import RunbookObject
from muster_language.values import Value
from muster_model.runbooks import Act, NodeValues, Run, Sleep, StepEnd, Wait

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation


@dataclass
class Call:
    """One call of a runbook, with what holds within it."""

    run_as: str | None = None
    futures: list["Future"] = field(default_factory=list)
    """Those that it has put in the background."""


class Future(RunbookObject):
    """A block that runs beside others, and then its value or its error."""

    METHODS = frozenset({"state"})
    FOR_RUBY = ("state",)

    def __init__(self, name: str, work: Callable[[], Value], call: Call) -> None:
        self.name = name
        self.call = call
        self.state = "running"
        self.value: Value = None
        self.error: RunbookError | None = None
        self.is_heeded = False
        self.can_go_on: Callable[[], bool] = lambda: True
        self._work = work
        self.greenlet = greenlet(self._run)

    def _run(self) -> None:
        try:
            self.value = self._work()
            self.state = "done"
        except RunbookError as error:
            self.fail(error)
        except Jump as jump:
            raise jump.misplaced() from None

    def fail(self, error: RunbookError) -> None:
        """If it is waiting, it never goes on."""
        self.state, self.error = "error", error

    def outcome(self) -> Value:
        self.is_heeded = True
        return self.error.as_value() if self.error else self.value

    def __str__(self) -> str:
        return f"Future '{self.name}'"


class Scheduler:
    """The futures of one runbook, and the steps that they are waiting for."""

    def __init__(self, journal: Journal, compilation: "Compilation") -> None:
        self._journal = journal
        self._compilation = compilation
        self._greenlet = greenlet.getcurrent()
        self._futures: list[Future] = []
        self._running: list[Future] = []
        self._open: set[int] = set()
        self._ended: dict[int, NodeValues] = {}
        self.current: Future

    def spawn(self, work: Callable[[], Value], call: Call, name: str | None = None) -> Future:
        future = Future(name or str(len(self._futures)), work, call)
        future.greenlet.parent = self._greenlet
        self._futures.append(future)
        self._running.append(future)
        return future

    def run(self) -> None:
        """Returns when every future has ended. An error that no runbook can catch ends them all."""
        while self._running:
            resumed = False
            for future in list(self._running):
                if future.state == "running" and future.can_go_on():
                    self.current, resumed = future, True
                    self._compilation.depth = 0
                    future.greenlet.switch()
            self._running = [future for future in self._running if future.state == "running"]
            if self._running and not resumed:
                self._await_any()

    def unheeded_failures(self) -> list[Future]:
        return [future for future in self._futures if future.error and not future.is_heeded]

    def _await_any(self) -> None:
        if not self._open:
            raise RunbookError("Each future is waiting for another", "bolt/infinite-wait")
        for ended in msgspec.convert(self._journal.ask(Wait(sorted(self._open))), list[StepEnd]):
            self._open.discard(ended.step)
            self._ended[ended.step] = ended.values

    def start(self, step: Act | Run | Sleep) -> int:
        position = self._journal.position
        self._journal.ask(step)
        self._open.add(position)
        return position

    def has_ended(self, step: int) -> bool:
        return step in self._ended

    def forget(self, step: int) -> None:
        self._open.discard(step)
        self._ended.pop(step, None)

    def perform(self, step: Act | Run | Sleep) -> NodeValues:
        position = self.start(step)
        if self._is_within_ruby():
            while not self.has_ended(position):
                self._await_any()
        else:
            self.wait_until(lambda: self.has_ended(position))
        return self._ended.pop(position)

    def wait_until(self, condition: Callable[[], bool]) -> None:
        if self._is_within_ruby():
            raise PuppetError("A runbook can't wait for futures from within a Ruby function")
        compilation = self._compilation
        state = compilation.depth, compilation.place, compilation.output
        self.current.can_go_on = condition
        self._greenlet.switch()
        compilation.depth, compilation.place, compilation.output = state

    def _is_within_ruby(self) -> bool:
        """All calls into Ruby share one stack, so no other future may run until this one's have returned."""
        return "ruby" in vars(self._compilation) and bool(self._compilation.ruby.calls)
