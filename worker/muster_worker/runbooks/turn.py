"""One worker's turn at one runbook: it starts the process, and carries its questions to the orchestrator."""

import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Final

import msgspec
import structlog

from muster_language import Settings
from muster_model.runbooks import Assignment
from muster_proto.errors import FleetError, Refused, Unavailable
from muster_proto.fleet.https import OrchestratorRefused
from muster_proto.messages import RunbookCall
from muster_proto.runtime.children import Child, python_command
from muster_worker.compiling.process import Limits
from muster_worker.confining.confinement import CannotConfine, Confinement
from muster_worker.fleet.snapshots import Snapshot
from muster_worker.runbooks import protocol

COMPILES_A_REQUEST: Final = 10
"""Between two requests a runbook may compute for as long as this many compiles, since an apply block is many."""
RETRY_SECONDS: Final = 1.0
SHORTEST_PAUSE: Final = 0.03
LONGEST_PAUSE: Final = 2.0

Process = Child[protocol.ToProcess, protocol.FromProcess]

log = structlog.get_logger()


class _Pending(msgspec.Struct):
    """All that the worker reads of an answer."""

    pending: bool = False


class Turn:
    """A runbook in this worker's hands. `keep` and `release` are for any thread."""

    def __init__(self, assignment: bytes, call: Callable[[RunbookCall], bytes], limits: Limits) -> None:
        self._document = assignment
        self.assignment = msgspec.json.decode(assignment, type=Assignment)
        self._call = call
        self._limits = limits
        self._over = threading.Event()
        self._process: Process | None = None

    def run(self, snapshot: Snapshot, settings: Settings, confinement: Confinement) -> None:
        """Returns when the runbook has ended, or is no longer this worker's."""
        try:
            process = self._process = self._start(snapshot, settings.environment, confinement)
        except CannotConfine as refusal:
            self._fail(str(refusal))
            return
        seconds = self._limits.seconds * COMPILES_A_REQUEST
        try:
            process.pipe.send(protocol.Start(str(snapshot.folder), settings, self._document, self._limits.memory))
            while isinstance(said := process.pipe.receive(time.monotonic() + seconds), protocol.Ask):
                process.pipe.send(protocol.Reply(self._answer(said.question)))
            if said.fault:
                log.error("runbook_fault", runbook=self.assignment.number, fault=said.fault, trace=said.trace)
                self._fail(f"The evaluator failed with {said.fault}. The worker's log has the place")
        except TimeoutError:
            self._fail(f"It computed for more than {seconds:g} seconds without a step")
        except (EOFError, OrchestratorRefused):
            self.release()
        except Refused as error:
            self._fail(f"A step can't be sent. {error}")
        finally:
            process.close()

    def keep(self) -> None:
        """Renews the lease, and ends the process if the runbook was cancelled or given to another."""
        try:
            self._say(RunbookCall.KEEP)
        except OrchestratorRefused:
            self._end()
        except Unavailable:
            pass

    def release(self) -> None:
        """If this is lost, the lease runs out."""
        if not self._over.is_set():
            self._end()
            with suppress(FleetError):
                self._say(RunbookCall.RELEASE)

    def _start(self, snapshot: Snapshot, environment: str, confinement: Confinement) -> Process:
        command = python_command("-m", "muster_worker.runbooks.child")
        if confinement.applies(environment):
            return confinement.start(command, protocol.FromProcess, environment, str(snapshot.folder))
        return Child(command, protocol.FromProcess, self._limits.user)

    def _fail(self, reason: str) -> None:
        with suppress(FleetError):
            self._say(RunbookCall.FAIL, reason=reason)

    def _end(self) -> None:
        self._over.set()
        if self._process:
            self._process.signal(signal.SIGKILL)

    def _answer(self, question: bytes) -> bytes:
        """Asking twice does no harm, so it waits out any outage. The longer a step takes, the less often it asks."""
        began, pause = time.monotonic(), 0.0
        while not self._over.wait(pause):
            try:
                answer = self._say(RunbookCall.ASK, question=question)
            except Unavailable:
                pause = RETRY_SECONDS
                continue
            if not msgspec.json.decode(answer, type=_Pending).pending:
                return answer
            pause = min(SHORTEST_PAUSE + (time.monotonic() - began) / 5, LONGEST_PAUSE)
        raise EOFError

    def _say(self, purpose: RunbookCall.Purpose, *, question: bytes = b"", reason: str = "") -> bytes:
        number, turn = self.assignment.number, self.assignment.turn
        return self._call(RunbookCall(purpose=purpose, number=number, turn=turn, question=question, reason=reason))
