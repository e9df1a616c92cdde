"""The client and the permissions, on a real broker."""

import queue
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import pytest

from muster.local.processes import free_ports
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.errors import Unavailable
from muster_proto.pki.identity import Role
from tests.support.broker import issue
from tests.support.cluster import rabbitmq_4, running_cluster
from tests.support.fleet import eventually
from tests.support.relay import Relay

WAIT = 120


class Site:
    def __init__(self, broker, folder):
        self.shared, self.address, self.members = broker, broker.new_broker(), {}
        for role, name in [(Role.ORCHESTRATOR, "main"), (Role.WORKER, "one"), (Role.NODE, "a.b"), (Role.NODE, "a-b")]:
            self.members[name] = issue(broker.issuer, folder / name, role, name)
            broker.admit(self.address, self.members[name])
        with self.address.channel(self.members["main"]) as channel:
            topology.declare(channel)
            for name in ("a.b", "a-b"):
                topology.declare_node(channel, name)


@pytest.fixture(scope="module")
def newer_broker(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("rabbitmq"), 1, rabbitmq_4()) as cluster:
        assert cluster.admin.get("/overview").json()["rabbitmq_version"].startswith("4.")
        yield cluster


@pytest.fixture(scope="module", params=["broker", pytest.param("newer_broker", marks=pytest.mark.slow)])
def site(request, tmp_path_factory):
    broker = request.getfixturevalue(request.param)
    site = Site(broker, tmp_path_factory.mktemp("bus"))
    yield site
    broker.remove(site.address.virtual_host)


@pytest.fixture
def connect(site):
    buses = []

    def connect(name, consume=None, address=site.address):
        buses.append(bus := Bus(address, site.members[name]))
        bus.received = queue.Queue()
        if consume:
            bus.consume(consume, bus.received.put)
        bus.start()
        assert bus.ready.wait(WAIT)
        return bus

    yield connect
    for bus in buses:
        bus.close()


def test_publishes_are_confirmed_and_say_whether_a_queue_took_them(connect):
    orchestrator, node = connect("main"), connect("a.b", topology.node_queue("a.b"))
    sent = [orchestrator.publish(topology.inbox(name), b"hello") for name in ("a.b", "nobody") * 5]
    assert [each.result(WAIT) for each in sent] == [True, False] * 5
    for _ in range(5):
        delivery = node.received.get(timeout=WAIT)
        assert (delivery.body, delivery.user) == (b"hello", "orchestrator:main")
        delivery.ack()


def test_a_retried_delivery_counts_its_tries_and_a_rejected_one_goes_to_dead_letters(connect):
    worker, dead = connect("one", topology.SCHEDULED.key), connect("main", topology.DEAD_LETTERS.key)
    connect("a.b").publish(topology.SCHEDULED, b"poison").result(WAIT)
    for tries in range(3):
        delivery = worker.received.get(timeout=WAIT)
        assert delivery.earlier_tries == tries
        delivery.retry() if tries < 2 else delivery.reject()
    letter = dead.received.get(timeout=WAIT)
    assert letter.body == b"poison"
    letter.ack()
    dead.flush(WAIT)


def test_a_request_past_its_lifetime_reaches_no_worker_and_is_no_dead_letter(connect):
    node = connect("a.b")
    node.publish(topology.ON_DEMAND, b"given up", lifetime=0).result(WAIT)
    node.publish(topology.ON_DEMAND, b"awaited", lifetime=WAIT).result(WAIT)
    worker, dead = connect("one", topology.ON_DEMAND.key), connect("main", topology.DEAD_LETTERS.key)
    delivery = worker.received.get(timeout=WAIT)
    assert (delivery.body, delivery.lifetime) == (b"awaited", WAIT)
    delivery.reject()
    letter = dead.received.get(timeout=WAIT)
    assert letter.body == b"awaited"
    letter.ack()
    dead.flush(WAIT)


def test_answers_and_commands_are_not_written_to_the_brokers_disk(site, connect):
    node = site.members["a.b"]
    routes = (topology.answer_route(node.identity, ""), topology.command_route("a.b"), topology.inbox("a.b"))
    orchestrator = connect("main")
    assert all(orchestrator.publish(route, b"").result(WAIT) for route in routes)
    with site.address.channel(node) as channel:
        taken = [channel.basic_get(topology.node_queue("a.b"), auto_ack=True)[1] for _ in routes]
    assert [properties.delivery_mode for properties in taken] == [1, 1, 2]


def test_it_passes_over_a_dead_address_and_comes_back_after_losing_its_connection(site, connect):
    address = replace(site.address, addresses=(f"127.0.0.1:{free_ports('a')['a']}", *site.address.addresses))
    node = connect("a-b", topology.node_queue("a-b"), address)
    assert connect("main").publish(topology.inbox("a-b"), b"kept").result(WAIT)
    stale = node.received.get(timeout=WAIT)
    site.shared.admin.delete("/users/a-b").raise_for_status()
    eventually(lambda: not node.ready.is_set())
    with pytest.raises(Unavailable):
        node.publish(topology.REPORTS, b"").result(WAIT)
    site.shared.admit(site.address, site.members["a-b"])
    assert node.received.get(timeout=WAIT).body == b"kept"
    stale.ack()
    assert node.ready.wait(WAIT)
    assert node.publish(topology.REPORTS, b"").result(WAIT)


def test_a_service_comes_back_while_the_broker_still_holds_its_last_private_queue(site, connect):
    orchestrator, received = connect("main"), queue.Queue()

    def heard():
        orchestrator.publish(topology.STATE, b"news").result(WAIT)
        with suppress(queue.Empty):
            return received.get(timeout=1)

    def take_name(name):
        with suppress(Unavailable), ExitStack() as trial:
            trial.enter_context(site.address.channel(site.members["one"])).queue_declare(name, exclusive=True)
            return held.enter_context(trial.pop_all())

    with closing(Relay(site.address.addresses[0])) as relay, ExitStack() as held:
        worker = held.enter_context(
            closing(Bus(replace(site.address, addresses=(relay.address,)), site.members["one"]))
        )
        worker.subscribe(topology.STATE, received.put)
        worker.start()
        last = eventually(heard).queue
        relay.flowing.clear()
        relay.cut()
        eventually(lambda: take_name(last))
        relay.flowing.set()
        eventually(lambda: (delivery := heard()) and delivery.queue != last)


FORBIDDEN = {
    "read another's queue": lambda channel: channel.basic_get(topology.node_queue("a-b")),
    "read requests": lambda channel: channel.basic_get(topology.ON_DEMAND.key),
    "read reports": lambda channel: channel.basic_get(topology.REPORTS.key),
    "write to an inbox": lambda channel: channel.basic_publish(*topology.inbox("a-b"), b""),
    "write the state": lambda channel: channel.basic_publish(*topology.STATE, b""),
    "use the default exchange": lambda channel: channel.basic_publish("", topology.node_queue("a-b"), b""),
    "declare": lambda channel: channel.queue_declare("muster.mine", durable=True),
    "bind": lambda channel: channel.queue_bind(topology.node_queue("a.b"), *topology.inbox("a-b")),
}


@pytest.mark.parametrize("action", FORBIDDEN)
def test_a_node_has_no_right_to(site, action):
    def attempt():
        with site.address.channel(site.members["a.b"]) as channel:
            channel.confirm_delivery()
            FORBIDDEN[action](channel)

    with pytest.raises(Unavailable, match="ACCESS_REFUSED"):
        attempt()
