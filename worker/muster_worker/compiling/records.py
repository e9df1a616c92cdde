"""All that goes into one compile, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from muster_language import Settings
from muster_model.groups.classification import Classification
from muster_model.reads import ReadSet
from muster_proto.messages import Compilation, Failure
from muster_proto.pki.identity import Identity
from muster_worker.fleet.inventory import InventoryQuery, View
from muster_worker.fleet.snapshots import Snapshot


@dataclass(frozen=True, slots=True)
class CompileInput:
    """Everything on which a node's catalog may depend, but for the other nodes' data."""

    node: Identity
    facts: Mapping[str, Any]
    packed_facts: bytes
    classification: Classification
    snapshot: Snapshot
    settings: Settings
    cache_epoch: int
    view: View


@dataclass(frozen=True, slots=True)
class CompileResult:
    """A new catalog, with what the worker needs to issue its receipt and grants."""

    compilation: Compilation
    blobs: list[str]
    """The digests in the catalog's sources."""
    inventory: dict[InventoryQuery, str]
    """The digest of each answer that the compile was given."""
    reads: ReadSet
    seconds: float
    probes: bytes
    """Packed for the receipt. Empty if it read nothing outside the code."""


class RequestFailed(Exception):
    """A request whose answer is a `Failure`."""

    def __init__(self, cause: Failure.Cause, message: str) -> None:
        super().__init__(message)
        self.failure = Failure(cause=cause, message=message[:20_000])
