"""What a node can't do, though it holds a good certificate."""

import hashlib
import ssl
from dataclasses import replace

import httpx
import pika
import pytest
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError

from muster_agent.service.last_good import LastGood
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.errors import Refused, Unavailable
from muster_proto.pki.certificates import Issuer, pem
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key
from muster_proto.wire.envelope import POOL, EnvelopeCodec
from muster_proto.wire.packing import pack, unpack
from tests.support.fleet import eventually
from tests.support.members import await_refusals

NODE = "node1.example.com"
PRIVATE, DATA = (hashlib.sha256(text).hexdigest() for text in (b"only for node1\n", b"password: only for workers\n"))


def titles(answer):
    return [each["title"] for each in unpack(answer.catalog.document)["catalog"]["resources"]]


def catalog_of_node1(fleet):
    return LastGood(fleet.agent_folder(NODE) / "catalog.json").load().catalog


def test_the_broker_takes_no_login_but_a_certificate_of_the_fleet(fleet, rogue, tmp_path):
    address, key = fleet.context.settings.broker, make_key()
    foreign = pem(Issuer.create().issue(key.public_key(), Role.NODE, rogue.name))
    with pytest.raises(Unavailable), address.channel(Credentials.save(tmp_path, key, foreign, rogue.credentials.ca)):
        pass
    (anonymous,), (by_password,) = address.parameters(rogue.credentials), address.parameters(rogue.credentials)
    anonymous.ssl_options = pika.SSLOptions(ssl.create_default_context(cafile=fleet.context.ca_file), "127.0.0.1")
    by_password.credentials = pika.PlainCredentials("orchestrator:main", "")
    for parameters in (anonymous, by_password):
        with pytest.raises((AMQPError, AMQPConnectorException, OSError)):
            pika.BlockingConnection(parameters)


def test_each_member_is_a_broker_user_with_no_password_no_tag_and_only_its_rights(broker, fleet, rogue):
    granted = broker.admin.get(f"/vhosts/{fleet.context.settings.broker.virtual_host}/permissions").json()
    rights = {each["user"]: (each["configure"], each["write"], each["read"]) for each in granted}
    for name, role in ((NODE, Role.NODE), ("worker:worker1", Role.WORKER), ("orchestrator:main", Role.ORCHESTRATOR)):
        user = broker.admin.get(f"/users/{name}").json()
        assert (user["password_hash"], list(user["tags"])) == ("", [])
        assert rights[name] == topology.permissions(role, name)
    assert broker.admin.get("/users", auth=(rogue.name, "")).status_code == 401


def test_a_message_must_carry_the_name_that_the_broker_checked(fleet, rogue):
    body, seen = rogue.to_pool(messages.CatalogRequest(facts=pack({}))), len(fleet.logged("worker1"))
    with pytest.raises(Unavailable, match="user_id"):
        rogue.publish(topology.ON_DEMAND, body, user_id=NODE)
    rogue.publish(topology.ON_DEMAND, body, user_id=None)
    await_refusals(fleet, "worker1", "sent under another name", after=seen)


def test_a_node_gets_its_own_catalog_whoever_it_says_it_is(fleet, rogue):
    facts = pack({"clientcert": NODE, "fqdn": NODE, "trusted": {"certname": NODE}, "networking": {"fqdn": NODE}})
    certificate = Credentials.load(fleet.agent_folder(NODE) / "identity").certificate
    answer = rogue.ask(facts=facts, node_certificate=certificate, receipt=catalog_of_node1(fleet).receipt)
    assert f"for {rogue.name}" in titles(answer)
    assert PRIVATE not in answer.catalog.grants


def test_an_answer_goes_to_its_asker_whatever_inbox_is_named(rogue, enrol):
    other = enrol("bystander")
    assert f"for {rogue.name}" in titles(rogue.ask(inbox="bystander", reply_to=topology.node_queue(other.name)))
    assert other.take(topology.node_queue(other.name)) == []


def test_a_node_cannot_fetch_anothers_file_even_with_the_others_grant(fleet, rogue):
    own = dict(rogue.ask().catalog.grants)
    assert [content for _, content in rogue.client.blobs(list(own), own)] == [b"for all\n"]
    for grant in (catalog_of_node1(fleet).grants[PRIVATE], *own.values()):
        with pytest.raises(Refused, match="may fetch only"):
            list(rogue.client.blobs([PRIVATE], {PRIVATE: grant}))


@pytest.mark.parametrize(
    "pick", ["../../private/files/node1.txt", "../../../data/common.yaml", "%2e%2e/%2e%2e/%2e%2e/data", "..%2f..%2f"]
)
def test_a_fact_in_a_source_cannot_lead_out_of_its_mount(rogue, pick):
    assert not rogue.ask(facts=pack({"pick": pick})).catalog.grants.keys() & {PRIVATE, DATA}


def test_an_environments_name_cannot_be_a_path(rogue):
    assert "not a valid environment" in rogue.ask(environment="../production").failure.message


def test_a_node_is_refused_all_that_workers_ask_of_the_orchestrator(fleet, rogue):
    version = fleet.get("/environments")["items"][0]["version"]
    for ask in (
        rogue.client.state,
        lambda: rogue.client.index(version),
        lambda: rogue.client.inventory(messages.InventoryRequest(query="facts {}")),
        lambda: rogue.client.puppet_ca(messages.PuppetCaRequest(revocations=True)),
    ):
        with pytest.raises(Refused, match="may not send"):
            ask()
    assert rogue.membership.pool_secret == b""


def test_a_node_cannot_pose_as_a_worker_or_as_another_node(fleet, rogue):
    seen, facts = len(fleet.logged("orchestrator")), fleet.get(f"/nodes/{NODE}/facts")["facts"]
    record = messages.CompileRecord(node=NODE, requested=2e9, facts=pack({"forged": True}))
    posing = replace(rogue.credentials, identity=replace(rogue.credentials.identity, name=NODE))
    certificate = Credentials.load(fleet.agent_folder(NODE) / "identity").certificate
    report = messages.Report(run_id="forged", node_certificate=certificate)
    rogue.publish(topology.RECORDS, rogue.to_orchestrator(record), rogue.to_orchestrator(messages.WorkerPresence()))
    rogue.publish(
        topology.REPORTS, EnvelopeCodec(posing).write(report, "role:orchestrator"), rogue.to_orchestrator(report)
    )
    await_refusals(fleet, "orchestrator", "send 'CompileRecord'", "send 'WorkerPresence'", "another name", after=seen)
    stored = eventually(lambda: [each for each in fleet.get("/reports")["items"] if each["run"] == "forged"])
    assert [each["node"] for each in stored] == [rogue.name]
    assert "forged" not in fleet.get(f"/nodes/{NODE}/facts")["facts"].keys() | facts.keys()


def test_a_node_cannot_start_a_run_or_a_preview(fleet, rogue):
    command, seen = messages.RunCommand(job_id="mine", environment="production"), len(fleet.logged("worker1"))
    with pytest.raises(Unavailable, match="ACCESS_REFUSED"):
        rogue.publish(topology.inbox(NODE), rogue.codec.write(command, NODE))
    assert "may not send" in rogue.ask(command=rogue.codec.write(command, rogue.name)).failure.message
    rogue.publish(topology.PREVIEWS, rogue.to_pool(messages.PreviewRequest()))
    rogue.publish(topology.SCHEDULED, rogue.codec.write(messages.FleetState(number=2**60), POOL))
    await_refusals(fleet, "worker1", "send 'PreviewRequest'", "send 'FleetState'", after=seen)
    for token in ("", fleet.context.join_token().partition(".")[0]):
        url, headers = (
            f"{fleet.context.settings.operator_url}/api/v1/jobs",
            {"Authorization": f"Bearer {token}".strip()},
        )
        assert httpx.post(url, json={"target": "*"}, headers=headers, trust_env=False, timeout=60).status_code == 401


def test_a_worker_cannot_read_reports_or_a_nodes_queue_or_publish_the_fleet_state(enrol):
    worker = enrol("curious", "worker")
    for queue in (topology.REPORTS.key, topology.RECORDS.key, topology.node_queue(NODE)):
        with pytest.raises(Unavailable, match="ACCESS_REFUSED"):
            worker.take(queue)
    with pytest.raises(Unavailable, match="ACCESS_REFUSED"):
        worker.publish(topology.STATE, b"")
