"""Asks the pool for a catalog, and waits for the answer to that very request."""

import queue
import threading
import time
from contextlib import suppress
from typing import Final

from muster_proto.amqp.bus import Bus
from muster_proto.amqp.topology import Route
from muster_proto.errors import Unavailable
from muster_proto.messages import CatalogAnswer, CatalogRequest
from muster_proto.wire.envelope import POOL, EnvelopeCodec, VerifiedMessage, new_id

BROKER_PATIENCE: Final = 30.0
CLOCK_ALLOWANCE: Final = 300.0
"""A worker whose clock is ahead by less than this still takes the request."""


class Stopping(Exception):
    """The agent was told to stop before it had changed anything."""


class Exchange:
    def __init__(self, bus: Bus, codec: EnvelopeCodec, pool_key: bytes, stop: threading.Event) -> None:
        self._bus = bus
        self._codec = codec
        self._pool_key = pool_key
        self._stop = stop
        self._awaited: dict[str, queue.SimpleQueue[CatalogAnswer]] = {}

    def offer(self, verified: VerifiedMessage[CatalogAnswer]) -> None:
        """Late and repeated answers are dropped."""
        if answers := self._awaited.get(verified.header.answers):
            answers.put(verified.message)

    def ask(self, request: CatalogRequest, route: Route, deadline: float) -> CatalogAnswer:
        request_id, answers = new_id(), queue.SimpleQueue[CatalogAnswer]()
        self._awaited = {request_id: answers}
        lifetime = deadline - time.monotonic() + CLOCK_ALLOWANCE
        try:
            body = self._codec.write(request, POOL, seal_to=self._pool_key, lifetime=lifetime, message_id=request_id)
            self._send(route, body, min(deadline, time.monotonic() + BROKER_PATIENCE))
            while left := self._next_wait(deadline):
                with suppress(queue.Empty):
                    return answers.get(timeout=left)
        finally:
            self._awaited = {}
        raise Unavailable("No worker answered in time")

    def _send(self, route: Route, body: bytes, deadline: float) -> None:
        sent = None
        while left := self._next_wait(deadline):
            if sent is None and not self._bus.ready.wait(left):
                continue
            sent = sent or self._bus.publish(route, body)
            with suppress(TimeoutError):
                if sent.exception(left) is None and sent.result():
                    return
                sent = None
                self._stop.wait(left)
        raise Unavailable("The broker can't be reached, or is not taking requests")

    def _next_wait(self, deadline: float) -> float:
        if self._stop.is_set():
            raise Stopping
        return max(0, min(1, deadline - time.monotonic()))
