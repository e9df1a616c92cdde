"""Verifies a delivery, has it answered, and settles it once the broker holds the answer."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Final

import structlog
from google.protobuf.message import Message

from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.errors import Refused
from muster_proto.messages import (
    CatalogAnswer,
    CatalogRequest,
    CompileRecord,
    Failure,
    LocateRequest,
    PreviewRequest,
    ValidateRequest,
)
from muster_proto.waiting import WouldWait, without_waiting
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec, VerifiedMessage
from muster_worker.compiling.order import Failed, Order, Product
from muster_worker.compiling.process import Crashed
from muster_worker.metrics import Metrics
from muster_worker.serving.catalogs import CatalogService
from muster_worker.serving.locations import LocationService
from muster_worker.serving.pool import Slot
from muster_worker.serving.previews import PreviewService

TRIES: Final = 4
"""Below the queues' delivery limit, so that the sender is told before its request goes to dead letters."""
RECORD_LIFETIME: Final = 30 * 24 * HOUR

Outgoing = list[tuple[topology.Route, bytes]]

log = structlog.get_logger()


@dataclass(frozen=True)
class Desk:
    bus: Bus
    codec: EnvelopeCodec
    orchestrator_key: bytes
    catalogs: CatalogService
    previews: PreviewService
    metrics: Metrics

    def serve_at_once(self, delivery: Delivery) -> bool:
        """For the bus's thread, since handing over to another costs as much as checking a receipt that holds."""
        if delivery.queue == topology.PREVIEWS.key or delivery.earlier_tries:
            return False
        try:
            with without_waiting():
                verified = self.codec.read(delivery.body, CatalogRequest, user=delivery.user)
                if not verified.message.receipt.claim:
                    return False
                answer, record = self.catalogs.answer(verified, _no_process, None)
        except Exception:  # `serve` meets any fault again, and deals with it.
            return False
        self._note_wait(delivery, verified)
        _when_confirmed(self.bus.publish_all(self._outcome(verified, answer, record)), delivery.ack, delivery.retry)
        return True

    def serve(self, delivery: Delivery, slot: Slot) -> None:
        try:
            self._serve(delivery, slot)
        except Refused as error:
            self.metrics.refused.inc()
            log.warning("message_refused", user=delivery.user, reason=str(error))
            delivery.reject()
        except Exception as error:
            self.metrics.crashes.inc()
            expected = isinstance(error, Crashed)
            log.error(
                "request_crashed", user=delivery.user, reason=str(error) if expected else "", exc_info=not expected
            )
            delivery.retry()

    def _serve(self, delivery: Delivery, slot: Slot) -> None:
        handlers: dict[type[Message], Callable[[VerifiedMessage[Any], Slot, Failed | None], Outgoing]] = (
            {PreviewRequest: self._preview, ValidateRequest: self._validate}
            if delivery.queue == topology.PREVIEWS.key
            else {CatalogRequest: self._catalog, LocateRequest: self._locate}
        )
        verified = self.codec.read(delivery.body, *handlers, user=delivery.user)
        self._note_wait(delivery, verified)
        given_up = None
        if delivery.earlier_tries >= TRIES:
            given_up = Failed(Failure.CRASHED, f"The request was given up after {TRIES} tries: its compile kept dying")
        sent = self.bus.publish_all(handlers[type(verified.message)](verified, slot, given_up))
        _when_confirmed(sent, delivery.reject if given_up else delivery.ack, delivery.retry)

    def _note_wait(self, delivery: Delivery, verified: VerifiedMessage[Message]) -> None:
        self.metrics.queue_seconds.labels(delivery.queue.rpartition(".")[2]).observe(verified.waited)

    def _catalog(self, verified: VerifiedMessage[CatalogRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        process = slot.preview_process if verified.message.command else slot.process
        return self._outcome(verified, *self.catalogs.answer(verified, process.compile, given_up))

    def _outcome(
        self, verified: VerifiedMessage[CatalogRequest], answer: CatalogAnswer, record: CompileRecord | None
    ) -> Outgoing:
        if record is None:
            return [self._reply(verified, answer)]
        result = CompileRecord.Result.Name(record.result).lower()
        self.metrics.requests[result].inc()
        if record.result == CompileRecord.COMPILED:
            self.metrics.compile_seconds.observe(record.compile_seconds)
            if not answer.catalog.HasField("receipt"):
                self.metrics.uncacheable.inc()
        log.info("catalog", run_id=record.run_id, node=record.node, result=result, why=list(record.why))
        body = self.codec.write(record, ORCHESTRATOR, seal_to=self.orchestrator_key, lifetime=RECORD_LIFETIME)
        return [(topology.RECORDS, body), self._reply(verified, answer)]

    def _locate(self, verified: VerifiedMessage[LocateRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        locations = LocationService(self.catalogs.snapshots, self.catalogs.orders)
        return [] if given_up else [self._reply(verified, locations.locate(verified.message))]

    def _preview(self, verified: VerifiedMessage[PreviewRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        answer = self.previews.compile(verified.message, slot.preview_process, given_up)
        self.metrics.previews.inc()
        return [self._reply(verified, answer)]

    def _validate(self, verified: VerifiedMessage[ValidateRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        return [self._reply(verified, self.previews.validate(verified.message, slot.preview_process, given_up))]

    def _reply(self, verified: VerifiedMessage[Message], answer: Message) -> tuple[topology.Route, bytes]:
        return topology.answer_route(verified.sender, verified.header.inbox), self.codec.answer(verified, answer)


def _no_process(order: Order) -> Product:
    raise WouldWait


def _when_confirmed(sent: list[Future[bool]], confirmed: Callable[[], None], lost: Callable[[], None]) -> None:
    if not sent:
        confirmed()
        return
    sent[0].add_done_callback(lambda first: lost() if first.exception() else _when_confirmed(sent[1:], confirmed, lost))
