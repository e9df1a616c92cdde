"""The running orchestrator: its connections to the broker, and the threads that work beside the API.

Each thread repeats one task, so a fault in one holds up no other. `inbox` stores what nodes and workers send. `jobs`
publishes the fleet state and steps each running job, twice a second or when it is woken. `broker` keeps the broker's
users and queues in step with the members. `retention` drops old rows, and the others work through durable tasks such
as plans, pushes and webhooks. What they have to do is in the database, so any replica can do any of it.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final

from cachetools.func import ttl_cache

from muster_orchestrator.bus.broker_admin import BrokerAdmin
from muster_orchestrator.bus.dead_letters import DeadLetters
from muster_orchestrator.bus.floods import FloodGuard
from muster_orchestrator.bus.inbox import Inbox
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.code.libraries import Libraries
from muster_orchestrator.code.plan_tasks import PLANS_AT_ONCE, plan_tasks
from muster_orchestrator.code.previews import WorkerPreviewer
from muster_orchestrator.code.pushes import push_tasks
from muster_orchestrator.code.restoring import recovery_tasks
from muster_orchestrator.code.runbook_catalogue import RunbookCatalogue
from muster_orchestrator.code.serving import BlobServer
from muster_orchestrator.confinement import store_patterns
from muster_orchestrator.context import AppContext
from muster_orchestrator.fleet_state import NODE_STATES_TASK, note_change
from muster_orchestrator.job_runner import JobRunner
from muster_orchestrator.jobs.collectors import run_outdated_collectors
from muster_orchestrator.metrics import DEAD_LETTERS, Metrics
from muster_orchestrator.mounts.server import FileServer
from muster_orchestrator.processors.runner import ProcessorMetrics, ProcessorRunner
from muster_orchestrator.puppetdb.watching import recheck_queries
from muster_orchestrator.retention import apply_retention
from muster_orchestrator.rotation.replica import ReplicaKeys
from muster_orchestrator.rotation.steps import advance
from muster_orchestrator.runbooks.runs import is_any_waiting, stop_abandoned
from muster_orchestrator.store.database import DATABASE_DOWN, increment
from muster_orchestrator.store.dead_letters import count_letters
from muster_orchestrator.store.job_nodes import reset_timeouts
from muster_orchestrator.store.tasks import finish_task, take_task
from muster_orchestrator.task_runner import RENEWAL_SECONDS, TaskRunner
from muster_orchestrator.trust.oidc import Provider
from muster_orchestrator.webhooks import send_webhooks
from muster_proto.amqp.bus import Bus
from muster_proto.errors import FleetError
from muster_proto.runtime.loops import Supervisor

DEPTHS_SECONDS: Final = 5.0
AUDIT_SECONDS: Final = 60.0


class Orchestrator:
    """One running replica. Use cases reach the fleet's state, the broker and the job driver through it."""

    def __init__(self, context: AppContext) -> None:
        self.context = context
        self.whole = self
        """Leads back here from the part of the fleet that a limited role sees."""
        self.keys = ReplicaKeys(context)
        self.codec = self.keys.codec
        self.broker_admin = BrokerAdmin(context, self.codec)
        self.keys.on_change.append(self.broker_admin.reload_trust)
        self.metrics = Metrics(context, self.queue_depths)
        self.file_server = FileServer(context.settings.fileserver_conf)
        self.blob_server = BlobServer(context)
        oidc = context.settings.oidc
        self.provider = Provider(oidc, oidc.dashboard_url or context.settings.operator_url) if oidc.issuer else None
        self._tasks = Supervisor(*DATABASE_DOWN)
        self._stop = self._tasks.stopping
        self._woken = threading.Event()
        self._resumed = threading.Event()
        self._prepared = False
        self._next_audit = time.monotonic() + AUDIT_SECONDS
        self._next_look = 0.0
        self._bus = Bus(context.settings.broker, self.codec.credentials, self._sending_resumed)
        self.sender = Sender(context, self.codec, self._bus)
        # A broker that is short of memory stops reading from publishers, and only acknowledgements can relieve it.
        self._intake = Bus(context.settings.broker, self.codec.credentials, self._connected)
        self.libraries = Libraries(context, self.sender)
        self._floods = FloodGuard(context, self.broker_admin, self.metrics)
        self._inbox = Inbox(
            context, self.codec, self._intake, self.metrics, self.wake, self.sender.order, self._floods.note
        )
        self.runbooks = RunbookCatalogue(self.sender)
        self.dead_letters = DeadLetters(context, self.codec, self._inbox)
        self.plan_queued = threading.Event()
        self._jobs = JobRunner(context, self.sender, self.metrics)
        self._runner = TaskRunner(context.database, lambda: self.is_connected() and not self._stop.is_set())
        self._recent_depths = ttl_cache(maxsize=1, ttl=DEPTHS_SECONDS)(self.broker_admin.queue_depths)
        names = context.settings.processor_names
        counters = ProcessorMetrics(self.metrics.registry, names)
        self._processors = [ProcessorRunner(context, name, self.sender.module_folders, counters) for name in names]

    def start(self) -> None:
        with self.context.database.write() as connection:
            if store_patterns(connection, self.context.settings.confined_environments):
                # Workers' copies of the exports were for the environments that were confined before.
                increment(connection, "exports")
                note_change(connection)
        # Before any message is read, so that revocations are known.
        self.sender.state()
        self._tasks.repeat("inbox", lambda: self._inbox.run(self._stop), 1.0)
        self._tasks.repeat("jobs", self._drive_jobs, 0.5, woken_by=self._woken)
        self._tasks.repeat("broker", self._sync_broker, 1.0)
        self._tasks.repeat("broker audit", self._audit_broker, 1.0)
        self._tasks.repeat("floods", self._floods.act, 2.0, woken_by=self._floods.alarm)
        self._tasks.repeat("webhooks", lambda: send_webhooks(self.context.database, self.context.settings), 1.0)
        self._tasks.repeat("node states", self._notify_when_connected, 1.0)
        self._tasks.repeat("leases", self._runner.renew_leases, RENEWAL_SECONDS)
        self._tasks.repeat("pushes", partial(self._runner.work, push_tasks(self.context, self.sender)), 1.0)
        recoveries = recovery_tasks(self.context, WorkerPreviewer(self.context, self.sender))
        self._tasks.repeat("recovery", partial(self._runner.work, recoveries), 0.5)
        make_plans = partial(self._runner.work, plan_tasks(self.context, self.sender))
        for number in range(PLANS_AT_ONCE):
            self._tasks.repeat(f"plans {number + 1}", make_plans, 2.0, woken_by=self.plan_queued)
        self._tasks.repeat("runbooks", self._offer_runbooks, 2.0)
        self._tasks.repeat("dead letters", self.dead_letters.replay_failed, 60.0)
        self._tasks.repeat("keys", self.keys.keep_current, 1.0)
        self._tasks.repeat("rotation", self._advance_rotation, 2.0)
        self._tasks.repeat("retention", self._run_retention, 600.0)
        self._tasks.repeat("queries", self._recheck_queries, 1.0)
        if self.context.settings.run_collectors:
            self._tasks.repeat("collectors", self._run_collectors, 0.5)
        for processor in self._processors:
            self._tasks.repeat(f"report processor {processor.name}", partial(processor.run, self._stop), 1.0)

    def close(self) -> None:
        self._tasks.stop(5)
        with suppress(*DATABASE_DOWN):
            self._runner.return_leases()
        for processor in self._processors:
            processor.close()
        self._intake.close()
        self._bus.close()
        self.broker_admin.close()

    def repeat(self, name: str, task: Callable[[], object], seconds: float) -> None:
        """For background work that goes through the use cases. It is left undone while the broker is away."""
        self._tasks.repeat(name, lambda: self.is_connected() and task(), seconds)

    def wake(self) -> None:
        """Has the jobs looked at now, rather than at the next tick."""
        self._woken.set()

    def unready(self) -> str | None:
        """Why it can't do its work, if so."""
        if not (self.is_connected() and self._prepared):
            return "There is no connection to the broker"
        if not self.context.database.answers():
            return "The database does not answer"
        return self._tasks.problem()

    def queue_depths(self) -> dict[str, int]:
        """Messages waiting in each queue, a few seconds ago at most. Empty while the broker is away."""
        if not self._bus.ready.is_set():
            return {}
        try:
            depths = dict(self._recent_depths())
        except FleetError:
            return {}
        with suppress(*DATABASE_DOWN), self.context.database.read() as connection:
            depths[DEAD_LETTERS] += count_letters(connection)
        return depths

    def gather_dead_letters(self) -> None:
        """Moves the broker's into the database. While it is away, those that are there can still be dealt with."""
        if self.is_connected():
            with suppress(FleetError):
                self.dead_letters.gather()
            self._recent_depths.cache_clear()

    def notify_nodes(self) -> None:
        """Sends nodes the states that are queued for them. What fails is tried again later."""
        while task := take_task(self.context.database, NODE_STATES_TASK, 10):
            self.sender.send_node_states(task["content"]["nodes"])
            finish_task(self.context.database, task)

    def has_heard_until(self, moment: float) -> bool:
        """Whether it has stored all that was sent before a time by the monotonic clock."""
        return self.is_connected() and self._inbox.heard_until > moment

    def is_connected(self) -> bool:
        return self._bus.ready.is_set() and self._intake.ready.is_set()

    def _sending_resumed(self) -> None:
        self.sender.ask_again()
        self._connected()

    def _connected(self) -> None:
        self._resumed.set()
        self.wake()

    def _drive_jobs(self) -> None:
        # Many reports arrive together, and one look at the jobs serves them all.
        self._stop.wait(max(self._next_look - time.monotonic(), 0))
        self._woken.clear()
        began = time.thread_time()
        try:
            self.sender.state(repeat=self._resumed.is_set())
            if not self.is_connected():
                return
            if self._resumed.is_set():
                with self.context.database.write() as connection:
                    reset_timeouts(connection)
                self._resumed.clear()
            self._jobs.step_all(self._inbox.heard_until)
        except DATABASE_DOWN:
            self._resumed.set()
            raise
        # A look at a job of thousands is costly, and must leave most of the process to storing their reports.
        self._next_look = time.monotonic() + min(0.05 + 10 * (time.thread_time() - began), 5)

    def _offer_runbooks(self) -> None:
        with self.context.database.read() as connection:
            if not (self.is_connected() and is_any_waiting(connection)):
                return
        with self.context.database.write() as connection:
            stop_abandoned(connection)
        self.sender.call_for_runbooks()

    def _recheck_queries(self) -> None:
        recheck_queries(self.context.database, self.context.cipher, time.time())

    def _run_collectors(self) -> None:
        if self.is_connected():
            # Their runs must start from a fleet state that has the changed exports.
            self.sender.state()
            run_outdated_collectors(self.context, time.time())

    def _notify_when_connected(self) -> None:
        if self.is_connected():
            self.notify_nodes()

    def _sync_broker(self) -> None:
        """A broker that won't have the orchestrator may have lost its data, so it is then prepared again."""
        if not self._prepared:
            self.broker_admin.prepare()
            self.broker_admin.sync_users()
            self._bus.start()
            self._intake.start()
            self._prepared = True
        elif not self._bus.ready.wait(5):
            self.broker_admin.prepare()
        self.broker_admin.sync_users()

    def _audit_broker(self) -> None:
        began = time.monotonic()
        if began < self._next_audit or not self.is_connected():
            return
        try:
            self.broker_admin.audit()
        finally:
            # It lists every node, and must take little of a large fleet's broker.
            self._next_audit = began + min(max(AUDIT_SECONDS, 100 * (time.monotonic() - began)), 10 * AUDIT_SECONDS)

    def _advance_rotation(self) -> None:
        for _ in advance(self.context):
            if self._stop.wait(0.01):
                return

    def _run_retention(self) -> None:
        # Reports that waited out a stop must be in before anything is judged by its age.
        if self._stop.wait(60) or self._inbox.heard_until < time.monotonic() - 60:
            return
        for _ in apply_retention(self.context, time.time()):
            if self._stop.wait(0.05):
                return
