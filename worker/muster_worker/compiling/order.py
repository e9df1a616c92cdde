"""All that goes into one compile, and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from muster_language.settings import Settings
from muster_proto.messages import Compilation, Failure
from muster_proto.pki.identity import Identity
from muster_worker.fleet.classifier import Classification
from muster_worker.fleet.inventory import Question
from muster_worker.fleet.snapshots import Snapshot


@dataclass(frozen=True, slots=True)
class Order:
    node: Identity
    facts: Mapping[str, Any]
    packed_facts: bytes
    classification: Classification
    snapshot: Snapshot
    settings: Settings
    cache_epoch: int


@dataclass(frozen=True, slots=True)
class Product:
    compilation: Compilation
    blobs: list[str]
    """The digests in the catalog's sources."""
    inventory: dict[Question, str]
    """The digest of each answer that the compile was given."""
    uncacheable: list[str]
    seconds: float


class Failed(Exception):
    """A request whose answer is a `Failure`."""

    def __init__(self, cause: Failure.Cause, message: str) -> None:
        super().__init__(message)
        self.failure = Failure(cause=cause, message=message[:20_000])
