"""A fleet on three RabbitMQ nodes."""

import tomllib

import pytest
import tomli_w

from muster_proto.amqp.topology import node_queue
from tests.support.cluster import rabbitmq_4, running_cluster
from tests.support.fleet import eventually
from tests.support.replicas import replicated_fleet

NODES = ["a.example.com", "b.example.com"]
pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def replicate_node_queues(fleet):
    fleet.stop(*fleet.replicas)
    for name in fleet.replicas:
        path = fleet.folder / f"{name}.toml"
        path.write_text(tomli_w.dumps(tomllib.loads(path.read_text()) | {"replicate_node_queues": True}))
    fleet.add_replicas()


def statuses(fleet):
    job = fleet.post("/jobs", {"target": "*", "wait": 200})["id"]
    eventually(lambda: fleet.get(f"/jobs/{job}")["state"] != "running", 300)
    return [node["status"] for node in fleet.get(f"/jobs/{job}/nodes")["items"]]


@pytest.mark.parametrize("programs", [lambda: None, rabbitmq_4], ids=["debian", "4"])
def test_the_fleet_runs_enrols_and_restarts_with_a_broker_node_dead(programs, postgres, counting_code, tmp_path):
    with (
        running_cluster(tmp_path, 3, programs()) as cluster,
        replicated_fleet(tmp_path, cluster, postgres.new_database(), counting_code, NODES) as fleet,
    ):
        replicate_node_queues(fleet)
        queues = cluster.admin.get(f"/queues/{fleet.context.settings.broker.virtual_host}").json()
        assert [queue["type"] for queue in queues if queue["name"] in map(node_queue, NODES)] == ["quorum"] * 2
        assert statuses(fleet) == ["changed"] * 2

        # The first is the one that `broker_admin` names.
        cluster.members[0].kill()
        fleet.kill("orchestrator")
        fleet.add_replicas("orchestrator")
        fleet.add_agent("late.example.com")
        assert statuses(fleet) == ["changed"] * 3

        assert [(fleet.sandbox(node) / "runs").read_text() for node in NODES] == ["\n\n"] * 2
        assert len(fleet.get("/reports")["items"]) == 5
