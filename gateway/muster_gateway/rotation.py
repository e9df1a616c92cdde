"""Takes Puppet's own agents through a rotation of the CA, which they can't follow by themselves.

Once the fleet's keys have ever changed, the gateway adds a fact to each agent's plugins. It says where the agent
keeps its certificates, and which CAs it trusts. While those are out of date, its catalog has files that replace them.
"""

import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import msgspec
from cachetools import LRUCache

from muster_gateway.callers import RETRY_SECONDS, Node
from muster_gateway.catalogs.stamp import Stamp
from muster_gateway.files.blobs import Blobs
from muster_model.snapshot import Entry
from muster_proto.errors import Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.following import KeyFollower
from muster_proto.messages import PuppetCaRequest, PuppetFiles, PuppetTrust
from muster_proto.wire.envelope import parse
from muster_proto.wire.packing import unpack

FACT: Final = "muster_trust"
REMEMBERED_NODES: Final = 100_000


@dataclass(frozen=True)
class _TrustFact:
    """The paths of an agent's files, and the fingerprints of the certificates in `localcacert`."""

    hostcrl: str
    localcacert: str
    hostcert: str
    trusted: tuple[str, ...]


class AgentTrust:
    """What a gateway adds to plugins and catalogs, so that Puppet's agents hold the fleet's current CA."""

    def __init__(self, keys: KeyFollower, client: OrchestratorClient, blobs: Blobs) -> None:
        self._keys = keys
        self._client = client
        self._plugin = blobs.add(Path(__file__).with_name(f"{FACT}.rb").read_bytes())
        self._settled: LRUCache[str, int] = LRUCache(REMEMBERED_NODES)
        self._lock = threading.Lock()
        self._next_try = 0.0

    def plugins(self) -> tuple[tuple[str, Entry], ...]:
        return ((f"facter/{FACT}.rb", self._plugin),) if self._keys.membership.keys_revision else ()

    def add_files(self, node: Node, packed_facts: bytes, catalog: dict[str, Any]) -> None:
        """A file that the node's own code manages is left to that, and a frozen node is left alone."""
        stamp = Stamp.from_uuid(catalog.get("catalog_uuid", ""))
        if not self._keys.membership.keys_revision or stamp is None or stamp.frozen:
            return
        try:
            fact = msgspec.convert(unpack(packed_facts).get(FACT), _TrustFact)
        except msgspec.ValidationError:
            return
        files = self._lacking(node, fact)
        own = [each for each in catalog["resources"] if each["type"] == "File"]
        managed = {str(each.get("parameters", {}).get("path", each["title"])) for each in own}
        # In this order, the agent can reach the gateway wherever it is interrupted.
        wanted = {fact.hostcrl: files.crl, fact.localcacert: files.ca, fact.hostcert: files.certificate}
        needs: list[str] = []
        for path, content in wanted.items():
            if content and path not in managed:
                catalog["resources"].append(_file(path, content, needs))
                needs = [f"File[{path}]"]

    def _lacking(self, node: Node, fact: _TrustFact) -> PuppetFiles:
        """Runs go on while the orchestrator is down, and it is asked only once about an agent that is up to date."""
        standing = hash((node.certificate, fact.trusted, self._keys.membership.keys_revision))
        with self._lock:
            if self._settled.get(node.name) == standing or time.monotonic() < self._next_try:
                return PuppetFiles()
        question = PuppetTrust(certificate=node.certificate, trusted=fact.trusted[:100])
        try:
            answer = self._client.puppet_ca(PuppetCaRequest(trust=question))
        except Unavailable:
            self._next_try = time.monotonic() + RETRY_SECONDS
            return PuppetFiles()
        if not answer:
            with self._lock:
                self._settled[node.name] = standing
        return parse(PuppetFiles, answer)


def _file(path: str, content: bytes, needs: list[str]) -> dict[str, Any]:
    parameters = {"content": content.decode(), "backup": False, "show_diff": False, "require": needs}
    return {"type": "File", "title": path, "kind": "compilable_type", "tags": [FACT], "parameters": parameters}
