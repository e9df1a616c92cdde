"""Takes the orchestrator's actions, carries each out at most once, and sends their results.

A command says only that a job has something for this node. The node asks for it, and the orchestrator answers with an
order that is sealed to this process, unless the job has given up on the node meanwhile. The journal has the job before
anything is run. So an agent that is killed reports the action as interrupted, and never repeats it.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Final

import structlog
from google.protobuf.message import Message

from muster_agent.actions.journal import ActionJournal
from muster_agent.actions.kinds import PERFORMERS
from muster_agent.actions.output import LiveOutput
from muster_agent.actions.reboot import LeftToNextAgent, await_reboot
from muster_agent.actions.workspace import ActionFailed, Site, Workspace
from muster_agent.facts.settings import FactSettings
from muster_agent.service.settings import Settings
from muster_model.actions import ErrorKind, Result, decode_action
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.errors import Refused
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.messages import ActionCommand, ActionOrder, ActionProgress, ActionRequest, ActionResult
from muster_proto.runtime.loops import upkeep
from muster_proto.wire.packing import expand, pack_result, unpack_result

ACTIONS_AT_ONCE: Final = 16
"""Further ones wait their turn, and that counts toward their time."""
Work = Callable[[Workspace], Result]

log = structlog.get_logger()


class ActionRunner:
    """A node's actions. They run on threads of their own, beside any run. The bus's thread hands it the messages."""

    def __init__(
        self,
        settings: Settings,
        folder: Path,
        bus: Bus,
        seal: Callable[[Message], bytes],
        client: OrchestratorClient,
        fact_settings: Callable[[], FactSettings],
    ) -> None:
        self._journal = ActionJournal(folder)
        self._site = Site(settings, folder, self._journal, client, fact_settings, threading.Event())
        self._bus = bus
        self._seal = seal
        self._threads = ThreadPoolExecutor(ACTIONS_AT_ONCE, "action")
        self._under_way: dict[str, Workspace] = {}
        self._sending = threading.Lock()
        self.has_results = threading.Event()

    def recover(self) -> None:
        """Settles what the last agent left unfinished. Call it before any message is taken."""
        for job in self._journal.interrupted():
            awaited = self._journal.awaited_reboot(job)
            self._begin(ActionOrder(job_id=job), partial(await_reboot, awaited=awaited) if awaited else _interrupted)

    def take_command(self, command: ActionCommand) -> None:
        job = command.job_id
        if workspace := self._under_way.get(job):
            if command.cancel:
                workspace.cancelled.set()
            self._tell(ActionProgress(job_id=job))
        elif command.cancel and self._is_new(job):
            self._begin(ActionOrder(job_id=job), self._cancel_unstarted)
        elif self._is_new(job):
            self._tell(ActionRequest(job_id=job))

    def take_order(self, order: ActionOrder) -> None:
        if self._is_new(order.job_id):
            self._begin(order, partial(self._perform, order))

    def send_results(self) -> None:
        with self._sending, upkeep():
            if self._bus.ready.is_set():
                self._journal.send_results(partial(self._bus.send, topology.REPORTS))

    def forget_old(self) -> None:
        with upkeep():
            self._journal.forget_old()

    def close(self) -> None:
        """Takes no more, and waits for those under way."""
        self._site.stopping.set()
        self._threads.shutdown()
        self.send_results()

    def _is_new(self, job: str) -> bool:
        """An agent that is stopping leaves new jobs to the next one."""
        if not job.isalnum():
            raise Refused("The job's id is malformed")
        return not (job in self._under_way or self._journal.knows(job) or self._site.stopping.is_set())

    def _begin(self, order: ActionOrder, work: Work) -> None:
        job = order.job_id
        live = LiveOutput(lambda sequence, text: self._tell(ActionProgress(job_id=job, sequence=sequence, text=text)))
        workspace = Workspace(self._site, job, time.time() + order.seconds, dict(order.grants), live, threading.Event())
        self._under_way[job] = workspace
        self._threads.submit(self._see_through, workspace, work)

    def _see_through(self, workspace: Workspace, work: Work) -> None:
        job = workspace.job
        try:
            result = work(workspace)
        except LeftToNextAgent:
            return
        except ActionFailed as failed:
            result = failed.result
        except OSError as error:
            result = Result.failure(ErrorKind.NO_RESULT, f"The agent could not go on with it: {error}")
        except Exception as error:
            # Its text may quote a parameter.
            log.error("action_crashed", job_id=job, fault=type(error).__name__)
            result = Result.failure(ErrorKind.NO_RESULT, f"The agent failed with {type(error).__name__}")
        workspace.remove_folder()
        self._journal.finish(job, self._envelope(job, result))
        del self._under_way[job]
        self.has_results.set()
        log.info("action_finished", job_id=job, succeeded=result.ok)

    def _perform(self, order: ActionOrder, workspace: Workspace) -> Result:
        self._journal.start(order.job_id)
        try:
            action = decode_action(expand(order.action))
        except Refused:
            return Result.failure(ErrorKind.AGENT_TOO_OLD, "This node's agent is too old for this kind of action")
        if not self._site.settings.allows(action):
            return Result.failure(ErrorKind.REFUSED, f"The agent's setting actions.allow refuses this {action.kind}")
        log.info("action_started", job_id=order.job_id, kind=action.kind)
        workspace.run_as = action.run_as
        workspace.check()
        return PERFORMERS[type(action)](action, workspace)

    def _cancel_unstarted(self, workspace: Workspace) -> Result:
        self._journal.start(workspace.job)
        return Result.failure(ErrorKind.CANCELLED, "The job was cancelled before this node began")

    def _envelope(self, job: str, result: Result) -> bytes:
        """A result past the fleet's limits would be refused, and the job left waiting."""
        try:
            packed = pack_result(result.value)
            unpack_result(packed)
            return self._seal(ActionResult(job_id=job, value=packed))
        except (Refused, RecursionError, UnicodeError) as error:
            reason = error if isinstance(error, Refused) else "It is nested too deeply, or is not text"
            failure = Result.failure(ErrorKind.OUTPUT_LIMIT, f"It ended, but its result can't be sent. {reason}")
            return self._seal(ActionResult(job_id=job, value=pack_result(failure.value)))

    def _tell(self, message: Message) -> None:
        self._bus.publish(topology.EVENTS, self._seal(message))


def _interrupted(workspace: Workspace) -> Result:
    workspace.end_processes()
    message = "The agent ended in the middle of it. It may have done some or all of its work, and is not run again"
    return Result.failure(ErrorKind.INTERRUPTED, message)
