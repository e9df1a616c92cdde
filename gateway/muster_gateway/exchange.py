"""The gateway's side of the queues: questions to the pool, and news for the orchestrator."""

from concurrent.futures import Future
from typing import Final, TypeVar

import structlog
from google.protobuf.message import Message

from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.topology import Route
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.membership import Membership
from muster_proto.messages import CatalogAnswer, LocateAnswer
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, POOL, EnvelopeCodec, new_id

A = TypeVar("A", CatalogAnswer, LocateAnswer)

ANSWERS: Final[tuple[type[Message], ...]] = (CatalogAnswer, LocateAnswer)
CONFIRM_SECONDS: Final = 30.0
CLOCK_ALLOWANCE: Final = 300.0
NEWS_LIFETIME: Final = 30 * 24 * HOUR

log = structlog.get_logger()


class Exchange:
    """Its methods block, and raise `Unavailable`."""

    def __init__(self, bus: Bus, codec: EnvelopeCodec, membership: Membership, seconds: float) -> None:
        self._bus = bus
        self._codec = codec
        self._membership = membership
        self._seconds = seconds
        self._instance = new_id()
        self._awaited: dict[str, Future[Message]] = {}
        me = codec.credentials.identity.name
        bus.subscribe(topology.inbox(me, self._instance), self._answered)

    def ask(self, question: Message, route: Route, kind: type[A]) -> A:
        key = new_id()
        body = self._codec.write(
            question,
            POOL,
            seal_to=self._membership.pool_key,
            lifetime=self._seconds + CLOCK_ALLOWANCE,
            message_id=key,
            inbox=self._instance,
        )
        awaited = self._awaited[key] = Future()
        try:
            self._send(route, body)
            answer = awaited.result(self._seconds)
        except TimeoutError:
            raise Unavailable("No worker answered in time") from None
        finally:
            self._awaited.pop(key, None)
        if not isinstance(answer, kind):
            raise Unavailable("A worker answered another question")
        return answer

    def tell(self, news: Message, route: Route) -> None:
        """Returns once the broker holds it."""
        key = self._membership.orchestrator_key
        self._send(route, self._codec.write(news, ORCHESTRATOR, seal_to=key, lifetime=NEWS_LIFETIME))

    def abandon(self) -> None:
        """Ends every wait, since answers that were sent while the connection was down are lost."""
        for key in list(self._awaited):
            if awaited := self._awaited.pop(key, None):
                awaited.set_exception(Unavailable("The gateway is stopping, or lost the broker"))

    def _send(self, route: Route, body: bytes) -> None:
        try:
            if self._bus.publish(route, body).result(CONFIRM_SECONDS):
                return
        except TimeoutError:
            pass
        raise Unavailable("The broker is not taking messages")

    def _answered(self, delivery: Delivery) -> None:
        delivery.ack()
        try:
            verified = self._codec.read(delivery.body, *ANSWERS, user=delivery.user)
        except Refused as error:
            log.warning("message_refused", user=delivery.user, reason=str(error))
            return
        if awaited := self._awaited.pop(verified.header.answers, None):
            awaited.set_result(verified.message)
