"""Verifies a delivery, has it answered, and settles it once the broker holds the answer.

Most requests come with a receipt that holds, and handing one to another thread costs as much as checking it. So
`accept`, on the bus's thread, verifies each request and answers those that need no waiting. The rest go to the pool,
whose threads call `serve` with what `accept` has already worked out.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

import structlog
from google.protobuf.message import Message

from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.rpc import asker_deadline
from muster_proto.errors import Refused
from muster_proto.messages import (
    CatalogRequest,
    CompileRecord,
    Failure,
    LocateRequest,
    ParameterRequest,
    PreviewRequest,
    ValidateRequest,
)
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec, VerifiedMessage
from muster_worker.compiling.process import ProcessCrashed
from muster_worker.compiling.records import RequestFailed
from muster_worker.fleet.bundles import RecordTrimmer
from muster_worker.metrics import Metrics
from muster_worker.serving.catalogs import CatalogService
from muster_worker.serving.exchange import CatalogExchange
from muster_worker.serving.locations import LocationService
from muster_worker.serving.parameters import ParameterService
from muster_worker.serving.pool import Slot
from muster_worker.serving.previews import PreviewService

TRIES: Final = 4
"""Below the queues' delivery limit, so that the sender is told before its request goes to dead letters."""
RECORD_LIFETIME: Final = 30 * 24 * HOUR
NODE_REQUESTS: Final[tuple[type[Message], ...]] = (CatalogRequest, ParameterRequest, LocateRequest)
PREVIEW_REQUESTS: Final[tuple[type[Message], ...]] = (PreviewRequest, ValidateRequest)

Outgoing = list[tuple[topology.Route, bytes]]

log = structlog.get_logger()


class PendingRequest(NamedTuple):
    """A verified request that needs a thread of the pool."""

    delivery: Delivery
    verified: VerifiedMessage[Any]
    exchange: CatalogExchange | None
    """For a node's request for its catalog."""
    deadline: float
    """When its sender stops waiting, by the monotonic clock."""


@dataclass(frozen=True)
class RequestDispatcher:
    """Takes each request from its delivery to the service for its kind, and the answer back to the broker."""

    bus: Bus
    codec: EnvelopeCodec
    orchestrator_key: bytes
    catalogs: CatalogService
    previews: PreviewService
    metrics: Metrics
    trimmer: RecordTrimmer

    def accept(self, delivery: Delivery) -> PendingRequest | None:
        """For the bus's thread. It gives None for a delivery that it has dealt with."""
        with self._settling_faults(delivery):
            kinds = PREVIEW_REQUESTS if delivery.queue == topology.PREVIEWS.key else NODE_REQUESTS
            verified: VerifiedMessage[Any] = self.codec.read(delivery.body, *kinds, user=delivery.user)
            if not isinstance(verified.message, CatalogRequest):
                return PendingRequest(delivery, verified, None, asker_deadline(delivery, verified.header))
            exchange = CatalogExchange(verified)
            if delivery.earlier_tries or not self.catalogs.answer_if_unchanged(exchange):
                return PendingRequest(delivery, verified, exchange, asker_deadline(delivery, verified.header))
            self._note_wait(delivery, verified)
            _when_confirmed(self.bus.publish_all(self._outcome(exchange)), delivery.ack, delivery.retry)
        return None

    def serve(self, request: PendingRequest, slot: Slot) -> None:
        """For a thread of the pool."""
        delivery, given_up = request.delivery, None
        if time.monotonic() > request.deadline:
            self.metrics.abandoned.inc()
            delivery.ack()
            return
        if delivery.earlier_tries >= TRIES:
            message = f"The request was given up after {TRIES} tries: its compile kept dying"
            given_up = RequestFailed(Failure.CRASHED, message)
        with self._settling_faults(delivery):
            self._note_wait(delivery, request.verified)
            sent = self.bus.publish_all(self._answer(request, slot, given_up))
            _when_confirmed(sent, delivery.reject if given_up else delivery.ack, delivery.retry)

    @contextmanager
    def _settling_faults(self, delivery: Delivery) -> Iterator[None]:
        """A refused message goes to dead letters. After any other fault it goes back to its queue, for another try."""
        try:
            yield
        except Refused as error:
            self.metrics.refused.inc()
            log.warning("message_refused", user=delivery.user, reason=str(error))
            delivery.reject()
        except Exception as error:
            self.metrics.crashes.inc()
            expected = isinstance(error, ProcessCrashed)
            reason = str(error) if expected else ""
            log.error("request_crashed", user=delivery.user, reason=reason, exc_info=not expected)
            delivery.retry()

    def _answer(self, request: PendingRequest, slot: Slot, given_up: RequestFailed | None) -> Outgoing:
        verified, message = request.verified, request.verified.message
        if request.exchange:
            names_environment = message.command or (message.preview and message.check_environment)
            process = slot.preview_process if names_environment else slot.process
            self.catalogs.answer(request.exchange, process, given_up)
            return self._outcome(request.exchange)
        if isinstance(message, LocateRequest):
            locations = LocationService(self.catalogs.state, self.catalogs.snapshots, self.catalogs.inputs)
            return [] if given_up else [self._reply(verified, locations.locate(message))]
        if isinstance(message, ParameterRequest):
            parameters = ParameterService(self.catalogs.state, self.catalogs.snapshots, self.catalogs.inputs)
            return [self._reply(verified, parameters.check(message, slot.process, given_up))]
        if isinstance(message, ValidateRequest):
            return [self._reply(verified, self.previews.validate(message, slot.preview_process, given_up))]
        answer = self.previews.compile(message, slot.preview_process, given_up)
        self.metrics.previews.inc()
        return [self._reply(verified, answer)]

    def _note_wait(self, delivery: Delivery, verified: VerifiedMessage[Message]) -> None:
        self.metrics.queue_seconds.labels(delivery.queue.rpartition(".")[2]).observe(verified.waited)

    def _outcome(self, exchange: CatalogExchange) -> Outgoing:
        reply, record = self._reply(exchange.verified, exchange.answer), exchange.record()
        if record is None:
            return [reply]
        result = CompileRecord.Result.Name(record.result).lower()
        self.metrics.requests[result].inc()
        if record.result == CompileRecord.COMPILED:
            self.metrics.compile_seconds.observe(record.compile_seconds)
            if not exchange.answer.catalog.HasField("receipt"):
                self.metrics.uncacheable.inc()
        log.info("catalog", run_id=record.run_id, node=record.node, result=result, why=list(record.why))
        self.trimmer.trim(record)
        body = self.codec.write(record, ORCHESTRATOR, seal_to=self.orchestrator_key, lifetime=RECORD_LIFETIME)
        return [(topology.RECORDS, body), reply]

    def _reply(self, verified: VerifiedMessage[Message], answer: Message) -> tuple[topology.Route, bytes]:
        return topology.answer_route(verified.sender, verified.header.inbox), self.codec.answer(verified, answer)


def _when_confirmed(sent: list[Future[bool]], confirmed: Callable[[], None], lost: Callable[[], None]) -> None:
    if not sent:
        confirmed()
        return
    sent[0].add_done_callback(lambda first: lost() if first.exception() else _when_confirmed(sent[1:], confirmed, lost))
