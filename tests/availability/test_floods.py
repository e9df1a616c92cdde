"""A node that floods the broker is shut out, and the broker holds only so much of what it sent."""

import threading
from contextlib import contextmanager, suppress

import pytest
from pika import BasicProperties
from pika.exceptions import NackError

from muster_proto.amqp import topology
from muster_proto.errors import Unavailable
from muster_proto.messages import CatalogRequest, Report
from muster_proto.wire.packing import pack
from tests.support.fleet import eventually, running_fleet
from tests.support.members import Member
from tests.support.repos import write_files

LIMIT_MB = 16
MOST_SENT = 200_000


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = write_files(tmp_path_factory.mktemp("code"), {"manifests/site.pp": "notify { 'hello': }"})
    settings = {"flood_suspension_seconds": 5}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, agents=0, orchestrator=settings) as running:
        yield running


@pytest.fixture(scope="module")
def quiet(fleet, tmp_path_factory):
    return Member(fleet, tmp_path_factory.mktemp("quiet"), "quiet")


@contextmanager
def flooding(node, route, body, *, named=True):
    """It publishes until the broker ends its connection, and the block ends only after that."""
    cut_off = threading.Event()
    properties = BasicProperties(user_id=node.name if named else None)

    def flood():
        try:
            with node.channel() as channel:
                for number in range(MOST_SENT):
                    channel.basic_publish(*route, body, properties)
                    if number % 20 == 0:
                        channel.connection.sleep(0.01)
        except Unavailable:
            cut_off.set()

    thread = threading.Thread(target=flood, daemon=True)
    thread.start()
    yield
    thread.join()
    assert cut_off.is_set()


def suspended(fleet):
    return {entry["subject"] for entry in fleet.get("/audit")["items"] if entry["action"] == "suspend"}


def may_log_in(node):
    with suppress(Unavailable), node.channel():
        return True
    return False


def test_a_flood_of_requests_is_cut_off_while_others_are_served_and_its_node_is_let_in_again(fleet, quiet, tmp_path):
    noisy = Member(fleet, tmp_path, "asking")
    with flooding(noisy, topology.ON_DEMAND, noisy.to_pool(CatalogRequest(facts=pack({})))):
        assert quiet.ask().HasField("catalog")
    assert quiet.ask().HasField("catalog")
    assert "asking" in suspended(fleet)
    assert fleet.worker_metric("muster_worker_flood_messages_total") > 0
    eventually(lambda: may_log_in(noisy))
    assert "quiet" not in suspended(fleet)


@pytest.mark.slow
def test_a_flood_of_reports_is_cut_off_and_another_nodes_report_is_stored(fleet, quiet, tmp_path):
    noisy = Member(fleet, tmp_path, "telling")
    with flooding(noisy, topology.REPORTS, noisy.to_orchestrator(Report(run_id="again"))):
        pass
    quiet.publish(topology.REPORTS, quiet.to_orchestrator(Report(run_id="quiet")))
    eventually(lambda: fleet.get("/reports", node="quiet")["items"])
    assert "telling" in suspended(fleet)


@pytest.mark.slow
def test_a_flood_that_names_no_publisher_is_traced_by_the_brokers_statistics(fleet, quiet, tmp_path):
    with flooding(Member(fleet, tmp_path, "nameless"), topology.ON_DEMAND, b"", named=False):
        pass
    assert quiet.ask().HasField("catalog")
    assert "nameless" in suspended(fleet)
    assert "quiet" not in suspended(fleet)


def test_a_queue_that_nobody_reads_takes_no_more_than_its_limit(start_fleet, tmp_path):
    fleet = start_fleet(workers=0, agents=0, orchestrator={"queue_limit_mb": LIMIT_MB})
    node, taken = Member(fleet, tmp_path, "filling"), 0
    fleet.kill("orchestrator")
    with node.channel() as channel, suppress(NackError):
        channel.confirm_delivery()
        while taken < 2 * LIMIT_MB:
            channel.basic_publish(*topology.RECORDS, bytes(2**20), BasicProperties(user_id=node.name))
            taken += 1
    assert LIMIT_MB <= taken < 2 * LIMIT_MB
