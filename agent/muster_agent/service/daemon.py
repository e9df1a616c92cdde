"""The agent service: takes commands, keeps the timer, and sends reports."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

import structlog
from google.protobuf.message import Message

from muster_agent.actions.runner import ActionRunner
from muster_agent.facts.settings import FactSettings
from muster_agent.service import timer
from muster_agent.service.catalogs import CatalogSource, Stopping
from muster_agent.service.control import ControlServer
from muster_agent.service.joining import node_membership
from muster_agent.service.journal import JobJournal, Run
from muster_agent.service.manual import Ended, ManualRun
from muster_agent.service.owner import Owner
from muster_agent.service.plugins import PluginStore
from muster_agent.service.release import installed_release
from muster_agent.service.runner import Runner
from muster_agent.service.settings import Settings
from muster_agent.service.spool import Spool
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.rpc import RpcClient
from muster_proto.errors import Conflict, FleetError, Refused, Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.following import KeyFollower
from muster_proto.fleet.membership import Membership
from muster_proto.messages import (
    ActionCommand,
    ActionOrder,
    CancelCommand,
    CatalogAnswer,
    CommandAck,
    NodeState,
    Report,
    RunCommand,
)
from muster_proto.pki.identity import UnknownIssuer
from muster_proto.runtime.loops import Supervisor
from muster_proto.runtime.storage import exclusive_lock
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec, VerifiedMessage

RESULT_LIFETIME: Final = 30 * 24 * HOUR
SPOOL_SECONDS: Final = 60
KINDS: Final[tuple[type[Message], ...]] = (
    RunCommand,
    CancelCommand,
    NodeState,
    CatalogAnswer,
    ActionCommand,
    ActionOrder,
)
STOPPED: Final = "The agent service is stopping. Nothing was changed."
SEND_SECONDS: Final = 15
"""How long a manual run waits for the broker to take its report."""

log = structlog.get_logger()


def serve(settings: Settings, stop: threading.Event) -> None:
    with ExitStack() as locks:
        if _take_over(settings.state_dir, locks, stop) and (membership := node_membership(settings, stop)):
            Agent(settings, membership, stop).run()


def _take_over(folder: Path, locks: ExitStack, stop: threading.Event) -> bool:
    """Waits for a `muster agent --once` that stands in for the service, and whose run may be what started it."""
    while not stop.is_set():
        with ExitStack() as turn:
            try:
                turn.enter_context(exclusive_lock(folder, "once"))
            except Conflict:
                stop.wait(0.2)
                continue
            locks.enter_context(exclusive_lock(folder, "agent"))
            return True
    return False


class Agent:
    """A node's agent. Runs happen one at a time on the main thread, and messages arrive on the bus's."""

    def __init__(self, settings: Settings, membership: Membership, stop: threading.Event) -> None:
        self._settings = settings
        self._stop = stop
        self._wake = threading.Event()
        self._name = membership.credentials.identity.name
        self._queue = membership.queue
        self._release = installed_release()
        self._orchestrator_key = membership.orchestrator_key
        self._codec = codec = EnvelopeCodec(membership.credentials)
        self._client = OrchestratorClient(settings.orchestrators, codec, membership.orchestrator_key)
        self._keys = KeyFollower(settings.orchestrators, codec, membership)
        owner = Owner.of(membership)
        self._spool = Spool(settings.state_dir / "spool", owner)
        self._journal = JobJournal(settings.state_dir / "orders.json", owner)
        self._manual_runs: deque[ManualRun] = deque()
        self._takes_jobs = True
        self._is_running = False
        codec.trust.revoked = frozenset(self._journal.state.revoked)
        broker = settings.broker_for(membership)
        self._bus = Bus(broker, membership.credentials, self._connected)
        self._rpc = RpcClient(self._bus, codec, membership.pool_key)
        self._tasks = Supervisor()
        plugins = self._plugins = PluginStore(settings.state_dir / "plugins", self._client)
        if self._journal.refusal:
            plugins.keep_only(())
        source = CatalogSource(settings, self._rpc, self._journal, plugins)
        self._runner = Runner(owner, source, self._started, self._finished)
        self._actions = ActionRunner(
            settings,
            settings.state_dir / "actions",
            self._bus,
            self._to_orchestrator,
            self._client,
            self._fact_settings,
        )
        self._observe: Callable[[Report, Mapping[str, int]], None] | None = None

    def run(self) -> None:
        """Until it is stopped. A run that is applying its catalog ends first, and so do actions."""
        self._serve_metrics()
        control = ControlServer(self._settings.state_dir, self._take_manual)
        self._actions.recover()
        self._connect()
        self._tasks.repeat("results", self._actions.send_results, SPOOL_SECONDS, woken_by=self._actions.has_results)
        self._tasks.repeat("old actions", self._actions.forget_old, 24 * HOUR)
        self._tasks.start("control", control.serve)
        self._tasks.start("stop", self._wake_when_stopped)
        log.info("agent_started", node=self._name)
        due = time.monotonic() + timer.first_delay(self._settings, self._runner.last_good.load() is not None)
        with suppress(Stopping):
            while not self._stop.is_set():
                self._wake.clear()
                if self._manual_runs:
                    self._run_by_hand(self._manual_runs.popleft())
                    continue
                run = self._journal.next_run()
                if run is None and time.monotonic() >= due:
                    run, due = Run(), time.monotonic() + timer.next_delay(self._settings)
                if run is None:
                    self._wake.wait(min(due - time.monotonic(), HOUR))
                    continue
                self._run(run)
        for manual in list(self._manual_runs):
            manual.end(Ended(error=STOPPED))
        control.close()
        self._actions.close()
        self._close()

    def run_once(self, manual: ManualRun) -> None:
        """Stands in for the service for one run. Commands are left unanswered, so the orchestrator sends them again."""
        self._takes_jobs = False
        self._connect()
        self._run_by_hand(manual)
        self._close()

    def _connect(self) -> None:
        self._report_interrupted()
        self._keys.start(self._tasks)
        self._bus.consume(self._queue, self._receive)
        self._bus.start()
        self._tasks.repeat("reports", self._send_reports, SPOOL_SECONDS, woken_by=self._spool.filled)

    def _connected(self) -> None:
        self._spool.filled.set()
        self._actions.has_results.set()
        self._rpc.resend()

    def _fact_settings(self) -> FactSettings:
        plugins = self._plugins.folder(self._plugins.newest())
        return self._settings.for_facts(self._name, plugins, self._runner.own_environment())

    def _run(self, run: Run) -> Ended:
        with structlog.contextvars.bound_contextvars(run_id=run.job.run_id, node=self._name):
            log.info("run_started", jobs=run.job_ids)
            self._is_running = True
            try:
                return self._runner.run(run)
            finally:
                self._is_running = False

    def _take_manual(self, manual: ManualRun) -> None:
        if self._is_running:
            manual.say("status", "Waiting for the run that is under way")
        self._manual_runs.append(manual)
        self._wake.set()

    def _run_by_hand(self, manual: ManualRun) -> None:
        if not manual.begin():
            return
        run = Run.by_hand(manual, self._runner.own_environment())
        try:
            ended = self._run(run)
        except Stopping:
            manual.end(Ended(error=STOPPED))
            raise
        ends = time.monotonic() + SEND_SECONDS
        while self._spool.holds(run.job.run_id) and time.monotonic() < ends:
            time.sleep(0.02)
        if self._spool.holds(run.job.run_id):
            manual.say("warning", "The broker has not taken the report, which waits on this node")
        manual.end(ended)

    def _close(self) -> None:
        self._runner.close()
        self._bus.flush(5)
        self._bus.close()

    def _serve_metrics(self) -> None:
        if self._settings.metrics_listen:
            from muster_agent.service.metrics import Metrics
            from muster_proto.runtime.monitoring import Monitor

            metrics = Metrics(self._spool.__len__, lambda: self._codec.credentials.identity.not_after)
            self._observe = metrics.observe
            monitor = Monitor(self._settings.metrics_listen, metrics.registry, self._is_ready)
            log.info("metrics_served", url=monitor.url)

    def _is_ready(self) -> bool:
        return self._bus.ready.is_set() and self._tasks.problem() is None

    def _report_interrupted(self) -> None:
        for run in self._journal.interrupted():
            if self._spool.holds(run.job.run_id):
                self._journal.finish(run.job_ids)
            else:
                report = self._runner.new_report(run)
                report.error = "The agent ended in the middle of the run"
                self._finished(report, {})

    def _receive(self, delivery: Delivery, *, has_asked_for_keys: bool = False) -> None:
        try:
            self._handle(self._codec.read(delivery.body, *KINDS, user=delivery.user), delivery.body)
        except Refused as error:
            if isinstance(error, UnknownIssuer) and not has_asked_for_keys:
                self._keys.check_soon(then=lambda: self._receive(delivery, has_asked_for_keys=True))
                return
            log.warning("message_refused", user=delivery.user, reason=str(error))
        except OSError as error:
            log.error("command_not_saved", reason=str(error))
        delivery.ack()

    def _handle(self, verified: VerifiedMessage[Message], envelope: bytes) -> None:
        message = verified.message
        if isinstance(message, CatalogAnswer):
            self._rpc.deliver(verified)
        elif isinstance(message, NodeState):
            self._learn(message)
        elif isinstance(message, ActionCommand):
            self._learn(message.state)
            if self._takes_jobs:
                self._actions.take_command(message)
        elif isinstance(message, ActionOrder):
            self._actions.take_order(message)
        elif isinstance(message, CancelCommand) and not message.probe:
            self._acknowledge(message.job_id, self._journal.cancel(message.job_id, verified.header.expires))
        elif isinstance(message, RunCommand):
            self._learn(message.state)
            if not self._takes_jobs:
                return
            stage = self._journal.accept(VerifiedMessage(verified.sender, verified.header, message), envelope)
            self._acknowledge(message.job_id, stage)
            self._wake.set()

    def _learn(self, state: NodeState) -> None:
        self._journal.learn(state, from_orchestrator=True)
        self._keys.hear_of(state.keys_revision)
        self._codec.trust.revoked = frozenset(self._journal.state.revoked)
        if self._journal.state.frozen:
            self._runner.stop_watching()

    def _acknowledge(self, job_id: str, stage: CommandAck.Stage) -> None:
        self._bus.publish(topology.EVENTS, self._to_orchestrator(CommandAck(job_id=job_id, stage=stage)))

    def _started(self, report: Report) -> None:
        for job_id in report.job_ids:
            self._acknowledge(job_id, CommandAck.STARTED)

    def _finished(self, report: Report, counts: Mapping[str, int]) -> None:
        report.release = self._release
        self._spool.add(report)
        self._journal.finish(report.job_ids)
        if report.source in (Report.LAST_GOOD, Report.NONE) and report.status == Report.FAILED:
            # The fleet may be silent because it has retired the keys that this node holds.
            self._keys.check_soon()
        if self._observe:
            self._observe(report, counts)
        status, source = Report.Status.Name(report.status).lower(), Report.Source.Name(report.source).lower()
        log.info("run_finished", run_id=report.run_id, status=status, catalog=source, error=report.error, **counts)

    def _send_reports(self) -> None:
        try:
            if self._bus.ready.is_set():
                self._spool.empty(self._send_report)
        except (FleetError, OSError) as error:
            log.warning("reports_waiting", count=len(self._spool), reason=str(error))

    def _send_report(self, report: Report) -> None:
        if not self._bus.publish(topology.REPORTS, self._to_orchestrator(report)).result():
            raise Unavailable("The broker has no queue for reports")

    def _wake_when_stopped(self) -> None:
        self._stop.wait()
        self._rpc.close(Stopping())
        self._wake.set()

    def _to_orchestrator(self, message: Message) -> bytes:
        return self._codec.write(message, ORCHESTRATOR, seal_to=self._orchestrator_key, lifetime=RESULT_LIFETIME)
