"""A node's request for its catalog, with its answer and its record as they take shape."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Final, NamedTuple

from muster_model.groups.classification import Classification
from muster_proto.fleet.state import Fleet
from muster_proto.messages import Catalog, CatalogAnswer, CatalogRequest, CompileRecord, Failure, ReceiptClaim
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import ENVELOPE_LIMIT, VerifiedMessage
from muster_proto.wire.packing import unpack_facts
from muster_worker.cache.lookup import CacheResult
from muster_worker.compiling.records import CompileInput, RequestFailed
from muster_worker.fleet.plugins import PluginSet

MESSAGE_LIMIT: Final = ENVELOPE_LIMIT - 2**16

Grant = Callable[[str], str]
"""Gives the node's right to fetch the file that has a digest."""


class Placement(NamedTuple):
    """What a node is to get under one fleet state."""

    fleet: Fleet
    wanted: CompileInput
    claim: ReceiptClaim | None
    """That of its receipt, if all of it holds that needs neither the orchestrator nor a probe."""


class CatalogExchange:
    """One request and its answer. Each thing is noted as it is learnt, so that a failure tells all that was known."""

    def __init__(self, verified: VerifiedMessage[CatalogRequest]) -> None:
        self.verified = verified
        self.request = verified.message
        self.through_gateway = verified.sender.role is Role.GATEWAY
        self.answer = CatalogAnswer(preview=self.request.preview)
        self.placement: Placement | None = None
        """Set by the bus's thread if it got so far, so that a thread of the pool can go on from there."""
        self._record = CompileRecord(run_id=self.request.run_id[:64], through_gateway=self.through_gateway)
        self._is_settled = False

    def record(self) -> CompileRecord | None:
        """There is none when the answer only sends the node for plugins, facts or elsewhere, or turns it away."""
        record, answer = self._record, self.answer
        record.environment, record.version, record.preview = answer.environment, answer.version, answer.preview
        return record if record.node and self._is_settled else None

    def admit(self, node: str) -> None:
        """From here on the request counts, and has a record."""
        record = self._record
        record.node, record.requested, record.queue_seconds = node, time.time(), self.verified.waited

    def note_state(self, fleet: Fleet, node: str) -> None:
        self.answer.state.CopyFrom(fleet.node_state(node))
        self.answer.preview = self.request.preview or self.answer.state.frozen or bool(self.request.command)
        self._record.state_number, self._record.groups = fleet.state.number, fleet.groups(node)

    def take_facts(self) -> Mapping[str, Any]:
        """Only facts that are within the limits reach the record."""
        facts = self._facts
        self._record.facts = self.request.facts
        return facts

    def note_classification(self, classification: Classification) -> None:
        self._record.classification, self._record.origins = classification.digest, classification.origins

    def note_version(self, version: str, *, pinned: bool) -> None:
        self.answer.version, self._record.pinned = version, pinned

    def send_plugins(self, plugins: PluginSet, grant: Grant) -> None:
        self.answer.plugins.digest = plugins.digest
        for path, entry in plugins.files.items():
            self.answer.plugins.files.add(
                path=path, digest=entry.digest, executable=entry.executable, grant=grant(entry.digest)
            )

    def succeed(self, found: CacheResult, grant: Grant) -> None:
        answer, record = self.answer, self._record
        record.result, record.compile_seconds = found.result, found.seconds
        record.why.extend(found.why)
        if found.compilation:
            catalog = Catalog(
                digest=found.digest,
                document=found.compilation.document,
                grants={digest: grant(digest) for digest in found.blobs},
                receipt=found.receipt,
                cached=found.result == CompileRecord.CACHED,
                logs=found.compilation.logs,
            )
            if max(catalog.ByteSize(), found.compilation.ByteSize() + record.ByteSize()) > MESSAGE_LIMIT:
                raise RequestFailed(Failure.CODE, f"The catalog is over {MESSAGE_LIMIT} bytes even when compressed")
            answer.catalog.CopyFrom(catalog)
            record.compilation.CopyFrom(found.compilation)
        elif found.receipt:
            answer.unchanged.digest, answer.unchanged.claim = found.digest, found.receipt.claim
        record.catalog_digest = found.digest
        self._is_settled = True

    def fail(self, failure: Failure) -> None:
        self.answer.failure.CopyFrom(failure)
        self._record.result, self._record.error = CompileRecord.FAILED, failure.message
        self._is_settled = True

    @cached_property
    def _facts(self) -> Mapping[str, Any]:
        return unpack_facts(self.request.facts)
