"""One AMQP connection, from its opening to its end.

The bus's thread makes a `Connection` and runs pika's loop in it. Once the channel is open, it turns on publisher
confirms, starts each consumer, and reports that it is ready. pika is not thread-safe, so other threads hand their work
to `call`, which queues it for the loop. Each published message has a number and a future, which the broker's confirm
resolves. Any fault of the channel ends the whole connection and fails the waiting futures; `Bus` then makes a new one.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import pika
import structlog
from pika.channel import Channel
from pika.delivery_mode import DeliveryMode
from pika.spec import Basic, BasicProperties

from muster_proto.amqp.topology import Route, private_queue
from muster_proto.errors import Unavailable
from muster_proto.wire.envelope import new_id

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Delivery:
    """A message from a queue.

    Settle it once, from any thread. If its connection has ended, the broker delivers it again instead.
    """

    body: bytes
    user: str
    """Who the broker says published it; empty when the publisher didn't say."""
    queue: str
    earlier_tries: int
    lifetime: float | None
    """The seconds for which its publisher wanted it kept. The broker delivers none that has waited longer."""
    _connection: "Connection"
    _tag: int

    def ack(self) -> None:
        self._connection.call(partial(self._connection.settle, self._tag, None))

    def retry(self) -> None:
        """Puts it back, which counts toward the queue's delivery limit."""
        self._connection.call(partial(self._connection.settle, self._tag, True))

    def reject(self) -> None:
        """Sends it to dead letters."""
        self._connection.call(partial(self._connection.settle, self._tag, False))


class Consumer(NamedTuple):
    """A queue to read on each new connection, with its handler."""

    queue: str
    handler: Callable[[Delivery], None]
    prefetch: int
    route: Route | None
    """What to bind a private queue to, instead of reading `queue`."""


class GatheringConnection(pika.SelectConnection):
    """A connection that writes once for each turn of its loop, where pika makes a TLS record of every frame.

    pika has no public hook for this, which is one reason why it is pinned below 2. If the private method went, the
    connection would still work, with more system calls.
    """

    def __init__(self, *arguments: Any) -> None:
        self._frames: list[bytes] = []
        super().__init__(*arguments)

    def _adapter_emit_data(self, data: bytes) -> None:
        if not self._frames:
            self.ioloop.call_later(0, self._write_frames)
        self._frames.append(data)

    def _write_frames(self) -> None:
        frames, self._frames = self._frames, []
        if not self.is_closed:
            super()._adapter_emit_data(b"".join(frames))  # type: ignore[misc]


class Connection:
    """A pika connection with one confirming channel. Only `call` and its deliveries may be used from other threads."""

    _channel: Channel

    def __init__(
        self,
        parameters: pika.ConnectionParameters,
        user: str,
        consumers: Sequence[Consumer],
        on_ready: Callable[["Connection"], None],
    ) -> None:
        self._user = user
        self._consumers = consumers
        self._on_ready = on_ready
        self._thread = threading.get_ident()
        self._lock = threading.Lock()
        self._calls: list[Callable[[], None]] = []
        self._usable = False
        self._reason = ""
        self._published = 0
        self._unconfirmed: dict[int, Future[bool]] = {}
        self._returned: set[int] = set()
        self._durable_tags: list[str] = []
        self._pika = GatheringConnection(parameters, self._opened, self._ended, self._ended)

    def run(self) -> str:
        """Gives the reason why the connection ended."""
        try:
            self._pika.ioloop.start()
        finally:
            with self._lock:
                self._usable = False
            self._run_calls()
            self._pika.ioloop.close()
            for future in self._unconfirmed.values():
                future.set_exception(Unavailable("The connection ended before the broker confirmed the message"))
        return self._reason

    def call(self, action: Callable[[], None]) -> bool:
        """Has the connection's thread run an action, and gives False when it never will."""
        if self._usable and not self._calls and threading.get_ident() == self._thread:
            action()
            return True
        with self._lock:
            if self._usable:
                self._calls.append(action)
                if len(self._calls) == 1:
                    self._pika.ioloop.add_callback_threadsafe(self._run_calls)
            return self._usable

    def publish(self, route: Route, body: bytes, lifetime: float | None, future: Future[bool]) -> None:
        self._published += 1
        self._unconfirmed[self._published] = future
        if self._usable and self._channel.is_open:
            properties = BasicProperties(
                delivery_mode=DeliveryMode.Persistent if route.is_durable else DeliveryMode.Transient,
                user_id=self._user,
                message_id=str(self._published),
                expiration=None if lifetime is None else str(max(0, int(lifetime * 1000))),
            )
            self._channel.basic_publish(route.exchange, route.key, body, properties, mandatory=True)

    def settle(self, tag: int, requeue: bool | None) -> None:
        if not (self._usable and self._channel.is_open):
            return
        if requeue is None:
            self._channel.basic_ack(tag)
        else:
            self._channel.basic_reject(tag, requeue)

    def after_confirms(self, action: Callable[[], None]) -> None:
        if self._unconfirmed and self._usable:
            next(iter(self._unconfirmed.values())).add_done_callback(lambda _: self.after_confirms(action))
        else:
            action()

    def widen(self, prefetch: int, seconds: float) -> None:
        """A consumer's prefetch can't be changed, so each durable queue gets a second one for a while."""
        if not (self._durable_tags and self._usable and self._channel.is_open):
            return
        for consumer in self._consumers:
            if not consumer.route:
                tag = self._start(consumer._replace(prefetch=prefetch))
                self._pika.ioloop.call_later(seconds, partial(self._cancel, tag))

    def _cancel(self, tag: str) -> None:
        if tag in self._durable_tags and self._channel.is_open:
            self._durable_tags.remove(tag)
            self._channel.basic_cancel(tag)

    def cancel_durable(self) -> None:
        while self._durable_tags and self._usable and self._channel.is_open:
            self._channel.basic_cancel(self._durable_tags.pop())

    def close(self, reason: str = "closed") -> None:
        self._reason = self._reason or reason
        if self._pika.is_open:
            self._pika.close()

    def _run_calls(self) -> None:
        with self._lock:
            calls, self._calls = self._calls, []
        for action in calls:
            action()

    def _opened(self, connection: pika.SelectConnection) -> None:
        connection.channel(on_open_callback=self._set_up)

    def _set_up(self, channel: Channel) -> None:
        """pika sends these one after another, each when the last is answered."""
        self._channel = channel
        channel.add_on_close_callback(lambda _, error: self.close(repr(error)))
        channel.add_on_cancel_callback(lambda _: self.close("the broker cancelled a consumer"))
        channel.add_on_return_callback(self._note_return)
        channel.confirm_delivery(self._confirmed, callback=self._consume)

    def _consume(self, _: object) -> None:
        channel = self._channel
        with self._lock:
            self._usable = True
        for consumer in self._consumers:
            if route := consumer.route:
                # A new name, since the broker may still hold the last one for a connection or a node that has died.
                consumer = consumer._replace(queue=private_queue(self._user, new_id()))
                channel.queue_declare(consumer.queue, exclusive=True, callback=_ignore)
                channel.queue_bind(consumer.queue, *route, callback=_ignore)
            self._start(consumer)
        channel.basic_qos(prefetch_count=1, callback=lambda _: self._on_ready(self))

    def _start(self, consumer: Consumer) -> str:
        self._channel.basic_qos(prefetch_count=consumer.prefetch, callback=_ignore)
        tag = self._channel.basic_consume(consumer.queue, partial(self._delivered, consumer), callback=_ignore)
        if not consumer.route:
            self._durable_tags.append(tag)
        return tag

    def _delivered(
        self, consumer: Consumer, _: Channel, method: Basic.Deliver, properties: BasicProperties, body: bytes
    ) -> None:
        tries = (properties.headers or {}).get("x-delivery-count")
        earlier_tries = tries if isinstance(tries, int) and method.redelivered else 0
        lifetime = None if properties.expiration is None else int(properties.expiration) / 1000
        user, tag = properties.user_id or "", method.delivery_tag or 0
        delivery = Delivery(body, user, consumer.queue, earlier_tries, lifetime, self, tag)
        try:
            consumer.handler(delivery)
        except Exception:
            log.exception("handler_failed", queue=consumer.queue)
            delivery.reject()

    def _note_return(self, _: Channel, __: Basic.Return, properties: BasicProperties, ___: bytes) -> None:
        self._returned.add(int(properties.message_id or 0))

    def _confirmed(self, frame: Any) -> None:
        last = frame.method.delivery_tag
        confirmed = list(takewhile(last.__ge__, self._unconfirmed)) if frame.method.multiple else [last]
        for number in confirmed:
            future = self._unconfirmed.pop(number)
            routed = number not in self._returned
            self._returned.discard(number)
            if isinstance(frame.method, Basic.Ack):
                future.set_result(routed)
            else:
                future.set_exception(Unavailable("The broker refused the message"))

    def _ended(self, connection: pika.SelectConnection, error: BaseException | str) -> None:
        self._reason = self._reason or repr(error)
        connection.ioloop.stop()


def _ignore(_: object) -> None:
    """With a callback, pika waits for the broker's answer before it sends the next method."""
