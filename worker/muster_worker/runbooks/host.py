"""Takes runbooks that are waiting for a worker, up to a limit, and keeps their leases.

The orchestrator calls for a worker by a flag on the fleet state, which a worker that knows nothing of runbooks passes
over. Each runbook has a thread and a process of its own, and none of the pool's, so one that waits holds up no compile.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Final

import structlog

from muster_model.runbooks import LEASE_SECONDS
from muster_proto.errors import FleetError
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import RunbookCall
from muster_proto.runtime.loops import Supervisor
from muster_worker.compiling.process import Limits
from muster_worker.confining.confinement import Confinement
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.runbooks.turn import Turn
from muster_worker.serving.inputs import InputSource

NONE_WAITING: Final = b"null"

log = structlog.get_logger()


class RunbookHost:
    """The runbooks that one worker is evaluating."""

    def __init__(
        self,
        most: int,
        tasks: Supervisor,
        call: Callable[[RunbookCall], bytes],
        snapshots: Snapshots,
        inputs: InputSource,
        limits: Limits,
        state: FleetStateCache,
        confinement: Confinement,
    ) -> None:
        self._state = state
        self._confinement = confinement
        self._most = most
        self._call = call
        self._snapshots = snapshots
        self._inputs = inputs
        self._limits = limits
        self._turns: set[Turn] = set()
        self._tasks = tasks
        self.called = threading.Event()
        """To be set when the orchestrator says that a runbook is waiting."""

    def start(self) -> None:
        self._tasks.start("runbooks", self._take_when_called)
        self._tasks.repeat("runbook leases", self._keep_all, LEASE_SECONDS / 4)

    def close(self) -> None:
        """A runbook may last for days, so it is handed back and not waited for."""
        self._most = 0
        for turn in self._turns.copy():
            turn.release()

    def _take_when_called(self) -> None:
        while self.called.wait():
            self.called.clear()
            try:
                while self._has_room() and (assignment := self._call(RunbookCall())) != NONE_WAITING:
                    turn = Turn(assignment, self._call, self._limits)
                    self._turns.add(turn)
                    self._tasks.start("runbook", partial(self._see_through, turn))
            except FleetError as error:
                log.warning("runbook_not_taken", reason=str(error))

    def _has_room(self) -> bool:
        return len(self._turns) < self._most

    def _see_through(self, turn: Turn) -> None:
        assignment = turn.assignment
        log.info("runbook_taken", runbook=assignment.number, turn=assignment.turn)
        try:
            if assignment.state_number:
                self._state.at_least(assignment.state_number)
            snapshot = self._snapshots.get(assignment.version)
            turn.run(snapshot, self._inputs.language_settings(assignment.environment, snapshot), self._confinement)
        except (FleetError, OSError) as error:
            # Its lease runs out, which spaces the tries and gives other workers their chance.
            log.warning("runbook_not_started", runbook=assignment.number, reason=str(error))
        finally:
            self._turns.discard(turn)

    def _keep_all(self) -> None:
        for turn in self._turns.copy():
            # This also keeps its code from being pruned.
            self._snapshots.held(turn.assignment.version)
            turn.keep()
