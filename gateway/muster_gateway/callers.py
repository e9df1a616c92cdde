"""Decides who a client is, by its certificate alone."""

import time
from dataclasses import dataclass
from typing import Final

from muster_proto.errors import Forbidden, Refused, Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import PuppetCaRequest
from muster_proto.pki.identity import Trust

RETRY_SECONDS: Final = 60


@dataclass(frozen=True)
class Node:
    """A Puppet agent whose certificate has been checked."""

    name: str
    certificate: bytes
    """In DER."""


class Callers:
    """The gateway's check of who a client is, by its certificate. It makes new ones known to the orchestrator."""

    def __init__(self, trust: Trust, state: FleetStateCache, client: OrchestratorClient) -> None:
        self._trust = trust
        self._state = state
        self._client = client
        self._introduced: set[bytes] = set()
        self._next_try = 0.0

    def identify(self, certificate: bytes | None) -> Node:
        if not certificate:
            raise Forbidden("This needs a client certificate from the fleet's CA")
        # Nobody is let in before the revocations are known.
        self._state.at_least(0)
        try:
            name = self._trust.puppet_node(certificate).name
            self._introduce(certificate)
        except Refused as error:
            raise Forbidden(str(error)) from None
        return Node(name, certificate)

    def _introduce(self, certificate: bytes) -> None:
        """The orchestrator must know a certificate to list its node or revoke it. Runs go on while it is down."""
        if certificate not in self._introduced and time.monotonic() >= self._next_try:
            try:
                self._client.puppet_ca(PuppetCaRequest(introduction=certificate))
                self._introduced.add(certificate)
            except Unavailable:
                self._next_try = time.monotonic() + RETRY_SECONDS
