"""Answers a node's request for its catalog, and writes the record of it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Final
from weakref import WeakKeyDictionary

from muster_proto import messages
from muster_proto.errors import Refused
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import CatalogAnswer, CatalogRequest, CompileRecord, Failure
from muster_proto.pki.identity import Identity, Role, check_environment
from muster_proto.waiting import WouldWait
from muster_proto.wire.envelope import ENVELOPE_LIMIT, HOUR, EnvelopeCodec, VerifiedMessage
from muster_proto.wire.packing import unpack_facts
from muster_proto.wire.sealing import Grants
from muster_worker.cache.lookup import Found, find_catalog
from muster_worker.cache.memory import CatalogMemory
from muster_worker.cache.receipts import Receipts
from muster_worker.compiling.order import Failed, Order, Product
from muster_worker.fleet.plugins import PluginSet, plugins_of
from muster_worker.fleet.snapshots import Snapshot, Snapshots
from muster_worker.serving.orders import Orders, as_failure
from muster_worker.serving.turns import Allowance

DEFAULT_ENVIRONMENT: Final = "production"
MESSAGE_LIMIT: Final = ENVELOPE_LIMIT - 2**16


@dataclass(frozen=True)
class CatalogService:
    codec: EnvelopeCodec
    state: FleetStateCache
    snapshots: Snapshots
    orders: Orders
    receipts: Receipts
    memory: CatalogMemory
    grants: Grants
    allowance: Allowance
    _plugins: WeakKeyDictionary[Snapshot, dict[str, PluginSet]] = field(default_factory=WeakKeyDictionary)

    def answer(
        self, verified: VerifiedMessage[CatalogRequest], compile: Callable[[Order], Product], given_up: Failed | None
    ) -> tuple[CatalogAnswer, CompileRecord | None]:
        """There is no record when the answer only sends the node for plugins, facts or elsewhere, or turns it away."""
        request, now = verified.message, time.time()
        answer = CatalogAnswer(preview=request.preview)
        record = CompileRecord(
            run_id=request.run_id[:64],
            requested=now,
            queue_seconds=verified.waited,
            through_gateway=verified.sender.role is Role.GATEWAY,
        )
        try:
            with as_failure():
                node = verified.sender
                if record.through_gateway:
                    node = self.codec.trust.puppet_node(request.node_certificate)
                if not self.allowance.spend(node.name, time.monotonic()):
                    raise Refused(f"{node.name} has asked more than {self.allowance.per_minute} times in a minute")
                record.node = node.name
                order = self._order(node, request, answer, record)
                if given_up:
                    raise given_up
                elsewhere = request.check_environment and answer.environment != request.environment
                needs_other_facts = request.puppet not in (0, answer.puppet)
                if elsewhere or self._send_for_plugins(order, request, answer) or needs_other_facts:
                    return answer, None
                found = find_catalog(order, request.receipt, self.receipts, self.memory, compile)
                self._fill(node.name, found, answer, record)
        except WouldWait:
            self.allowance.refund(record.node)
            raise
        except Failed as failed:
            answer.failure.CopyFrom(failed.failure)
            record.result, record.error = CompileRecord.FAILED, failed.failure.message
        record.environment, record.version, record.preview = answer.environment, answer.version, answer.preview
        return answer, record if record.node else None

    def _order(self, node: Identity, request: CatalogRequest, answer: CatalogAnswer, record: CompileRecord) -> Order:
        """Notes each thing as it is learnt, so that a failure tells as much as was known."""
        fleet = self.state.at_least(request.state_number)
        if node.serial in self.codec.trust.revoked:
            raise Refused(f"The certificate of {node.name} is revoked")
        answer.state.CopyFrom(fleet.node_state(node.name))
        answer.preview = request.preview or answer.state.frozen or bool(request.command)
        record.state_number = fleet.state.number
        packed_facts = request.facts
        facts = unpack_facts(packed_facts)
        record.facts = packed_facts
        classification = self.orders.classification(node.name)
        chosen = self._commanded(request, node) or classification.environment or request.environment
        environment = answer.environment = check_environment(chosen or DEFAULT_ENVIRONMENT)
        version = fleet.version(environment, node.name)
        if version is None:
            raise Failed(Failure.CODE, f"No code is deployed to the environment {environment}")
        answer.version, record.pinned = version, fleet.is_pinned(environment, node.name)
        snapshot = self.snapshots.get(version)
        settings = self.orders.language_settings(environment, snapshot)
        answer.puppet = settings.puppet
        return Order(node, facts, packed_facts, classification, snapshot, settings, fleet.state.cache_epoch)

    def _commanded(self, request: CatalogRequest, node: Identity) -> str:
        """Only the orchestrator's word overrules the classifier. A busy node may come to a command late."""
        if not request.command:
            return ""
        verified = self.codec.read(request.command, messages.RunCommand, recipient=node.name, grace=HOUR)
        return verified.message.environment

    def _send_for_plugins(self, order: Order, request: CatalogRequest, answer: CatalogAnswer) -> bool:
        if not request.HasField("plugins"):
            return False
        known, environment = self._plugins.setdefault(order.snapshot, {}), order.settings.environment
        if environment not in known:
            known[environment] = plugins_of(order.snapshot, order.settings)
        plugins = known[environment]
        if plugins.digest == request.plugins:
            return False
        answer.plugins.digest = plugins.digest
        for path, entry in plugins.files.items():
            grant = self.grants.grant(order.node.name, entry.digest)
            answer.plugins.files.add(path=path, digest=entry.digest, executable=entry.executable, grant=grant)
        return True

    def _fill(self, node: str, found: Found, answer: CatalogAnswer, record: CompileRecord) -> None:
        record.result, record.compile_seconds = found.result, found.seconds
        record.why.extend(found.why)
        if found.compilation:
            catalog = messages.Catalog(
                digest=found.digest,
                document=found.compilation.document,
                grants={digest: self.grants.grant(node, digest) for digest in found.blobs},
                receipt=found.receipt,
                cached=found.result == CompileRecord.CACHED,
                logs=found.compilation.logs,
            )
            if max(catalog.ByteSize(), found.compilation.ByteSize() + record.ByteSize()) > MESSAGE_LIMIT:
                raise Failed(Failure.CODE, f"The catalog is over {MESSAGE_LIMIT} bytes even when compressed")
            answer.catalog.CopyFrom(catalog)
            record.compilation.CopyFrom(found.compilation)
        elif found.receipt:
            answer.unchanged.digest, answer.unchanged.claim = found.digest, found.receipt.claim
        record.catalog_digest = found.digest
