"""Request and reply over the bus: a question to any worker, and the answer to that very question."""

import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, TypeVar

import structlog
from google.protobuf.message import Message

from muster_proto.amqp import topology
from muster_proto.amqp.bus import CONFIRM_SECONDS, Bus, Delivery
from muster_proto.amqp.topology import Route
from muster_proto.errors import Refused, Unavailable
from muster_proto.schema.envelope_pb2 import Header
from muster_proto.wire.envelope import POOL, EnvelopeCodec, VerifiedMessage, new_id

A = TypeVar("A", bound=Message)

CLOCK_SKEW: Final = 300.0
"""A worker whose clock is ahead by less than this still takes a question."""
RETRY_SECONDS: Final = 1.0

log = structlog.get_logger()


@dataclass
class _Request:
    """A question that has no answer yet."""

    route: Route
    body: bytes
    answer: Future[Message]
    deadline: float
    """When its asker stops waiting, by the monotonic clock."""
    was_queued: bool = False


def asker_deadline(delivery: Delivery, header: Header) -> float:
    """When the asker of a question that has just arrived stops waiting, by the monotonic clock.

    The broker has dropped those that were given up on already. So where the asker's clock says that this one was, or
    gives it longer than its whole lifetime, one of the clocks is wrong.
    """
    if delivery.lifetime is None:
        return math.inf
    left = header.expires - CLOCK_SKEW - time.time()
    return time.monotonic() + (left if 0 < left < delivery.lifetime else delivery.lifetime)


class RpcClient:
    """Puts questions to the pool of workers, and matches answers to them. Any thread may call it.

    A service calls `listen`, and gets its answers in a private queue. A node may declare no queue, so its agent reads
    the node's own and passes answers to `deliver`.
    """

    def __init__(self, bus: Bus, codec: EnvelopeCodec, pool_key: bytes) -> None:
        self._bus = bus
        self._codec = codec
        self._pool_key = pool_key
        self._inbox = ""
        self._kinds: tuple[type[Message], ...] = ()
        self._open: dict[str, _Request] = {}
        self._closed_by: Exception | None = None

    def listen(self, *kinds: type[Message]) -> None:
        """Takes answers of these kinds from a private queue. Call it before the bus starts."""
        self._inbox = new_id()
        self._kinds = kinds
        self._bus.subscribe(topology.inbox(self._codec.credentials.identity.name, self._inbox), self._receive)

    def deliver(self, verified: VerifiedMessage[Message]) -> None:
        """Late and repeated answers are dropped."""
        if request := self._open.get(verified.header.answers):
            with suppress(InvalidStateError):
                request.answer.set_result(verified.message)

    def submit(self, question: Message, route: Route, lifetime: float) -> Future[Message]:
        """Sends a question and waits for nothing. Cancel the future when giving up on it."""
        request = self._new_request(question, route, lifetime)

        def fail_if_unsent(sent: Future[bool]) -> None:
            if error := sent.exception():
                _fail(request, error)

        self._publish(request).add_done_callback(fail_if_unsent)
        return request.answer

    def call(self, question: Message, route: Route, kind: type[A], seconds: float, *, retry: bool = False) -> A:
        """Waits for the answer, or raises `Unavailable`. With `retry`, it waits out a short loss of the broker."""
        request = self._new_request(question, route, seconds)
        try:
            self._send(request, min(request.deadline, time.monotonic() + CONFIRM_SECONDS), retry)
            answer = request.answer.result(max(request.deadline - time.monotonic(), 0))
        except TimeoutError:
            raise Unavailable("No worker answered in time") from None
        finally:
            request.answer.cancel()
        if not isinstance(answer, kind):
            raise Unavailable("A worker answered another question")
        return answer

    def resend(self) -> None:
        """For a new connection. No answer outlasts a private queue's connection, or a restart of the broker."""
        for request in list(self._open.values()):
            if request.was_queued:
                self._publish(request)

    def abandon(self, error: Exception) -> None:
        """Ends every wait with an error."""
        for request in list(self._open.values()):
            _fail(request, error)

    def close(self, error: Exception) -> None:
        """Ends every wait with an error, and every later question too."""
        self._closed_by = error
        self.abandon(error)

    def _new_request(self, question: Message, route: Route, seconds: float) -> _Request:
        key, lifetime = new_id(), seconds + CLOCK_SKEW
        body = self._codec.write(
            question, POOL, seal_to=self._pool_key, lifetime=lifetime, message_id=key, inbox=self._inbox
        )
        request = self._open[key] = _Request(route, body, Future(), time.monotonic() + seconds)
        request.answer.add_done_callback(lambda _: self._open.pop(key, None))
        if self._closed_by:
            _fail(request, self._closed_by)
        return request

    def _publish(self, request: _Request) -> Future[bool]:
        def note(sent: Future[bool]) -> None:
            request.was_queued = request.was_queued or sent.exception() is None

        sent = self._bus.publish(request.route, request.body, lifetime=request.deadline - time.monotonic())
        sent.add_done_callback(note)
        return sent

    def _send(self, request: _Request, deadline: float, retry: bool) -> None:
        """Returns once a queue holds the request, or it needs no sending any more."""
        while not request.answer.done():
            sent = self._publish(request)
            either: list[Future[Any]] = [sent, request.answer]
            wait(either, deadline - time.monotonic(), FIRST_COMPLETED)
            if request.answer.done() or (sent.done() and sent.exception() is None and sent.result()):
                return
            left = deadline - time.monotonic()
            if not retry or left <= 0:
                raise Unavailable("The broker can't be reached, or is not taking requests")
            if self._bus.ready.is_set():
                wait([request.answer], min(RETRY_SECONDS, left))
            else:
                self._bus.ready.wait(min(RETRY_SECONDS, left))

    def _receive(self, delivery: Delivery) -> None:
        delivery.ack()
        try:
            self.deliver(self._codec.read(delivery.body, *self._kinds, user=delivery.user))
        except Refused as error:
            log.warning("message_refused", queue="answers", user=delivery.user, reason=str(error))


def _fail(request: _Request, error: BaseException) -> None:
    with suppress(InvalidStateError):
        request.answer.set_exception(error)
