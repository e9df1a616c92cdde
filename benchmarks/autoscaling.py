"""Sends bursts of uncached catalog requests at a real worker, and watches its pool grow and shrink.

    python benchmarks/autoscaling.py [--requests 1000] [--processes 1:4] [--shrink-seconds 5]

In the middle of the second burst the worker gets SIGTERM, and another takes over. The exit status is 1 if a request
goes unanswered, or the pool misses either end of its range. It needs RabbitMQ, and keeps to a temporary folder.
"""

import argparse
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import httpx

from muster.local.fleet import LocalFleet
from muster.local.launch import launch
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus, Delivery
from muster_proto.fleet.membership import load_membership
from muster_proto.messages import CatalogAnswer, CatalogRequest
from muster_proto.pki.identity import Role
from muster_proto.runtime.logs import configure_logging
from muster_proto.wire.envelope import POOL, EnvelopeCodec, new_id
from muster_proto.wire.packing import pack

NODES = 25
PATIENCE_SECONDS = 600
MANIFEST = """
define site(Integer $port) {
  file { "/srv/${title}": ensure => directory }
  file { "/etc/sites/${title}.conf": content => "${port} ${facts['build']}\\n", notify => Service['web'] }
}
service { 'web': ensure => running }
100.each |$n| { site { "site${n}": port => 8000 + $n } }
"""


class Node:
    """A node's identity and connection, without the agent. Each request has a new value for a fact that is read."""

    def __init__(self, fleet: LocalFleet, name: str) -> None:
        folder = fleet.folder / "senders" / name
        fleet.context.issue(name, Role.NODE, folder)
        membership = load_membership(folder)
        assert membership
        self.compiled: list[str] = []
        self._pool_key = membership.pool_key
        self._codec = EnvelopeCodec(membership.credentials)
        self.bus = Bus(membership.broker, membership.credentials)
        self.bus.consume(topology.node_queue(name), self._receive, 100)
        self.bus.start()

    def write_request(self, request_id: str) -> bytes:
        request = CatalogRequest(run_id=request_id, facts=pack({"build": request_id}), environment="production")
        return self._codec.write(request, POOL, seal_to=self._pool_key, message_id=request_id)

    def _receive(self, delivery: Delivery) -> None:
        verified = self._codec.read(delivery.body, CatalogAnswer, user=delivery.user)
        if verified.message.HasField("catalog") and not verified.message.catalog.cached:
            self.compiled.append(verified.header.answers)
        delivery.ack()


class Burst:
    def __init__(self, nodes: list[Node], size: int) -> None:
        self._nodes = nodes
        senders = {new_id(): nodes[number % len(nodes)] for number in range(size)}
        bodies = [(node, node.write_request(request_id)) for request_id, node in senders.items()]
        self._sent = senders.keys()
        self._began = time.monotonic()
        for confirmed in [node.bus.publish(topology.SCHEDULED, body) for node, body in bodies]:
            assert confirmed.result(PATIENCE_SECONDS)
        self.say(f"{size:,} requests are in the queue")

    def answers(self) -> Counter[str]:
        return Counter(each for node in self._nodes for each in list(node.compiled) if each in self._sent)

    def missing(self) -> int:
        return len(self._sent) - len(self.answers())

    def say(self, event: str) -> None:
        print(f"{time.monotonic() - self._began:7.1f} s  {event}", flush=True)

    def report(self) -> None:
        repeated = sum(count > 1 for count in self.answers().values())
        self.say(f"{len(self.answers()):,} compiled and answered, {self.missing()} lost, {repeated} answered twice")


class PoolWatch:
    def __init__(self, port: int, burst: Burst) -> None:
        self._web = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        self._burst = burst
        self.sizes: list[int] = []

    def follow_until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            size = int(re.findall(r"^muster_worker_processes (\d+)", self._web.get("/metrics").text, re.MULTILINE)[0])
            if [size] != self.sizes[-1:]:
                self.sizes.append(size)
                self._burst.say(f"processes: {size}")
            if is_done():
                return
            time.sleep(0.2)


def measure(fleet: LocalFleet, requests: int, processes: str, shrink_seconds: float) -> bool:
    least, most = map(int, processes.split(":"))
    settings = {"processes": processes, "shrink_seconds": shrink_seconds, "requests_per_minute": 10 * requests}
    fleet.processes.stop("worker1")
    fleet.start_worker("worker1", **settings)
    nodes = [Node(fleet, f"sender{number}.example.com") for number in range(NODES)]
    fleet.wait_for_worker("worker1")
    assert all(node.bus.ready.wait(PATIENCE_SECONDS) for node in nodes)

    print(f"A burst, at one worker with --processes {processes}")
    first = Burst(nodes, requests)
    pool = PoolWatch(fleet.worker_ports["worker1"], first)
    pool.follow_until(lambda: not first.missing())
    first.report()
    pool.follow_until(lambda: pool.sizes[-1] == least)

    print("Another, during which the worker is replaced")
    second = Burst(nodes, requests)
    PoolWatch(fleet.worker_ports["worker1"], second).follow_until(lambda: second.missing() < requests / 2)
    second.say("SIGTERM")
    fleet.processes.stop("worker1")
    second.say(f"the worker has ended, with {second.missing():,} requests left")
    fleet.start_worker("worker2", **settings)
    fleet.wait_for_worker("worker2")
    PoolWatch(fleet.worker_ports["worker2"], second).follow_until(lambda: not second.missing())
    second.report()
    for node in nodes:
        node.bus.close()
    return (max(pool.sizes), pool.sizes[-1], first.missing(), second.missing()) == (most, least, 0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1000)
    parser.add_argument("--processes", default="1:4", metavar="MIN:MAX")
    parser.add_argument("--shrink-seconds", type=float, default=5)
    given = parser.parse_args()
    configure_logging("benchmark", "error")
    with tempfile.TemporaryDirectory(prefix="muster-autoscaling-") as name:
        code = Path(name, "code")
        (code / "manifests").mkdir(parents=True)
        (code / "manifests/site.pp").write_text(MANIFEST)
        fleet = launch(Path(name, "fleet"), code, workers=1, agents=0)
        try:
            with closing(fleet.context):
                passed = measure(fleet, given.requests, given.processes, given.shrink_seconds)
        finally:
            fleet.processes.stop_all()
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
