"""Answers a node's request for its catalog."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakKeyDictionary

from muster_proto import messages
from muster_proto.errors import FleetError, Refused
from muster_proto.fleet.state import Fleet
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import CatalogRequest
from muster_proto.pki.identity import Identity
from muster_proto.wire.envelope import HOUR, EnvelopeCodec
from muster_proto.wire.sealing import Grants
from muster_worker.cache.lookup import find_catalog, unchanged
from muster_worker.cache.memory import CatalogCache
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.process import CompileProcess
from muster_worker.compiling.records import CompileInput, RequestFailed
from muster_worker.fleet.inventory import View
from muster_worker.fleet.plugins import PluginSet, plugins_of
from muster_worker.fleet.snapshots import Snapshot, Snapshots
from muster_worker.serving.exchange import CatalogExchange, Placement
from muster_worker.serving.inputs import InputSource, as_failure, deployed_version
from muster_worker.serving.scheduling import RateLimiter


@dataclass(frozen=True)
class CatalogService:
    """Decides which code a node gets, and finds its catalog in the cache or has it compiled."""

    codec: EnvelopeCodec
    state: FleetStateCache
    snapshots: Snapshots
    inputs: InputSource
    receipts: Receipts
    memory: CatalogCache
    grants: Grants
    limiter: RateLimiter
    _plugins: WeakKeyDictionary[Snapshot, dict[str, PluginSet]] = field(default_factory=WeakKeyDictionary)

    def answer_if_unchanged(self, exchange: CatalogExchange) -> bool:
        """The fast path. It answers a receipt that holds from what is in memory, and never waits.

        Every other request, a faulty one too, is left uncounted for `answer`.
        """
        request = exchange.request
        fleet = self.state.held(request.state_number)
        if fleet is None or not request.receipt.claim or self.inputs.may_wait(fleet):
            return False
        try:
            node = self._node(exchange)
            if self.limiter.allows(node.name, time.monotonic()):
                exchange.placement = self._place(exchange, node, fleet, self.snapshots.held)
        except (FleetError, RequestFailed):
            return False
        if exchange.placement is None:
            return False
        _, wanted, claim = exchange.placement
        if claim is None or not self.receipts.holds_without_waiting(wanted, claim):
            return False
        if self._must_ask_again(exchange) or self._missing_plugins(request, wanted):
            return False
        if not self.limiter.spend(node.name, time.monotonic()):
            return False
        exchange.admit(node.name)
        exchange.succeed(unchanged(wanted, claim, self.receipts), partial(self.grants.grant, node.name))
        return True

    def answer(
        self,
        exchange: CatalogExchange,
        process: CompileProcess,
        given_up: RequestFailed | None,
    ) -> None:
        """It may wait for the orchestrator, a classifier and a compile. An expected fault becomes the answer."""
        request = exchange.request
        try:
            with as_failure():
                node = self._node(exchange)
                if not self.limiter.spend(node.name, time.monotonic()):
                    raise Refused(f"{node.name} has asked more than {self.limiter.per_minute} times in a minute")
                exchange.admit(node.name)
                fleet, placement = self.state.at_least(request.state_number), exchange.placement
                if placement is None or placement.fleet is not fleet:
                    placement = self._place(exchange, node, fleet, self.snapshots.get)
                    assert placement is not None
                if given_up:
                    raise given_up
                _, wanted, claim = placement
                grant = partial(self.grants.grant, node.name)
                plugins = None if self._belongs_elsewhere(exchange) else self._missing_plugins(request, wanted)
                if plugins:
                    exchange.send_plugins(plugins, grant)
                elif not self._must_ask_again(exchange):
                    found = find_catalog(wanted, request.receipt, claim, self.receipts, self.memory, process)
                    exchange.succeed(found, grant)
        except RequestFailed as failed:
            exchange.fail(failed.failure)

    def _node(self, exchange: CatalogExchange) -> Identity:
        if exchange.through_gateway:
            return self.codec.trust.puppet_node(exchange.request.node_certificate)
        return exchange.verified.sender

    def _place(
        self, exchange: CatalogExchange, node: Identity, fleet: Fleet, snapshot_of: Callable[[str], Snapshot | None]
    ) -> Placement | None:
        """None only if `snapshot_of` lacks the code."""
        request = exchange.request
        if node.serial in self.codec.trust.revoked:
            raise Refused(f"The certificate of {node.name} is revoked")
        exchange.note_state(fleet, node.name)
        facts = exchange.take_facts()
        commanded = self._commanded_environment(request, node)
        classification, environment = self.inputs.place(node, facts, fleet, request.environment, commanded)
        exchange.note_classification(classification)
        exchange.answer.environment = environment
        exchange.note_version(
            fleet.version(environment, node.name) or "", pinned=fleet.is_pinned(environment, node.name)
        )
        snapshot = snapshot_of(deployed_version(fleet, environment, node.name))
        if snapshot is None:
            return None
        wanted = CompileInput(
            node=node,
            facts=facts,
            packed_facts=request.facts,
            classification=classification,
            snapshot=snapshot,
            settings=self.inputs.language_settings(environment, snapshot),
            cache_epoch=fleet.state.cache_epoch,
            view=View(fleet.pin(node.name), confined=environment if fleet.confines(environment) else ""),
        )
        exchange.answer.puppet = wanted.settings.puppet
        return Placement(fleet, wanted, self.receipts.check(wanted, request.receipt))

    def _commanded_environment(self, request: CatalogRequest, node: Identity) -> str:
        """A busy node may come to a command late."""
        if not request.command:
            return ""
        verified = self.codec.read(request.command, messages.RunCommand, recipient=node.name, grace=HOUR)
        return verified.message.environment

    def _belongs_elsewhere(self, exchange: CatalogExchange) -> bool:
        return exchange.request.check_environment and exchange.answer.environment != exchange.request.environment

    def _must_ask_again(self, exchange: CatalogExchange) -> bool:
        """Whether the node gathered its facts for another environment, or another version of Puppet."""
        return self._belongs_elsewhere(exchange) or exchange.request.puppet not in (0, exchange.answer.puppet)

    def _missing_plugins(self, request: CatalogRequest, wanted: CompileInput) -> PluginSet | None:
        if not request.HasField("plugins"):
            return None
        known, environment = self._plugins.setdefault(wanted.snapshot, {}), wanted.settings.environment
        if environment not in known:
            known[environment] = plugins_of(wanted.snapshot, wanted.settings)
        return None if known[environment].digest == request.plugins else known[environment]
