"""Every key of a running fleet is rotated. It has its own broker, two orchestrators, a gateway and Puppet's agent."""

import json
import shutil
import signal
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest

from muster.local.rabbitmq import HOSTS
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.resealing import sealed_columns
from muster_orchestrator.trust.authority import Authority
from muster_proto import messages
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.errors import FleetError, Refused, Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.following import ask_for_keys
from muster_proto.fleet.membership import load_membership
from muster_proto.pki.certificates import pem
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.pki.keys import make_key
from muster_proto.wire.envelope import POOL, EnvelopeCodec
from muster_proto.wire.sealing import Grants, SealKey
from tests.support.broker import SharedBroker
from tests.support.fleet import eventually
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.postgres import running_postgres
from tests.support.puppet import StockAgent
from tests.support.replicas import ReplicatedFleet
from tests.support.repos import write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]

BUSY, AWAY, STOCK = "busy.example.com", "away.example.com", "stock.example.com"
CODE = {
    "manifests/site.pp": """
        if $facts['sandbox'] { file { "${facts['sandbox']}/motd": source => 'puppet:///modules/motd/motd' } }
        """,
    "modules/motd/files/motd": "hello",
}
PATIENCE = 400


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rotation")
    with ExitStack() as stack:
        broker = SharedBroker(tmp_path_factory.mktemp("rabbitmq"))
        stack.enter_context(broker.admin)
        database = stack.enter_context(running_postgres()).new_database()
        fleet = ReplicatedFleet(folder, broker, database, broker_identity=str(broker.node.identity), **GATEWAY_NAMES)
        stack.callback(broker.processes.stop, "broker", "epmd", number=signal.SIGKILL)
        stack.enter_context(closing(fleet))
        fleet.context.issue("local", Role.BROKER, broker.node.identity, HOSTS)
        fleet.context.issue("other", Role.BROKER, folder / "other-broker", HOSTS)
        broker.start()
        fleet.add_replicas()
        fleet.start_worker("worker1")
        for node in (BUSY, AWAY):
            fleet.start_agent(node)
        gateway = stack.enter_context(running_gateway(fleet, orchestrators=urls_of(fleet)))
        fleet.wait_for_worker("worker1")
        fleet.deploy(write_files(folder / "code", CODE))
        for node in (BUSY, AWAY):
            fleet.wait_for_agent(node)
        stock = StockAgent(folder / "stock", STOCK, gateway.port)
        stock.offer_token(fleet.context.join_token())
        stock.test(status=0)
        fleet.run(f"{BUSY},{AWAY}", "--wait", "2m")
        stolen = shutil.copytree(fleet.context.settings.state_dir, folder / "stolen")
        spare = f"spare_urls = {json.dumps([fleet.url('orchestrator2')])}\n"
        fleet.operator_config.write_text(spare + fleet.operator_config.read_text())
        yield SimpleNamespace(fleet=fleet, gateway=gateway, stock=stock, stolen=stolen)


def urls_of(fleet):
    return [f"https://127.0.0.1:{ports['port']}" for ports in fleet.replicas.values()]


def holders(fleet):
    return {holder["name"] for key in fleet.get("/keys")["keys"] for holder in key["holders"]}


def stages(fleet):
    return {key["stage"] for key in fleet.get("/keys")["keys"]}


class Traffic(threading.Thread):
    """Runs of one node, one after another, each of which has to fetch a file."""

    def __init__(self, fleet):
        super().__init__(daemon=True)
        self.fleet, self.results, self.ending = fleet, [], threading.Event()

    def run(self):
        with closing(self.fleet.client_of("orchestrator")) as client:
            while not self.ending.wait(1):
                (self.fleet.sandbox(BUSY) / "motd").unlink(missing_ok=True)
                job = client.post("/jobs", {"target": BUSY, "wait": PATIENCE})
                list(client.follow(f"/jobs/{job['id']}"))
                self.results += client.get(f"/jobs/{job['id']}/nodes")["items"]

    def await_another(self):
        seen = len(self.results)
        eventually(lambda: len(self.results) > seen + 1, PATIENCE)


def test_no_run_is_lost_while_every_key_is_rotated_and_a_replica_dies_on_the_way(scene):
    fleet, traffic = scene.fleet, Traffic(scene.fleet)
    fleet.stop(AWAY)
    traffic.start()
    fleet.muster("keys", "rotate", "all", "--wait", "0", status=1)
    # Not the one that the node fetches its file from: a download that is cut off fails, rotation or not.
    fleet.kill("orchestrator2")
    fleet.add_replicas("orchestrator2")
    eventually(lambda: stages(fleet) == {"switched"}, PATIENCE)
    fleet.muster("keys", "rotate", "all")
    eventually(lambda: holders(fleet) == {AWAY, STOCK}, PATIENCE)
    assert f"still held by {AWAY}, {STOCK}" in fleet.muster("keys", "retire", status=1).stderr
    scene.stock.test(status=2)
    scene.stock.test(status=0)
    assert holders(fleet) == {AWAY}
    fleet.muster("keys", "retire", "--force")
    assert stages(fleet) == {"steady"}
    traffic.await_another()
    traffic.ending.set()
    traffic.join()
    assert {(result["status"], result["error"]) for result in traffic.results} == {("changed", None)}
    assert len(list(fleet.client().items("/reports", node=BUSY))) == len(traffic.results) + 1
    assert fleet.get("/dead-letters")["items"] == []
    print(f"{len(traffic.results)} runs")


def test_a_node_that_slept_through_it_all_comes_back(scene):
    fleet = scene.fleet
    fleet.context.keys.refresh()
    fleet.add_agent(AWAY)
    assert fleet.run(AWAY, "--wait", "2m")[AWAY]["status"] == "unchanged"
    assert load_membership(fleet.agent_folder(AWAY) / "identity").credentials.ca == fleet.context.authority.ca
    assert {line["event"] for line in fleet.logged(AWAY)}.isdisjoint({"orders_refused", "last_good_catalog_refused"})


def test_puppets_agent_and_a_broker_elsewhere_drop_the_old_ca(scene):
    fleet = scene.fleet
    scene.stock.test(status=2)
    assert (scene.stock.ssldir / "certs/ca.pem").read_bytes() == fleet.context.authority.ca
    scene.stock.test(status=0)
    eventually(lambda: holders(fleet) == {"broker:other"})
    settings = fleet.folder / "broker-keys.toml"
    settings.write_text(f'folder = "other-broker"\norchestrators = {json.dumps(urls_of(fleet))}')
    fleet.muster("broker-keys", "--once", "--config", settings)
    assert Credentials.load(fleet.folder / "other-broker").ca == fleet.context.authority.ca
    assert holders(fleet) == set()


def test_the_old_ca_vouches_for_nobody(scene, tmp_path):
    fleet, key = scene.fleet, make_key()

    def issued(role, name, **options):
        certificate = Authority.load(scene.stolen).issuer.issue(key.public_key(), role, name, **options)
        return Credentials.save(tmp_path / name, key, pem(certificate), fleet.context.authority.ca)

    def broker_refuses():
        try:
            with fleet.context.settings.broker.channel(issued(Role.ORCHESTRATOR, "main")):
                return False
        except Unavailable:
            return True

    eventually(broker_refuses)
    with pytest.raises(Refused, match="revoked or unknown"):
        ask_for_keys(urls_of(fleet), issued(Role.WORKER, "worker1"), 0)
    with (
        scene.gateway.web(issued(Role.NODE, STOCK, for_puppet=True).folder) as web,
        pytest.raises(httpx.TransportError),
    ):
        web.get(f"/puppet/v3/node/{STOCK}?environment=production")


def test_the_old_secrets_open_nothing(scene):
    fleet, old = scene.fleet, Authority.load(scene.stolen)
    member = load_membership(fleet.agent_folder(AWAY) / "identity")
    codec, digest = EnvelopeCodec(member.credentials), "0" * 64
    with pytest.raises(Refused, match="sealed to another key"):
        list(OrchestratorClient(urls_of(fleet), codec, SealKey(old.seal_secret).public).blobs([digest]))
    grants = {digest: Grants(old.pool_secret).grant(AWAY, digest)}
    with pytest.raises(Refused, match="may fetch only"):
        list(OrchestratorClient(urls_of(fleet), codec, member.orchestrator_key).blobs([digest], grants))
    with closing(Bus(member.broker, member.credentials)) as bus:
        bus.start()
        eventually(bus.ready.is_set)
        bus.send(
            topology.ON_DEMAND, codec.write(messages.CatalogRequest(), POOL, seal_to=SealKey(old.pool_secret).public)
        )
    eventually(lambda: any("sealed to another key" in line.get("reason", "") for line in fleet.logged("worker1")))
    with fleet.context.database.read() as connection:
        values = [
            row
            for column in sealed_columns()
            for row in connection.scalars(column.table.select().with_only_columns(column))
            if row
        ]
    assert len(values) > 10
    for value in values:
        with pytest.raises(FleetError, match="is under a storage key"):
            ColumnCipher(old.storage_secret).open_bytes(value, "value")
    assert fleet.get("/reports/1")["node"] == STOCK
