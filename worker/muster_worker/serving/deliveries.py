"""Verifies a delivery, has it answered, and settles it once the broker holds the answer."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Final

import structlog
from google.protobuf.message import Message

from muster_proto import topology
from muster_proto.bus import Bus, Delivery
from muster_proto.envelope import HOUR, ORCHESTRATOR, Letter, Post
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
    post: Post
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
                letter = self.post.read(delivery.body, CatalogRequest, user=delivery.user)
                if not letter.message.receipt.claim:
                    return False
                answer, record = self.catalogs.answer(letter, _no_process, None)
        except Exception:  # `serve` meets any fault again, and deals with it.
            return False
        self._note_wait(delivery, letter)
        _when_confirmed(self.bus.publish_all(self._outcome(letter, answer, record)), delivery.ack, delivery.retry)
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
        handlers: dict[type[Message], Callable[[Letter[Any], Slot, Failed | None], Outgoing]] = (
            {PreviewRequest: self._preview, ValidateRequest: self._validate}
            if delivery.queue == topology.PREVIEWS.key
            else {CatalogRequest: self._catalog, LocateRequest: self._locate}
        )
        letter = self.post.read(delivery.body, *handlers, user=delivery.user)
        self._note_wait(delivery, letter)
        given_up = None
        if delivery.earlier_tries >= TRIES:
            given_up = Failed(Failure.CRASHED, f"The request was given up after {TRIES} tries: its compile kept dying")
        sent = self.bus.publish_all(handlers[type(letter.message)](letter, slot, given_up))
        _when_confirmed(sent, delivery.reject if given_up else delivery.ack, delivery.retry)

    def _note_wait(self, delivery: Delivery, letter: Letter[Message]) -> None:
        self.metrics.queue_seconds.labels(delivery.queue.rpartition(".")[2]).observe(letter.waited)

    def _catalog(self, letter: Letter[CatalogRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        process = slot.preview_process if letter.message.command else slot.process
        return self._outcome(letter, *self.catalogs.answer(letter, process.compile, given_up))

    def _outcome(self, letter: Letter[CatalogRequest], answer: CatalogAnswer, record: CompileRecord | None) -> Outgoing:
        if record is None:
            return [self._reply(letter, answer)]
        result = CompileRecord.Result.Name(record.result).lower()
        self.metrics.requests[result].inc()
        if record.result == CompileRecord.COMPILED:
            self.metrics.compile_seconds.observe(record.compile_seconds)
            if not answer.catalog.HasField("receipt"):
                self.metrics.uncacheable.inc()
        log.info("catalog", run_id=record.run_id, node=record.node, result=result, why=list(record.why))
        body = self.post.write(record, ORCHESTRATOR, seal_to=self.orchestrator_key, lifetime=RECORD_LIFETIME)
        return [(topology.RECORDS, body), self._reply(letter, answer)]

    def _locate(self, letter: Letter[LocateRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        locations = LocationService(self.catalogs.snapshots, self.catalogs.orders)
        return [] if given_up else [self._reply(letter, locations.locate(letter.message))]

    def _preview(self, letter: Letter[PreviewRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        answer = self.previews.compile(letter.message, slot.preview_process, given_up)
        self.metrics.previews.inc()
        return [self._reply(letter, answer)]

    def _validate(self, letter: Letter[ValidateRequest], slot: Slot, given_up: Failed | None) -> Outgoing:
        return [self._reply(letter, self.previews.validate(letter.message, slot.preview_process, given_up))]

    def _reply(self, letter: Letter[Message], answer: Message) -> tuple[topology.Route, bytes]:
        return topology.answer_route(letter.sender, letter.header.inbox), self.post.answer(letter, answer)


def _no_process(order: Order) -> Product:
    raise WouldWait


def _when_confirmed(sent: list[Future[bool]], confirmed: Callable[[], None], lost: Callable[[], None]) -> None:
    if not sent:
        confirmed()
        return
    sent[0].add_done_callback(lambda first: lost() if first.exception() else _when_confirmed(sent[1:], confirmed, lost))
