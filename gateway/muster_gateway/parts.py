"""A gateway's parts, put together."""

from collections.abc import Sequence

import structlog

from muster_gateway.callers import Callers
from muster_gateway.catalogs.holdings import Holdings
from muster_gateway.catalogs.source import CatalogSource
from muster_gateway.errors import error_of
from muster_gateway.exchange import Exchange
from muster_gateway.files.blobs import Blobs
from muster_gateway.files.mounts import Library
from muster_gateway.metrics import Metrics
from muster_gateway.settings import Settings
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.errors import Refused
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.membership import Membership
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import LocateAnswer, LocateRequest
from muster_proto.wire.envelope import EnvelopeCodec

log = structlog.get_logger()


class Gateway:
    def __init__(self, settings: Settings, membership: Membership) -> None:
        self.settings = settings
        self.codec = codec = EnvelopeCodec(membership.credentials)
        self.client = client = OrchestratorClient(settings.orchestrators, codec, membership.orchestrator_key)
        self.state = FleetStateCache(settings.state_dir / "fleet-state.json", codec, client.state)
        broker = settings.broker_for(membership)
        self.bus = Bus(broker, membership.credentials, self._connected)
        self.bus.subscribe(topology.STATE, self._take)
        self.exchange = Exchange(self.bus, codec, membership, settings.catalog_seconds)
        self.callers = Callers(codec.trust, self.state, client)
        self.blobs = Blobs(settings.state_dir / "files", client)
        self.library = Library(client.manifest, self._modules)
        holdings = Holdings(settings.cache_mb << 20)
        self.catalogs = CatalogSource(self.exchange, self.state, holdings, self.library, self.blobs)
        self.metrics = Metrics()
        self.metrics.cache_bytes.set_function(lambda: holdings.size)
        self.metrics.certificate_expiry.set_function(lambda: codec.credentials.identity.not_after)

    def is_ready(self) -> bool:
        return self.bus.ready.is_set() and self.state.fleet.state.number > 0

    def locate(self, request: LocateRequest) -> LocateAnswer:
        # Cheap to answer, so it goes ahead of the compiles.
        answer = self.exchange.ask(request, topology.ON_DEMAND, LocateAnswer)
        if answer.HasField("failure"):
            raise error_of(answer.failure)
        return answer

    def _modules(self, environment: str, version: str) -> Sequence[str]:
        return self.locate(LocateRequest(environment=environment, version=version)).modules

    def _connected(self) -> None:
        self.exchange.abandon()
        self.state.mark_unconfirmed()

    def _take(self, delivery: Delivery) -> None:
        delivery.ack()
        try:
            self.state.offer(delivery.body, delivery.user)
        except Refused as error:
            log.warning("message_refused", user=delivery.user, reason=str(error))
