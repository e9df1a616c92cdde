"""Asks for catalogs over the real broker. It has a gateway's identity, so one connection serves any number of nodes."""

import queue
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from cryptography.hazmat.primitives.serialization import Encoding

from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.fleet.membership import load_membership
from muster_proto.messages import CatalogAnswer, CatalogRequest, Receipt
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key
from muster_proto.wire.envelope import POOL, EnvelopeCodec, new_id
from muster_proto.wire.packing import pack

PATIENCE = 300


@dataclass
class Asking:
    certificate: bytes
    facts: dict
    receipt: Receipt | None = None


class Caller:
    def __init__(self, issuer, fleet) -> None:
        """The orchestrator makes the broker user, soonest as it starts."""
        self._issuer, self._inbox = issuer, new_id()
        fleet.context.issue("benchmark", Role.GATEWAY, fleet.folder / "caller")
        self._membership = load_membership(fleet.folder / "caller")
        self._codec = EnvelopeCodec(self._membership.credentials)
        self._answers: queue.Queue[Delivery] = queue.Queue()
        self._bus = Bus(self._membership.broker, self._membership.credentials)
        self._random = random.Random(0)

    def connect(self) -> None:
        name = self._codec.credentials.identity.name
        self._bus.subscribe(topology.inbox(name, self._inbox), self._answers.put)
        self._bus.start()
        if not self._bus.ready.wait(PATIENCE):
            raise SystemExit("The broker did not let the benchmark in")

    def close(self) -> None:
        self._bus.close()

    def enrol(self, name: str, facts: dict) -> Asking:
        certificate = self._issuer.issue(make_key().public_key(), Role.NODE, name, for_puppet=True)
        return Asking(certificate.public_bytes(Encoding.DER), facts)

    def ask(self, nodes: Iterable[Asking], at_once: int = 1) -> Counter[str]:
        """Counts the answers of each kind."""
        outcomes: Counter[str] = Counter()
        waiting: dict[str, Asking] = {}
        for node in nodes:
            if len(waiting) >= at_once:
                outcomes[self._receive(waiting)] += 1
            waiting[self.send(node)] = node
        return outcomes + self.collect(waiting)

    def collect(self, waiting: dict[str, Asking]) -> Counter[str]:
        """Takes the answers to requests, which are given by what `send` returned."""
        return Counter(self._receive(waiting) for _ in range(len(waiting)))

    def send(self, node: Asking) -> str:
        self._stir(node.facts)
        request = CatalogRequest(facts=pack(node.facts), node_certificate=node.certificate, receipt=node.receipt)
        sent = new_id()
        body = self._codec.write(request, POOL, seal_to=self._membership.pool_key, message_id=sent, inbox=self._inbox)
        self._bus.publish(topology.SCHEDULED, body)
        return sent

    def _stir(self, facts: dict) -> None:
        """Changes what changes on a real node between runs."""
        seconds, free = self._random.randrange(10**7), self._random.randrange(10**9)
        facts["system_uptime"] = {"seconds": seconds, "hours": seconds // 3600, "uptime": f"{seconds // 86400} days"}
        facts["load_averages"] = {span: self._random.random() for span in ("1m", "5m", "15m")}
        memory = facts.setdefault("memory", {}).setdefault("system", {})
        memory |= {"available_bytes": free, "available": f"{free / 2**20:.2f} MiB"}
        facts |= {"uptime_seconds": seconds, "uptime": f"{seconds // 86400} days", "memoryfree_mb": free / 2**20}

    def _receive(self, waiting: dict[str, Asking]) -> str:
        delivery = self._answers.get(timeout=PATIENCE)
        delivery.ack()
        verified = self._codec.read(delivery.body, CatalogAnswer, user=delivery.user)
        node, answer = waiting.pop(verified.header.answers), verified.message
        if answer.HasField("failure"):
            raise SystemExit(answer.failure.message)
        if answer.HasField("unchanged"):
            node.receipt.claim = answer.unchanged.claim
        else:
            node.receipt = Receipt.FromString(answer.catalog.receipt.SerializeToString())
        return answer.WhichOneof("outcome")
