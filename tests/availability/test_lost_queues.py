"""A broker that has forgotten some of what it was told, as a node does that was cut off from its cluster."""

import pytest

from muster_proto.amqp.topology import INBOX_EXCHANGE, node_queue
from tests.support.fleet import eventually

UNBOUND, QUEUELESS, UNKNOWN = NODES = [f"node{number}.example.com" for number in (1, 2, 3)]


@pytest.mark.slow
def test_nodes_get_their_bindings_queues_and_rights_back_with_no_restart(broker, start_fleet, counting_code):
    fleet = start_fleet(counting_code, agents=3)
    host = fleet.context.settings.broker.virtual_host
    bindings = f"/exchanges/{host}/{INBOX_EXCHANGE}/bindings/source"

    def reachable():
        bound = {each["destination"] for each in broker.admin.get(bindings).json()}
        admitted = {each["user"] for each in broker.admin.get(f"/vhosts/{host}/permissions").json()}
        return [node for node in NODES if node_queue(node) in bound and node in admitted]

    broker.admin.delete(f"/bindings/{host}/e/{INBOX_EXCHANGE}/q/{node_queue(UNBOUND)}/{UNBOUND}").raise_for_status()
    broker.admin.delete(f"/queues/{host}/{node_queue(QUEUELESS)}").raise_for_status()
    broker.admin.delete(f"/permissions/{host}/{UNKNOWN}").raise_for_status()

    eventually(lambda: reachable() == NODES, 300)
    assert [node["status"] for node in fleet.run("*", "--wait=120").values()] == ["changed"] * 3
