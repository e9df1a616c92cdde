"""Neither a flood nor a request that kills workers keeps other nodes from their catalogs."""

import getpass
import queue
from contextlib import closing

import pytest

from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.amqp.rpc import RpcClient
from muster_proto.errors import Unavailable
from muster_proto.fleet.membership import load_membership
from muster_proto.messages import CatalogAnswer, CatalogRequest, Failure
from muster_proto.wire.envelope import POOL, EnvelopeCodec
from muster_proto.wire.packing import pack
from tests.support.fleet import eventually, running_fleet
from tests.support.repos import write_files

ALLOWANCE = 20
WAIT = 120
SITE = """
if $facts['hold'] { $unused = generate('/bin/sh', '-c', "touch ${facts['hold']}; exec sleep 100") }
if $facts['until_gone'] {
  $none = generate('/bin/sh', '-c', 'touch $0; while test -e $0; do sleep 0.1; done', $facts['until_gone'])
}
if $facts['die_once'] {
  $mark = $facts['die_once']
  $nothing = inline_template('<% File.exist?(@mark) or File.write(@mark, "") && Process.kill(9, Process.pid) %>')
}
notify { "request ${facts['number']}": }
"""


class Asker:
    def __init__(self, fleet, name):
        fleet.context.issue(name, "node", fleet.folder / name)
        self._membership = load_membership(fleet.folder / name)
        self._codec, self._answers = EnvelopeCodec(self._membership.credentials), queue.Queue()
        self._answered = set()
        self._bus = Bus(self._membership.broker, self._membership.credentials)
        self._bus.consume(topology.node_queue(name), self._receive, 100)
        self._bus.start()
        assert self._bus.ready.wait(WAIT)

    def ask(self, route, count=1, **facts):
        requests = [CatalogRequest(facts=pack({"number": number, **facts})) for number in range(count)]
        bodies = [self._codec.write(request, POOL, seal_to=self._membership.pool_key) for request in requests]
        assert all(sent.result(WAIT) for sent in self._bus.publish_all([(route, body) for body in bodies]))

    def give_up(self, seconds):
        """Asks as an agent does, and waits in vain."""
        rpc = RpcClient(self._bus, self._codec, self._membership.pool_key)
        with pytest.raises(Unavailable):
            rpc.call(CatalogRequest(facts=pack({})), topology.SCHEDULED, CatalogAnswer, seconds)

    def answer(self):
        return self._answers.get(timeout=WAIT)

    def close(self):
        self._bus.close()

    def _receive(self, delivery):
        received = self._codec.read(delivery.body, CatalogAnswer, user=delivery.user)
        # A request is answered again if its worker was killed between the answer and the acknowledgement.
        if received.header.answers not in self._answered:
            self._answered.add(received.header.answers)
            self._answers.put(received.message)
        delivery.ack()


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = write_files(tmp_path_factory.mktemp("code"), {"manifests/site.pp": SITE})
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, agents=0) as running:
        yield running


@pytest.fixture(scope="module")
def noisy(fleet):
    with closing(Asker(fleet, "noisy")) as asker:
        yield asker


@pytest.fixture(scope="module")
def quiet(fleet):
    with closing(Asker(fleet, "quiet")) as asker:
        yield asker


def served(fleet, worker):
    return [line["node"] for line in fleet.logged(worker) if line["event"] == "catalog"]


def test_a_scheduled_request_is_served_early_in_a_stream_of_on_demand_ones(fleet, noisy, quiet):
    fleet.kill(*fleet.processes.running("worker"))
    noisy.ask(topology.ON_DEMAND, 80)
    quiet.ask(topology.SCHEDULED)
    fleet.add_worker("unlimited", requests_per_minute=0)
    assert quiet.answer().HasField("catalog")
    assert all(noisy.answer().HasField("catalog") for _ in range(80))
    assert served(fleet, "unlimited").index("quiet") < 10


def test_a_node_behind_a_flood_waits_for_little_more_than_one_allowance_of_compiles(fleet, noisy, quiet):
    fleet.kill(*fleet.processes.running("worker"))
    noisy.ask(topology.SCHEDULED, 500)
    quiet.ask(topology.SCHEDULED)
    fleet.add_worker("limited", requests_per_minute=ALLOWANCE)
    assert quiet.answer().HasField("catalog")
    assert ALLOWANCE <= served(fleet, "limited").index("quiet") < 3 * ALLOWANCE


def test_nothing_is_compiled_for_a_node_that_has_stopped_waiting(fleet, quiet, tmp_path):
    """One gives up while its request is in the broker, and one while the worker holds it behind a slow compile."""
    fleet.kill(*fleet.processes.running("worker"))
    compiling = tmp_path / "compiling"
    with closing(Asker(fleet, "hasty")) as hasty, closing(Asker(fleet, "slow")) as slow:
        hasty.give_up(1)
        fleet.add_worker("single", compile_user=getpass.getuser())
        slow.ask(topology.SCHEDULED, until_gone=compiling.as_posix())
        eventually(compiling.exists)
        hasty.give_up(5)
        compiling.unlink()
        quiet.ask(topology.SCHEDULED)
        assert quiet.answer().HasField("catalog")
    assert served(fleet, "single") == ["slow", "quiet"]
    assert fleet.worker_metric("muster_worker_abandoned_requests_total") == 1
    assert fleet.get("/status")["queues"]["dead-letters"] == 0


def test_a_request_that_kills_each_worker_is_given_up_and_others_are_then_served(fleet, quiet, tmp_path):
    fleet.kill(*fleet.processes.running("worker"))
    compiling = tmp_path / "compiling"
    with closing(Asker(fleet, "deadly")) as deadly:
        deadly.ask(topology.SCHEDULED, hold=compiling.as_posix())
        for _ in range(4):
            fleet.start_worker("victim", compile_user=getpass.getuser())
            eventually(compiling.exists)
            fleet.kill("victim")
            compiling.unlink()
        fleet.start_worker("victim")
        assert deadly.answer().failure.cause == Failure.CRASHED
    quiet.ask(topology.SCHEDULED)
    assert quiet.answer().HasField("catalog")
    eventually(lambda: fleet.get("/status")["queues"]["dead-letters"] == 1)


def test_a_ruby_process_killed_in_the_middle_of_a_compile_costs_only_another_try(fleet, quiet, tmp_path):
    fleet.kill(*fleet.processes.running("worker"))
    fleet.start_worker("bereft", compile_user=getpass.getuser())
    quiet.ask(topology.SCHEDULED, die_once=(tmp_path / "died").as_posix())
    assert quiet.answer().HasField("catalog")
    assert (tmp_path / "died").exists()
