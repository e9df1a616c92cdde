"""The orchestrator's HTTPS routes, for a process other than the agent service's own."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from muster_agent.errors import ResourceError

if TYPE_CHECKING:
    from muster_proto.fleet.client import OrchestratorClient


class LazyClient:
    """Loads the node's identity and the TLS libraries at the first call, which most runs never make."""

    def __init__(self, orchestrators: Sequence[str], identity: Path) -> None:
        self._orchestrators = orchestrators
        self._identity = identity

    @cached_property
    def loaded(self) -> "OrchestratorClient":
        from muster_proto.fleet.client import OrchestratorClient
        from muster_proto.fleet.membership import load_membership
        from muster_proto.wire.envelope import EnvelopeCodec

        membership = load_membership(self._identity)
        if membership is None:
            raise ResourceError(f"the agent's identity is gone from {self._identity}")
        return OrchestratorClient(
            self._orchestrators, EnvelopeCodec(membership.credentials), membership.orchestrator_key
        )
