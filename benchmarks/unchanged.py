"""A real worker's CPU for each request that it answers `Unchanged`, from the broker's delivery to the confirms."""

import argparse
import queue
import tempfile
from pathlib import Path

import orjson

from muster.local.fleet import LocalFleet, node_name
from muster.local.launch import launch
from muster_proto import topology
from muster_proto.bus import Bus, Delivery
from muster_proto.envelope import POOL, Post
from muster_proto.membership import load_membership
from muster_proto.messages import CatalogAnswer, CatalogRequest
from muster_proto.packing import pack

FILES = 1000
FACTS_READ = 100
FACTS = {
    f"group{group}": {f"fact{each}": f"value {group * 7919 + each * 104729:x}" for each in range(20)}
    for group in range(32)
}
NODE = node_name(1)


def write_code(folder: Path) -> Path:
    (folder / "modules/many/files").mkdir(parents=True)
    (folder / "manifests").mkdir()
    for number in range(FILES):
        (folder / f"modules/many/files/{number}.conf").write_text(str(number))
    reads = [f"$facts['group{number % 32}']['fact{number // 32}']" for number in range(FACTS_READ)]
    reads += [f"file('many/{number}.conf')" for number in range(FILES)]
    (folder / "manifests/site.pp").write_text(f"notify {{ 'all': message => [{', '.join(reads)}] }}\n")
    return folder


def measure(fleet: LocalFleet, requests: int) -> None:
    fleet.processes.stop(NODE, "worker1")
    fleet.start_worker("worker1", requests_per_minute=0)
    fleet.wait_for_worker("worker1")
    fleet.processes.stop("orchestrator")
    worker, membership = fleet.processes.find("worker1"), load_membership(fleet.agent_folder(NODE) / "identity")
    assert worker
    assert membership
    deliveries = queue.Queue[Delivery]()
    bus = Bus(membership.broker, membership.credentials)
    bus.consume(topology.node_queue(NODE), deliveries.put)
    bus.start()
    bus.ready.wait(60)

    def ask(request: CatalogRequest) -> CatalogAnswer:
        # New keys each time, as from another node, so that the worker can reuse no key agreement.
        post = Post(membership.credentials)
        bus.publish(topology.SCHEDULED, post.write(request, POOL, seal_to=membership.pool_key))
        delivery = deliveries.get(timeout=120)
        delivery.ack()
        return post.read(delivery.body, CatalogAnswer).message

    receipt = ask(CatalogRequest(facts=pack(FACTS))).catalog.receipt
    before = sum(worker.cpu_times()[:2])
    for number in range(requests):
        answer = ask(CatalogRequest(facts=pack({**FACTS, "uptime": number}), receipt=receipt))
        assert answer.HasField("unchanged"), answer.failure
    spent = sum(worker.cpu_times()[:2]) - before
    bus.close()
    print(f"{len(orjson.dumps(FACTS))} bytes of facts; the catalog reads {FACTS_READ} of them and {FILES} files")
    print(f"receipt: a claim of {len(receipt.claim)} bytes, and {len(receipt.reads)} bytes of reads")
    print(f"worker CPU: {spent / requests * 1000:.2f} ms a request, over {requests} requests sent one at a time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=2000)
    requests = parser.parse_args().requests
    with tempfile.TemporaryDirectory() as scratch:
        fleet = launch(Path(scratch, "fleet"), write_code(Path(scratch, "code")), workers=1, agents=1)
        try:
            measure(fleet, requests)
        finally:
            fleet.processes.stop_all()


if __name__ == "__main__":
    main()
