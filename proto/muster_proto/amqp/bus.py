"""A connection to the broker that has a thread to itself and comes back by itself."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Final

import pika
import structlog

from muster_proto.amqp.broker import Broker, backoff
from muster_proto.amqp.connection import Connection, Consumer, Delivery
from muster_proto.amqp.topology import Route
from muster_proto.errors import Unavailable
from muster_proto.pki.credentials import Credentials

__all__ = ["Bus", "Delivery"]

CONFIRM_SECONDS: Final = 30.0

log = structlog.get_logger()


class Bus:
    """A service's link to the broker, which it keeps up through any number of connections.

    Any thread may call it. Handlers and `on_ready` run on the bus's thread, and must not block it.
    """

    def __init__(self, broker: Broker, credentials: Credentials, on_ready: Callable[[], None] | None = None) -> None:
        self._broker = broker
        self._credentials = credentials
        self._on_ready = on_ready
        self._consumers: list[Consumer] = []
        self._connection: Connection | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="bus", daemon=True)
        self.ready = threading.Event()
        """Set while it is connected and consuming."""

    def consume(self, queue: str, handler: Callable[[Delivery], None], prefetch: int = 10) -> None:
        """Reads a durable queue. Call it before `start`."""
        self._consumers.append(Consumer(queue, handler, prefetch, None))

    def subscribe(self, route: Route, handler: Callable[[Delivery], None], prefetch: int = 100) -> None:
        """Reads a private queue bound to a route. What is sent there while the bus is away is lost."""
        self._consumers.append(Consumer("", handler, prefetch, route))

    def start(self) -> None:
        self._thread.start()

    def publish(self, route: Route, body: bytes, *, lifetime: float | None = None) -> Future[bool]:
        """Gives whether a queue took the message, once the broker confirms it, or fails with `Unavailable`."""
        return self.publish_all([(route, body)], lifetime=lifetime)[0]

    def send(self, route: Route, body: bytes) -> None:
        """Returns once a queue holds the message, or raises `Unavailable`. Not for the bus's own thread."""
        with suppress(TimeoutError):
            if self.publish(route, body).result(CONFIRM_SECONDS):
                return
        raise Unavailable("The broker is not taking messages")

    def publish_all(
        self, messages: Sequence[tuple[Route, bytes]], *, lifetime: float | None = None
    ) -> list[Future[bool]]:
        """Like `publish` for each, in one write."""
        futures: list[Future[bool]] = [Future() for _ in messages]
        connection = self._connection

        def send(connection: Connection) -> None:
            for (route, body), future in zip(messages, futures, strict=True):
                connection.publish(route, body, lifetime, future)

        if connection is None or not connection.call(partial(send, connection)):
            for future in futures:
                future.set_exception(Unavailable("There is no connection to the broker"))
        return futures

    def widen(self, prefetch: int, seconds: float) -> None:
        """Takes that many more at once from each durable queue, for a while."""
        if connection := self._connection:
            connection.call(partial(connection.widen, prefetch, seconds))

    def stop_consuming(self) -> None:
        """Takes no more from the durable queues. Deliveries in hand can still be settled."""
        self._consumers = [consumer for consumer in self._consumers if consumer.route]
        if connection := self._connection:
            connection.call(connection.cancel_durable)

    def flush(self, timeout: float) -> None:
        """Waits until what was published is confirmed or lost, and what that settles is on its way."""
        connection = self._connection
        flushed = threading.Event()
        if connection and connection.call(partial(connection.after_confirms, flushed.set)):
            flushed.wait(timeout)

    def close(self) -> None:
        self._closing.set()
        if connection := self._connection:
            connection.call(connection.close)
        if self._thread.is_alive():
            self._thread.join(5)

    def _stay_connected(self) -> None:
        failures = 0
        while not self._closing.is_set():
            try:
                for parameters in self._broker.parameters(self._credentials):
                    if self._closing.is_set() or self._serve(parameters):
                        failures = 0
                        break
            except Exception:
                log.exception("broker_client_failed")
            self._closing.wait(backoff(failures))
            failures += 1

    def _serve(self, parameters: pika.ConnectionParameters) -> bool:
        """Runs one connection to its end, and gives whether it ever worked."""
        connection = self._connection = Connection(
            parameters, self._credentials.identity.name, self._consumers, self._became_ready
        )
        try:
            reason = connection.run()
        finally:
            worked = self.ready.is_set()
            self.ready.clear()
        if not self._closing.is_set():
            log.warning("broker_lost", address=f"{parameters.host}:{parameters.port}", reason=reason)
        return worked

    def _became_ready(self, connection: Connection) -> None:
        if self._closing.is_set():
            connection.close()
            return
        log.info("broker_connected")
        self.ready.set()
        if self._on_ready:
            self._on_ready()
