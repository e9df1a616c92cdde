"""The agent service against a real fleet."""

import hashlib
import time

import pytest

from muster_orchestrator.store.tables import certificates
from muster_proto.amqp import topology
from muster_proto.amqp.bus import Bus
from muster_proto.errors import Refused
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.membership import load_membership
from muster_proto.messages import RunCommand
from muster_proto.pki.credentials import Credentials
from muster_proto.pki.identity import Role
from muster_proto.wire.envelope import EnvelopeCodec
from tests.support.broker import issue
from tests.support.fleet import eventually, muster, scrape

NODE = "node1.example.com"


def finished_runs(fleet, node=NODE):
    return [line for line in fleet.logged(node) if line["event"] == "run_finished"]


@pytest.fixture
def command(small_fleet):
    """Sends the node commands as the orchestrator would."""
    credentials = Credentials.load(small_fleet.context.settings.state_dir / "identity")
    bus = Bus(small_fleet.context.settings.broker, credentials)
    bus.start()
    assert bus.ready.wait(120)

    def send(job_id, lifetime=600, signer=credentials):
        body = EnvelopeCodec(signer).write(RunCommand(job_id=job_id, run_id=f"run-{job_id}"), NODE, lifetime=lifetime)
        assert bus.publish(topology.inbox(NODE), body).result(120)

    yield send
    bus.close()


def test_plugins_arrive_before_the_facts_that_need_them_and_manifests_never_do(small_fleet, deploy):
    files = {"modules/probe/manifests/init.pp": "class probe {}"}
    site = """file { "${root}/probe": content => $facts['probe'] }"""
    for value in ("one", "two"):
        deploy(site, {**files, "modules/probe/facts.d/probe.txt": f"probe={value}\n"})
        small_fleet.run(NODE)
        assert (small_fleet.sandbox(NODE) / "probe").read_text() == value
    assert not list(small_fleet.agent_folder(NODE).rglob("*.pp"))


def test_a_node_can_fetch_only_the_content_that_a_worker_granted_it(small_fleet, deploy):
    deploy("", {"data/secret.yaml": "key: value\n"})
    membership = load_membership(small_fleet.agent_folder(NODE) / "identity")
    client = OrchestratorClient(
        [f"127.0.0.1:{small_fleet.ports['port']}"], EnvelopeCodec(membership.credentials), membership.orchestrator_key
    )
    with pytest.raises(Refused):
        list(client.blobs([hashlib.sha256(b"key: value\n").hexdigest()], {}))


def test_a_run_in_another_environment_leaves_the_nodes_own_catalog_alone(small_fleet, deploy):
    deploy("")
    small_fleet.run(NODE)
    own = (small_fleet.agent_folder(NODE) / "catalog.json").read_bytes()
    deploy('file { "${root}/branch": content => $environment }', environment="feature")
    small_fleet.run(NODE, "--environment", "feature")
    assert (small_fleet.sandbox(NODE) / "branch").read_text() == "feature"
    assert (small_fleet.agent_folder(NODE) / "catalog.json").read_bytes() == own


def test_a_disabled_agent_skips_its_runs_and_gives_the_reason(small_fleet, deploy):
    deploy("")
    config = small_fleet.agent_folder(NODE) / "agent.toml"
    muster("agent", "disable", "moving the disks", "--config", config)
    node = small_fleet.run(NODE, status=1)[NODE]
    assert (node["status"], node["error"]) == ("skipped", "runs are disabled: moving the disks")
    muster("agent", "--config", config, "enable")
    assert small_fleet.run(NODE)[NODE]["status"] == "unchanged"


def test_commands_to_a_busy_node_merge_and_replayed_expired_or_forged_ones_do_nothing(
    small_fleet, deploy, command, broker, tmp_path
):
    wait = f"touch {tmp_path}/busy; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    deploy(f"exec {{ 'wait': command => '{wait}', provider => shell, path => '/bin' }}")
    earlier = len(finished_runs(small_fleet))
    command("first")
    eventually((tmp_path / "busy").exists)
    command("expired", lifetime=-1)
    command("forged", signer=issue(broker.issuer, tmp_path / "worker", Role.WORKER, "rogue"))
    for job_id in ("second", "first", "third"):
        command(job_id)
    eventually(lambda: "third" in (small_fleet.agent_folder(NODE) / "orders.json").read_text())
    (tmp_path / "go").touch()
    eventually(lambda: len(finished_runs(small_fleet)) == earlier + 2)
    small_fleet.kill(NODE)
    small_fleet.add_agent(NODE)
    command("second")
    command("last")
    eventually(lambda: finished_runs(small_fleet)[-1]["run_id"] == "run-last")
    started = [line["jobs"] for line in small_fleet.logged(NODE) if line["event"] == "run_started"]
    assert started[earlier:] == [["first"], ["second", "third"], ["last"]]


def test_a_run_cut_short_by_the_agents_death_is_reported_and_not_repeated(small_fleet, deploy, tmp_path):
    deploy(f"exec {{ 'wait': command => 'echo >> {tmp_path}/count; sleep 200', provider => shell, path => '/bin' }}")
    job = small_fleet.post("/jobs", {"target": NODE})["id"]
    eventually((tmp_path / "count").exists)
    small_fleet.kill(NODE)
    small_fleet.add_agent(NODE)
    eventually(lambda: small_fleet.get(f"/jobs/{job}")["state"] != "running")
    assert "middle of the run" in small_fleet.get(f"/jobs/{job}/nodes")["items"][0]["error"]
    assert (tmp_path / "count").read_text() == "\n"


def test_watch_mode_repairs_drift_until_the_node_is_frozen(small_fleet, deploy):
    deploy('file { "${root}/watched": content => "right", noop => false }')
    small_fleet.stop(NODE)
    small_fleet.add_agent(NODE, watch=True, metrics_listen="127.0.0.1:0")
    small_fleet.run(NODE)
    watched = small_fleet.sandbox(NODE) / "watched"

    def damage_is_repaired():
        watched.write_text("wrong")
        time.sleep(2)
        return watched.read_text() == "right"

    eventually(damage_is_repaired)
    url = next(line["url"] for line in small_fleet.logged(NODE) if line["event"] == "metrics_served")
    eventually(lambda: scrape(url, 'muster_agent_resources{state="drift"}') == 1)
    small_fleet.muster("freeze", NODE, "--reason", "an incident")
    eventually(lambda: "an incident" in (small_fleet.agent_folder(NODE) / "orders.json").read_text())
    eventually(lambda: not damage_is_repaired())
    small_fleet.run(NODE)
    assert watched.read_text() == "wrong"
    small_fleet.muster("thaw", NODE)
    small_fleet.run(NODE)
    assert watched.read_text() == "right"


def test_a_node_approved_by_hand_gets_the_extensions_of_its_csr_attributes(small_fleet, deploy, tmp_path):
    node = "approved.example.com"
    deploy("""file { "${root}/role": content => "${trusted['extensions']['pp_role']}" }""")
    (tmp_path / "attributes.yaml").write_text("extension_requests:\n  pp_role: 007\n")
    fingerprint = small_fleet.context.authority.fingerprint
    small_fleet.start_agent(
        node, token="", ca_fingerprint=fingerprint, csr_attributes=str(tmp_path / "attributes.yaml")
    )
    eventually(lambda: small_fleet.get("/enrolments")["items"])
    small_fleet.muster("node", "approve", node)
    small_fleet.wait_for_agent(node)
    small_fleet.run(node)
    assert (small_fleet.sandbox(node) / "role").read_text() == "007"


def test_an_agent_shows_its_token_to_no_ca_but_the_one_that_the_token_names(small_fleet):
    node = "misled.example.com"
    small_fleet.start_agent(node, token=f"secret.{'0' * 64}")
    eventually(lambda: not small_fleet.processes.find(node))
    assert "does not have the fingerprint" in small_fleet.processes.log(node).read_text()


def test_a_certificate_near_its_end_is_renewed_and_the_node_keeps_running(start_fleet, tmp_path):
    (tmp_path / "manifests").mkdir()
    (tmp_path / "manifests/site.pp").touch()
    fleet = start_fleet(tmp_path, orchestrator={"certificate_days": 0.25})
    fleet.stop(NODE)
    # The orchestrator gives no second certificate within an hour.
    with fleet.context.database.write() as connection:
        connection.execute(certificates.update().values(issued_at=0))
    fleet.add_agent(NODE)
    eventually(lambda: any(line["event"] == "certificate_renewed" for line in fleet.logged(NODE)))
    assert fleet.run()[NODE]["status"] == "unchanged"
