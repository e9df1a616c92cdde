"""A gateway's parts, put together."""

from collections.abc import Sequence
from typing import Final

import structlog
from google.protobuf.message import Message

from muster_gateway.callers import Callers
from muster_gateway.catalogs.cache import CatalogCache
from muster_gateway.catalogs.source import CatalogSource
from muster_gateway.errors import error_of
from muster_gateway.files.blobs import Blobs
from muster_gateway.files.mounts import MountsCache
from muster_gateway.metrics import Metrics
from muster_gateway.rotation import AgentTrust
from muster_gateway.settings import Settings
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.amqp.rpc import RpcClient
from muster_proto.amqp.topology import Route
from muster_proto.errors import Refused, Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.following import KeyFollower
from muster_proto.fleet.membership import Membership
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import CatalogAnswer, LocateAnswer, LocateRequest
from muster_proto.wire.envelope import HOUR, ORCHESTRATOR, EnvelopeCodec

MESSAGE_LIFETIME: Final = 30 * 24 * HOUR

log = structlog.get_logger()


class Gateway:
    """What the routes share: the bus, the fleet state, and the caches of catalogs and files."""

    def __init__(self, settings: Settings, membership: Membership) -> None:
        self.settings = settings
        self.codec = codec = EnvelopeCodec(membership.credentials)
        self.client = client = OrchestratorClient(settings.orchestrators, codec, membership.orchestrator_key)
        self.keys = KeyFollower(settings.orchestrators, codec, membership)
        self.state = FleetStateCache(settings.state_dir / "fleet-state.json", codec, client.state)
        broker = settings.broker_for(membership)
        self.bus = Bus(broker, membership.credentials, self._connected)
        self.bus.subscribe(topology.STATE, self._take)
        self.rpc = RpcClient(self.bus, codec, membership.pool_key)
        self.rpc.listen(CatalogAnswer, LocateAnswer)
        self._orchestrator_key = membership.orchestrator_key
        self.callers = Callers(codec.trust, self.state, client)
        self.blobs = Blobs(settings.state_dir / "files", client)
        self.agent_trust = AgentTrust(self.keys, client, self.blobs)
        self.mounts_cache = MountsCache(client.index, self._modules, self.agent_trust.plugins)
        cache = CatalogCache(settings.cache_mb << 20)
        self.catalogs = CatalogSource(
            self.rpc, settings.catalog_seconds, self.state, cache, self.mounts_cache, self.blobs
        )
        self.metrics = Metrics()
        self.metrics.cache_bytes.set_function(lambda: cache.size)
        self.metrics.certificate_expiry.set_function(lambda: codec.credentials.identity.not_after)

    def is_ready(self) -> bool:
        return self.bus.ready.is_set() and self.state.fleet.state.number > 0

    def locate(self, request: LocateRequest) -> LocateAnswer:
        # Cheap to answer, so it goes ahead of the compiles.
        answer = self.rpc.call(request, topology.ON_DEMAND, LocateAnswer, self.settings.catalog_seconds)
        if answer.HasField("failure"):
            raise error_of(answer.failure)
        return answer

    def send_to_orchestrator(self, message: Message, route: Route) -> None:
        """Sends something to the orchestrator, and returns once the broker holds it."""
        self.bus.send(
            route, self.codec.write(message, ORCHESTRATOR, seal_to=self._orchestrator_key, lifetime=MESSAGE_LIFETIME)
        )

    def _modules(self, environment: str, version: str) -> Sequence[str]:
        return self.locate(LocateRequest(environment=environment, version=version)).modules

    def _connected(self) -> None:
        # Answers that were sent while the connection was down are lost.
        self.rpc.abandon(Unavailable("The gateway lost the broker"))
        self.state.mark_unconfirmed()

    def _take(self, delivery: Delivery) -> None:
        delivery.ack()
        try:
            self.state.offer(delivery.body, delivery.user)
            self.keys.hear_of(self.state.fleet.state.keys_revision)
        except Refused as error:
            self.keys.check_soon()
            log.warning("message_refused", user=delivery.user, reason=str(error))
