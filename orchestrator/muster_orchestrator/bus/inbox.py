"""Stores reports, compile records and events, and acknowledges each only after its commit.

One thread takes all three queues in order of arrival, so a run's record is normally stored before its report. It stores
what has arrived in batches, one transaction each. When a batch fails, it goes through the same deliveries one at a
time: the one at fault is kept as a dead letter, and while the database is down it waits and tries again.
"""

import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from itertools import islice
from typing import Any, Final

import structlog
from google.protobuf.message import Message
from sqlalchemy import Connection

from muster_model.actions import Result
from muster_model.bundles import Bundler
from muster_orchestrator.actions.orders import Order, claim_order
from muster_orchestrator.actions.output import store_progress
from muster_orchestrator.actions.results import store_result
from muster_orchestrator.bus.decoding import compile_of, run_of
from muster_orchestrator.catalogs.records import store_compile
from muster_orchestrator.context import AppContext
from muster_orchestrator.faults import describe_fault
from muster_orchestrator.inventory.activity import count_request
from muster_orchestrator.inventory.facts import store_facts
from muster_orchestrator.inventory.nodes import claim_node, claim_nodes
from muster_orchestrator.inventory.reports import StoredReport, store_reports
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.inventory.workers import note_worker
from muster_orchestrator.jobs.acting import note_too_old
from muster_orchestrator.jobs.store import note_acknowledged, note_reported
from muster_orchestrator.metrics import Metrics
from muster_orchestrator.processors.backlog import queue_reports
from muster_orchestrator.puppet.runs import complete_run
from muster_orchestrator.store.database import DATABASE_DOWN, storable
from muster_orchestrator.store.dead_letters import Letter, add_letters
from muster_orchestrator.store.job_nodes import mark_pulled
from muster_orchestrator.webhooks import queue_webhook
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.floods import FloodMeter
from muster_proto.errors import Refused
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import EnvelopeCodec, VerifiedMessage, claimed_kind
from muster_proto.wire.packing import unpack_facts, unpack_result

PREFETCH: Final = {topology.RECORDS.key: 50, topology.REPORTS.key: 200, topology.EVENTS.key: 500}
FLOOD_BURST: Final = 5000
"""More than the 2,000 reports that an agent keeps while the broker is away."""
FLOOD_RATE: Final = 20
"""Messages a second, which leaves room for one quick action after another."""
BATCH_SECONDS: Final = 0.2
BATCH_BYTES: Final = 100_000
BATCH_MESSAGES: Final = 1000
DATABASE_TRIES: Final = 3
"""A message is at fault when the database has failed on it this often in a row, while it took other writes."""
# What a node or worker said stays true however long it waited in a queue, and storing it twice does nothing.
GRACE_SECONDS: Final = 30 * 86_400.0
NewRuns = list[tuple[Run, StoredReport]]
log = structlog.get_logger()


class Inbox:
    """The consumer of the queues that nodes, workers and gateways write to."""

    def __init__(
        self,
        context: AppContext,
        codec: EnvelopeCodec,
        bus: Bus,
        metrics: Metrics,
        on_stored: Callable[[], None],
        send_order: Callable[[VerifiedMessage[Any], Order], None],
        on_flood: Callable[[str], None],
    ) -> None:
        self._context = context
        self._codec = codec
        self._metrics = metrics
        self._on_stored = on_stored
        self._send_order = send_order
        self._bundler = Bundler()
        self._on_flood = on_flood
        self._batch_size = BATCH_MESSAGES
        self._floods = FloodMeter(FLOOD_BURST, FLOOD_RATE, on_flood)
        self._arrived: queue.SimpleQueue[Delivery] = queue.SimpleQueue()
        self._handlers: dict[type[Message], Callable[[Connection, VerifiedMessage[Any]], Run | Order | None]] = {
            messages.Report: self._report,
            messages.CompileRecord: self._record,
            messages.FactsUpload: self._facts,
            messages.CommandAck: self._acknowledgement,
            messages.ActionRequest: self._action_request,
            messages.ActionProgress: self._action_progress,
            messages.ActionResult: self._action_result,
            messages.WorkerPresence: self._presence,
            messages.FloodNotice: self._flood_notice,
        }
        self.heard_until = 0.0
        """The time, by the monotonic clock, up to which all that was sent has been stored."""
        for name, prefetch in PREFETCH.items():
            bus.consume(name, self._arrive, prefetch)

    def _arrive(self, delivery: Delivery) -> None:
        """For the bus's thread. The excess of a flood goes to dead letters, from which a report can be replayed."""
        if self._floods.admits(delivery):
            self._arrived.put(delivery)
        else:
            self._metrics.refused.inc()
            delivery.reject()

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                held = deque([self._arrived.get(timeout=0.25)])
            except queue.Empty:
                self.heard_until = time.monotonic()
                continue
            taken_at = time.monotonic()
            held.extend(self._arrived.get() for _ in range(self._arrived.qsize()))
            # A queue that has filled its share of prefetch has more waiting in the broker.
            counts = Counter(delivery.queue for delivery in held)
            behind = any(count >= PREFETCH[name] // 2 for name, count in counts.items())
            try:
                while held and not stop.is_set():
                    self._store_some(held, stop)
                    self._on_stored()
            finally:
                # After a fault, the next round must find them: the broker sends no delivery twice on one connection.
                for delivery in held:
                    self._arrived.put(delivery)
            if not behind:
                self.heard_until = taken_at

    def store(self, body: bytes, user: str) -> None:
        """Stores one message from outside the queues, on the caller's thread, or raises."""
        verified = self._codec.read(body, *self._handlers, user=user, grace=GRACE_SECONDS)
        with self._context.database.write() as connection:
            claim_nodes(connection, {_node_of(verified)})
            run = self._handlers[type(verified.message)](connection, verified)
            new = self._store_runs(connection, [run] if isinstance(run, Run) else [])
        self._count(new)
        self._on_stored()

    def _store_some(self, held: deque[Delivery], stop: threading.Event) -> None:
        try:
            new = self._commit(held, BATCH_BYTES)
        except Exception:
            # One at a time finds the message at fault, and ends a deadlock with another replica's batch.
            new = [stored for _ in range(len(held)) for stored in self._store_one(held, stop)]
        self._count(new)

    def _store_one(self, held: deque[Delivery], stop: threading.Event) -> NewRuns:
        """Putting a delivery back would count toward its delivery limit, and lose it in a long outage."""
        tries = 0
        while not stop.is_set():
            try:
                return self._commit(held, 0)
            except Exception as error:
                if isinstance(error, DATABASE_DOWN):
                    log.warning("database_unavailable", reason=str(getattr(error, "orig", error)))
                    tries = tries + 1 if self._context.database.takes_writes() else 0
                    if tries < DATABASE_TRIES:
                        stop.wait(1)
                        continue
                log.exception("message_failed", queue=held[0].queue, sender=held[0].user)
                self._give_up(held.popleft(), error)
                break
        return []

    def _give_up(self, delivery: Delivery, error: Exception) -> None:
        self._metrics.refused.inc()
        try:
            with self._context.database.write() as connection:
                add_letters(connection, self._context.cipher, [_letter(delivery, error)])
        except Exception:
            log.exception("dead_letter_left_with_broker", queue=delivery.queue, sender=delivery.user)
            delivery.reject()
        else:
            delivery.ack()

    def _commit(self, held: deque[Delivery], size: int) -> NewRuns:
        """Stores at least one delivery, in one transaction. If that fails, `held` is as it was."""
        batch = self._open(held, size)
        outcomes: list[Run | Order | Refused | None] = []
        with self._context.database.write() as connection:
            claim_nodes(connection, {_node_of(verified) for verified in batch if isinstance(verified, VerifiedMessage)})
            until = time.monotonic() + BATCH_SECONDS
            for verified in batch:
                outcomes.append(self._handle(connection, verified))
                if time.monotonic() >= until:
                    break
            new = self._store_runs(connection, [outcome for outcome in outcomes if isinstance(outcome, Run)])
            handled = zip(held, outcomes, strict=False)
            refused = [_letter(delivery, outcome) for delivery, outcome in handled if isinstance(outcome, Refused)]
            add_letters(connection, self._context.cipher, refused)
        # What a batch has no time for is opened and locked again by the next, which a slow database would multiply.
        was_cut_short = len(outcomes) < len(batch)
        self._batch_size = len(outcomes) + 1 if was_cut_short else min(2 * self._batch_size, BATCH_MESSAGES)
        for verified, outcome in zip(batch, outcomes, strict=False):
            if isinstance(outcome, Order) and isinstance(verified, VerifiedMessage):
                self._send_order(verified, outcome)
            held.popleft().ack()
        for letter in refused:
            log.warning("message_refused", queue=letter.queue, sender=letter.sender, reason=letter.reason)
            self._metrics.refused.inc()
        return new

    def _count(self, new: NewRuns) -> None:
        for run, stored in new:
            self._metrics.count_run(run, stored)
            log.info("report_stored", node=run.node, run_id=run.run, status=run.status, report=stored.report)

    def _open(self, held: deque[Delivery], size: int) -> list[VerifiedMessage[Any] | Refused]:
        """At least one, and no more once they come to `size` bytes."""
        batch: list[VerifiedMessage[Any] | Refused] = []
        for delivery in islice(held, self._batch_size):
            try:
                batch.append(self._codec.read(delivery.body, *self._handlers, user=delivery.user, grace=GRACE_SECONDS))
            except Refused as refusal:
                batch.append(refusal)
            size -= len(delivery.body)
            if size <= 0:
                break
        return batch

    def _handle(self, connection: Connection, verified: VerifiedMessage[Any] | Refused) -> Run | Order | Refused | None:
        if isinstance(verified, Refused):
            return verified
        try:
            return self._handlers[type(verified.message)](connection, verified)
        except Refused as refusal:
            return refusal

    def _report(self, connection: Connection, verified: VerifiedMessage[messages.Report]) -> Run:
        """It is stored with the others of its batch."""
        report = verified.message
        if verified.sender.role is not Role.GATEWAY:
            return run_of(verified.sender.name, report)
        run = run_of(self._codec.trust.puppet_node(report.node_certificate).name, report, through_gateway=True)
        return complete_run(connection, self._context.cipher, run, report.started)

    def _store_runs(self, connection: Connection, runs: list[Run]) -> NewRuns:
        """Gives those that were new."""
        outcomes = zip(runs, store_reports(connection, self._context.cipher, runs), strict=True)
        new = [(run, stored) for run, stored in outcomes if stored]
        for run, stored in new:
            note_reported(connection, run, stored.report)
            if stored.new_drift:
                detail = {"node": run.node, "report": stored.report, "resources": stored.new_drift[:100]}
                queue_webhook(connection, self._context.settings, "drift", detail)
        # A disabled Puppet agent sends no report, so processors expect none of a skipped run.
        made = [stored.report for run, stored in new if run.status != "skipped"]
        queue_reports(connection, self._context.settings.processor_names, made)
        return new

    def _record(self, connection: Connection, verified: VerifiedMessage[messages.CompileRecord]) -> None:
        store_compile(connection, self._context.cipher, compile_of(verified.message, self._bundler))
        count_request(connection, verified.message)
        if verified.message.through_gateway:
            mark_pulled(connection, verified.message.node, verified.message.run_id, verified.message.requested)

    def _facts(self, connection: Connection, verified: VerifiedMessage[messages.FactsUpload]) -> None:
        node, facts = self._codec.trust.puppet_node(verified.message.node_certificate).name, verified.message.facts
        if claim_node(connection, node):
            store_facts(
                connection, self._context.cipher, node, unpack_facts(facts), min(verified.header.sent, time.time())
            )

    def _acknowledgement(self, connection: Connection, verified: VerifiedMessage[messages.CommandAck]) -> None:
        dropped = verified.message.stage == messages.CommandAck.CANCELLED
        key, node = verified.message.job_id, verified.sender.name
        if key.isalnum() and not note_too_old(connection, self._context.cipher, key, node):
            note_acknowledged(connection, node, key, dropped=dropped)

    def _action_request(
        self, connection: Connection, verified: VerifiedMessage[messages.ActionRequest]
    ) -> Order | None:
        """It is answered after the commit."""
        return claim_order(connection, self._context.cipher, storable(verified.message.job_id), verified.sender.name)

    def _action_progress(self, connection: Connection, verified: VerifiedMessage[messages.ActionProgress]) -> None:
        progress, node = verified.message, verified.sender.name
        store_progress(
            connection, self._context.cipher, storable(progress.job_id), node, progress.sequence, progress.text
        )

    def _action_result(self, connection: Connection, verified: VerifiedMessage[messages.ActionResult]) -> None:
        result = Result(unpack_result(verified.message.value))
        store_result(connection, self._context.cipher, storable(verified.message.job_id), verified.sender.name, result)

    def _presence(self, connection: Connection, verified: VerifiedMessage[messages.WorkerPresence]) -> None:
        note_worker(connection, verified.sender.name, verified.message, verified.header.sent)

    def _flood_notice(self, _: Connection, verified: VerifiedMessage[messages.FloodNotice]) -> None:
        self._on_flood(verified.message.node)


def _letter(delivery: Delivery, error: Exception) -> Letter:
    kind, refused = claimed_kind(delivery.body), isinstance(error, Refused)
    return Letter(delivery.body, delivery.queue, delivery.user, kind, refused, describe_fault(error))


def _node_of(verified: VerifiedMessage[Any]) -> str:
    if isinstance(verified.message, messages.CompileRecord):
        return storable(verified.message.node)
    return verified.sender.name
