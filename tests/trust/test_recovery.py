"""The procedures of docs/backup.md and SECURITY.md, on a running fleet."""

import shutil

import pytest

from muster_proto.fleet.membership import FLEET_FILE, load_membership
from tests.support.postgres import running_postgres
from tests.support.repos import write_files

NODE = "node1.example.com"


def code(folder, text):
    site = """file { "${facts['sandbox']}/motd": source => 'puppet:///modules/motd/motd' }"""
    return write_files(folder / text, {"manifests/site.pp": site, "modules/motd/files/motd": text})


@pytest.mark.slow
def test_a_fleet_that_loses_its_orchestrator_and_broker_comes_back_on_postgresql(broker, start_fleet, tmp_path):
    fleet = start_fleet(code(tmp_path, "saved"))
    motd, settings = fleet.sandbox(NODE) / "motd", fleet.folder / "orchestrator.toml"
    fleet.run(NODE)
    fleet.muster("backup", tmp_path / "fleet.tar")
    fleet.deploy(code(tmp_path, "later"))
    fleet.run(NODE)
    fleet.kill("orchestrator")
    shutil.rmtree(fleet.context.settings.state_dir)
    broker.remove(fleet.context.settings.broker.virtual_host)
    with running_postgres() as postgres:
        settings.write_text(f'database = "{postgres.new_database()}"\n{settings.read_text()}')
        fleet.muster("restore", tmp_path / "fleet.tar", "--freeze")
        fleet.add_orchestrator()
        fleet.wait_for_agent(NODE)
        assert len(fleet.get("/reports")["items"]) == 1
        assert fleet.run(NODE)[NODE]["pending"] == 1
        assert motd.read_text() == "later"
        fleet.muster("thaw", "*")
        assert fleet.run(NODE)[NODE]["status"] == "changed"
        assert motd.read_text() == "saved"
        fleet.kill("orchestrator")


@pytest.mark.slow
def test_members_take_up_a_new_pool_secret_with_the_keys_that_they_have(start_fleet, tmp_path):
    fleet = start_fleet(code(tmp_path, "kept"))
    identities = [fleet.folder / "workers/worker1/identity", fleet.agent_folder(NODE) / "identity"]
    fleet.run(NODE)
    before = list(map(load_membership, identities))
    fleet.kill("orchestrator", "worker1", NODE)
    fleet.muster("orchestrator", "--config", fleet.folder / "orchestrator.toml", "--rotate-pool-secret")
    fleet.start_orchestrator()
    for folder in identities:
        (folder / FLEET_FILE).unlink()
    fleet.add_worker("worker1", token="")
    fleet.add_agent(NODE, token="")
    (fleet.sandbox(NODE) / "motd").unlink()
    result = fleet.run(NODE)[NODE]
    assert (result["status"], result["cached"]) == ("changed", False)
    for old, new in zip(before, map(load_membership, identities), strict=True):
        assert (old.pool_key != new.pool_key, old.credentials.certificate) == (True, new.credentials.certificate)
