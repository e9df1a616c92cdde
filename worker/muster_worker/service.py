"""The worker: puts its parts together, keeps them current, and drains when told to stop."""

import gc
import os
import socket
import threading
import time
from importlib.metadata import version as release_of
from typing import Final

import structlog

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.floods import ALARM_SECONDS, FloodMeter
from muster_proto.errors import Refused
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.enrolment import join
from muster_proto.fleet.following import KeyFollower
from muster_proto.fleet.membership import Membership
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import FloodNotice, WorkerPresence
from muster_proto.pki.identity import Role
from muster_proto.runtime.loops import Supervisor, upkeep
from muster_proto.runtime.monitoring import Monitor
from muster_proto.runtime.storage import exclusive_lock
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec, new_id
from muster_proto.wire.sealing import Grants, SealKey
from muster_worker.cache.memory import CatalogCache
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.process import CompileProcess, Limits
from muster_worker.compiling.user import compile_user
from muster_worker.confining.confinement import Confinement
from muster_worker.fleet.bundles import ASK_SECONDS, RecordTrimmer
from muster_worker.fleet.groups import GroupVersions
from muster_worker.fleet.inventory import Inventory
from muster_worker.fleet.snapshots import Snapshots
from muster_worker.metrics import Metrics
from muster_worker.runbooks.host import RunbookHost
from muster_worker.serving.catalogs import CatalogService
from muster_worker.serving.dispatcher import RequestDispatcher
from muster_worker.serving.inputs import InputSource
from muster_worker.serving.pool import Pool
from muster_worker.serving.previews import PreviewService
from muster_worker.serving.scheduling import RateLimiter
from muster_worker.settings import Settings

FLOOD_BURST: Final = 500
FLOOD_PREFETCH: Final = 200
"""At the usual few, clearing a flood out of the way would take a round trip to the broker for each message."""
PRESENCE_SECONDS: Final = 4
UPKEEP_SECONDS: Final = 600

log = structlog.get_logger()


def serve(settings: Settings, stop: threading.Event) -> None:
    # Others may pass through the folder but not list it: the compile user needs the snapshots inside.
    with exclusive_lock(settings.state_dir, "worker", 0o711):
        application = settings.application(settings.name or socket.gethostname().lower())
        membership = join(settings.identity_dir or settings.state_dir / "identity", application, stop)
        if membership is None:
            return
        identity = membership.credentials.identity
        if identity.role is not Role.WORKER or not membership.pool_secret:
            raise Refused(f"{identity.name} is not enrolled as a worker: it needs a join token for the worker role")
        Worker(settings, membership).run(stop)


class Worker:
    """One compile worker: its bus, its pool of compile processes, and the state and code that they share."""

    def __init__(self, settings: Settings, membership: Membership) -> None:
        secret = membership.pool_secret
        self._settings = settings
        self._orchestrator_key = membership.orchestrator_key
        self._instance = new_id()
        self._codec = codec = EnvelopeCodec(membership.credentials, SealKey(secret))
        self._client = client = OrchestratorClient(settings.orchestrators, codec, membership.orchestrator_key)
        self._keys = KeyFollower(settings.orchestrators, codec, membership, self._instance)
        self._state = state = FleetStateCache(settings.state_dir / "fleet-state.json", codec, client.state)
        snapshots = self._snapshots = Snapshots(
            settings.state_dir / "snapshots", client, lambda: state.fleet.versions()
        )
        self._bus = Bus(settings.broker_for(membership), membership.credentials, self._connected)
        self._metrics = metrics = Metrics()
        self._tasks = Supervisor()
        self._trimmer = RecordTrimmer(client.held_bundles)
        user = compile_user(settings.compile_user, settings.state_dir / "snapshots")
        self._groups = GroupVersions(settings.state_dir / "groups", client.groups)
        confinement = Confinement(lambda environment: state.fleet.confines(environment), settings, user)
        inventory = Inventory(state, client.inventory)
        inputs = InputSource(settings, codec.trust, confinement, self._groups)
        limits = Limits(
            settings.compile_seconds,
            settings.compile_memory_mb * 2**20,
            user,
            settings.sharing,
            settings.sharing_check_every,
        )
        receipts, memory = Receipts(secret, inventory, snapshots.change), CatalogCache(settings.cache_mb << 20)
        limiter = RateLimiter(settings.requests_per_minute)
        grants = Grants(secret)
        self._keys.on_change += [lambda new: receipts.use(new.pool_secret), lambda new: grants.use(new.pool_secret)]
        catalogs = CatalogService(codec, state, snapshots, inputs, receipts, memory, grants, limiter)
        previews = PreviewService(state, snapshots, inputs)
        self._dispatcher = dispatcher = RequestDispatcher(
            self._bus, codec, membership.orchestrator_key, catalogs, previews, metrics, self._trimmer
        )
        self._pool = pool = Pool(
            settings,
            self._tasks,
            lambda: CompileProcess(limits, confinement, inventory.rows, metrics.count_compile),
            dispatcher.serve,
        )
        self._runbooks = RunbookHost(
            settings.runbooks, self._tasks, client.runbooks, snapshots, inputs, limits, state, confinement
        )
        metrics.processes.set_function(lambda: pool.size)
        metrics.max_processes.set(settings.process_range()[1])
        metrics.busy.set_function(lambda: pool.busy)
        metrics.cache_bytes.set_function(lambda: memory.size)
        metrics.state_number.set_function(lambda: state.fleet.state.number)
        metrics.certificate_expiry.set_function(lambda: codec.credentials.identity.not_after)
        allowance = settings.requests_per_minute
        self._floods = FloodMeter(FLOOD_BURST + allowance, allowance / 60, self._report_flood)
        self._leaving = False
        self._presence = WorkerPresence(
            instance=self._instance,
            host=socket.gethostname(),
            pid=os.getpid(),
            release=release_of("muster"),
            started=time.time(),
            classifies=inputs.has_classifier,
        )
        self._presence.min_processes, self._presence.max_processes = settings.process_range()

    def run(self, stop: threading.Event) -> None:
        bus, name = self._bus, self._codec.credentials.identity.name
        if self._settings.metrics_listen:
            monitor = Monitor(self._settings.metrics_listen, self._metrics.registry, self._is_ready)
            self._presence.metrics_url = monitor.url
        bus.subscribe(topology.STATE, self._take_state)
        for route in topology.COMPILE_ROUTES:
            # Few, so that an idle worker gets the rest. For each process, one is in work, one awaits its
            # confirms, and one waits here: without that last, the pool can't tell that it should grow.
            bus.consume(route.key, self._take_request, 3 * self._presence.max_processes)
        self._pool.start()
        self._keys.start(self._tasks)
        self._runbooks.start()
        bus.start()
        self._tasks.repeat("upkeep", self._keep_current, UPKEEP_SECONDS, woken_by=self._state.changed)
        self._tasks.repeat("bundles", self._trimmer.confirm, ASK_SECONDS)
        gc.freeze()
        log.info("worker_started", name=name, metrics=self._presence.metrics_url)
        while not stop.wait(PRESENCE_SECONDS):
            self._announce()
        log.info("worker_draining")
        self._leaving = True
        bus.stop_consuming()
        self._runbooks.close()
        self._pool.drain()
        self._announce()
        bus.flush(10)
        bus.close()

    def _is_ready(self) -> bool:
        can_serve = self._bus.ready.is_set() and self._state.fleet.state.number > 0
        return can_serve and not (self._tasks.problem() or self._leaving)

    def _connected(self) -> None:
        self._state.mark_unconfirmed()
        self._trimmer.forget()
        self._announce()

    def _take_request(self, delivery: Delivery) -> None:
        if self._settings.requests_per_minute and not self._floods.admits(delivery):
            self._metrics.flooded.inc()
            delivery.ack()
        elif pending := self._dispatcher.accept(delivery):
            self._pool.submit(delivery.queue, pending)

    def _take_state(self, delivery: Delivery) -> None:
        try:
            if self._state.offer(delivery.body, delivery.user).runbook_waiting:
                self._runbooks.called.set()
            self._keys.hear_of(self._state.fleet.state.keys_revision)
        except Refused as error:
            self._keys.check_soon()
            self._metrics.refused.inc()
            log.warning("message_refused", user=delivery.user, reason=str(error))
        delivery.ack()

    def _announce(self) -> None:
        number = self._state.fleet.state.number
        now = WorkerPresence(
            processes=self._pool.size, busy=self._pool.busy, state_number=number, leaving=self._leaving
        )
        now.MergeFrom(self._presence)
        self._tell_orchestrator(now)

    def _report_flood(self, node: str) -> None:
        log.warning("flood_noticed", node=node)
        self._tell_orchestrator(FloodNotice(node=node))
        self._bus.widen(FLOOD_PREFETCH, ALARM_SECONDS)

    def _tell_orchestrator(self, event: WorkerPresence | FloodNotice) -> None:
        # It outlives an outage of the orchestrator as a valid message, so that it doesn't end in dead letters.
        body = self._codec.write(event, ORCHESTRATOR, seal_to=self._orchestrator_key, lifetime=30 * 24 * HOUR)
        self._bus.publish(topology.EVENTS, body)

    def _keep_current(self) -> None:
        """Fetches new code and groups before a node asks for them, and clears out the old."""
        self._bus.ready.wait()
        with upkeep():
            fleet = self._state.at_least(0)
            self._groups.keep_only(fleet.group_versions)
            if version := fleet.version(DEFAULT_ENVIRONMENT, ""):
                self._snapshots.get(version)
            self._snapshots.prune()
