import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from muster_orchestrator.inventory.exports import read_exports
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import find_job, note_acknowledged, read_job_nodes, retry_job, stop_job
from muster_proto.errors import Conflict
from tests.support.ledger import resource

OLD = {"web.pp": "old", "db.pp": "old"}
NEW = {"web.pp": "new", "db.pp": "old"}


@pytest.fixture
def fleet(ledger):
    ledger.enrol("db", "web1", "web2", "web3")
    ledger.old = ledger.deploy(OLD)["version"]
    for name in ledger.select("*"):
        ledger.compile(name, files=[f"{name[:3]}.pp"])
    return ledger


def drive(fleet, job, later=0):
    return {
        command.node: command for command in step(fleet.context, job, time.time() + later, time.time() + later).commands
    }


def finish(fleet, commands, status="changed"):
    for command in commands.values():
        fleet.report(command.node, status, jobs=(command.job,))


def statuses(fleet, job):
    return {node["name"]: node["status"] for node in fleet.read(read_job_nodes, job, None, 100)}


def test_a_deploy_touches_the_nodes_that_read_what_changed(fleet):
    assert fleet.deploy({**OLD, "README": "unread"})["touched"] == []
    assert fleet.deploy(NEW)["touched"] == ["web1", "web2", "web3"]


def test_a_deploy_touches_a_node_whose_catalog_has_probes(fleet):
    fleet.compile("web1", probes=["the file /etc/private.yaml"])
    assert fleet.deploy({**OLD, "README": "unread"})["touched"] == ["web1"]


def test_a_deploy_touches_nodes_whose_reads_are_not_known(fleet):
    fleet.enrol("new")
    fleet.compile("web1", uncacheable=["it reads the clock"])
    fleet.compile("web2", content=None, error="Syntax error")
    fleet.compile("web3", preview=True, facts={"role": "another"})
    assert fleet.deploy({**OLD, "README": "unread"})["touched"] == ["new", "web1", "web2", "web3"]


def test_a_change_to_what_agents_run_touches_every_node(fleet):
    assert fleet.deploy({**OLD, "modules/m/lib/puppet/functions/f.rb": ""})["touched"] == []
    assert fleet.deploy({**OLD, "modules/m/lib/facter/f.rb": ""})["touched"] == ["db", "web1", "web2", "web3"]


def test_a_rollout_pins_each_wave_and_switches_the_environment_at_the_end(fleet):
    deploy = fleet.deploy(NEW, Options(canary=1, batch="1"))
    for reached in (["web1"], ["web1", "web2"], ["web1", "web2", "web3"]):
        commands = drive(fleet, deploy["job"])
        assert (list(commands), sorted(fleet.state().pins)) == (reached[-1:], reached)
        assert fleet.state().environments == {"production": fleet.old}
        finish(fleet, commands)
    drive(fleet, deploy["job"])
    assert (fleet.state().environments, fleet.state().pins) == ({"production": deploy["version"]}, {})
    assert fleet.read(find_job, deploy["job"])["state"] == "succeeded"


def test_a_failed_canary_halts_the_rollout_and_a_rollback_runs_only_the_canary(fleet):
    job = fleet.deploy(NEW, Options(canary=1))["job"]
    finish(fleet, drive(fleet, job), "failed")
    assert drive(fleet, job) == {}
    assert statuses(fleet, job) == {"web1": "failed", "web2": "skipped", "web3": "skipped"}
    assert (fleet.state().environments, list(fleet.state().pins)) == ({"production": fleet.old}, ["web1"])
    assert list(drive(fleet, fleet.rollback(run=True)["job"])) == ["web1"]
    assert (fleet.state().environments, fleet.state().pins) == ({"production": fleet.old}, {})


def test_an_unreachable_canary_goes_back_to_the_old_code_and_another_takes_its_place(fleet):
    job = fleet.deploy(NEW, Options(canary=1))["job"]
    drive(fleet, job)
    drive(fleet, job, later=60)
    assert (statuses(fleet, job)["web1"], list(fleet.state().pins)) == ("unreachable", ["web2"])


def test_a_frozen_node_is_the_last_choice_for_a_canary(fleet):
    fleet.write(freeze, ["web1"], "why", "tester")
    assert list(drive(fleet, fleet.deploy(NEW, Options(canary=1))["job"])) == ["web2"]


def test_a_rollout_whose_nodes_all_run_as_noops_halts(fleet):
    job = fleet.deploy(NEW, Options(canary=1))["job"]
    for name in ("web1", "web2", "web3"):
        fleet.report(name, jobs=(drive(fleet, job)[name].job,), body={"noop": True})
    assert drive(fleet, job) == {}
    assert "No node has proven 1 change, meant for web1 (noop)" in fleet.read(find_job, job)["reason"]
    assert (fleet.state().environments, fleet.state().pins) == ({"production": fleet.old}, {})


def test_the_exports_of_a_canary_wait_until_its_code_is_live(fleet):
    job = fleet.deploy(NEW, Options(canary=1))["job"]
    commands = drive(fleet, job)
    fleet.compile("web1", exports=[resource("Host", "web1")])
    finish(fleet, commands)
    commands = drive(fleet, job)
    assert fleet.read(read_exports, fleet.context.cipher, "Host") == []
    finish(fleet, commands)
    drive(fleet, job)
    assert [host["title"] for host in fleet.read(read_exports, fleet.context.cipher, "Host")] == ["web1"]


def test_the_exports_of_code_that_was_rolled_back_never_appear(fleet):
    deploy = fleet.deploy(NEW, Options(canary=1))
    drive(fleet, deploy["job"])
    fleet.rollback()
    fleet.compile("web1", exports=[resource("Host", "web1")], version=deploy["version"])
    assert fleet.read(read_exports, fleet.context.cipher, "Host") == []


def test_a_deploy_waits_for_a_rollout_but_replaces_a_halted_one(fleet):
    job = fleet.deploy(NEW, Options(canary=1))["job"]
    commands = drive(fleet, job)
    with pytest.raises(Conflict, match="still rolling out"):
        fleet.deploy(OLD)
    finish(fleet, commands, "failed")
    drive(fleet, job)
    mended = fleet.deploy({**NEW, "web.pp": "mended"})
    assert (fleet.state().environments, fleet.state().pins) == ({"production": mended["version"]}, {})


def test_each_rollback_goes_one_deploy_further_back(fleet):
    second = fleet.deploy(NEW)
    fleet.deploy({"web.pp": "third"})
    fleet.deploy({"web.pp": "third"})
    assert [fleet.rollback()["version"], fleet.rollback()["version"]] == [second["version"], fleet.old]
    with pytest.raises(Conflict, match="no earlier code"):
        fleet.rollback()
    assert fleet.rollback(to=second["id"])["version"] == second["version"]


def test_a_cancelled_job_can_be_retried_for_the_nodes_that_it_left(fleet):
    job = fleet.deploy(NEW, Options(batch="2", max_failures=5))["job"]
    commands = drive(fleet, job)
    fleet.write(stop_job, job, "cancelled", "By a test")
    fleet.write(note_acknowledged, "web2", commands.pop("web2").job, dropped=True)
    finish(fleet, commands, "failed")
    drive(fleet, job)
    assert (fleet.read(find_job, job)["state"], list(fleet.state().pins)) == ("cancelled", ["web1"])
    assert list(statuses(fleet, fleet.write(retry_job, job, "tester"))) == ["web1"]
    assert list(statuses(fleet, fleet.write(retry_job, job, "tester", skipped=True))) == ["web1", "web2", "web3"]


def test_drivers_that_race_start_each_node_once(fleet):
    job, now = fleet.deploy(NEW, Options())["job"], time.time()
    with ThreadPoolExecutor(4) as pool:
        steps = list(pool.map(lambda _: step(fleet.context, job, now, now), range(8)))
    assert sorted(command.node for made in steps for command in made.commands) == ["web1", "web2", "web3"]
