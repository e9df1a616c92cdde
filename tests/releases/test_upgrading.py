"""A fleet of the first release, built from this repository's history, has its parts upgraded one after another."""

import json
import signal
import subprocess
import sysconfig
import tomllib
import venv
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest

from muster.local.processes import Processes
from muster_orchestrator.confinement import store_patterns
from muster_orchestrator.fleet_state import note_change
from muster_proto.amqp.broker import Broker
from muster_proto.pki.certificates import pem
from muster_proto.pki.keys import key_pem
from tests.releases.replies import holds
from tests.support.fleet import Fleet, eventually, muster
from tests.support.repos import write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

COMMIT, RELEASE = "9020674", "0.1.0"
OLD, NEW = "old.example.com", "new.example.com"
SITE = """
    file { "${facts['sandbox']}/motd": source => 'puppet:///modules/motd/motd' }
    file { "${facts['sandbox']}/secret": content => Sensitive("hunter2 ${facts['colour']}") }
    @@notify { "from ${trusted['certname']}": }
    Host <<| |>>
"""
FACT = "Facter.add(:colour) { setcode { 'blue' } }"
FIRST_DAYS = f"""
import json, pathlib, sys
from cryptography import x509
from muster_proto.broker import Broker
from muster_proto.certificates import Issuer
from muster_proto.keys import load_key
from tests.support.fleet import Fleet

given = json.load(sys.stdin)
issuer = Issuer(load_key(given["key"].encode()), x509.load_pem_x509_certificate(given["ca"].encode()))
broker = Broker(tuple(given["brokers"]), given["virtual_host"])
fleet = Fleet(pathlib.Path(given["folder"]), broker, given["admin"], issuer=issuer)
fleet.write_operator_config()
fleet.add_orchestrator()
fleet.start_agent({OLD!r})
fleet.add_worker("old")
fleet.deploy(pathlib.Path(given["code"]))
fleet.wait_for_agent({OLD!r})
fleet.run()
seen = {{path: fleet.get(path) for path in ("/reports/1", "/jobs/1", "/nodes/{OLD}/facts", "/nodes/{OLD}/catalog")}}
fleet.stop("orchestrator")
json.dump({{"ports": fleet.ports, "seen": seen}}, open(given["folder"] + "/first.json", "w"))
"""


def build_release(folder):
    """A Python that has that release's code and today's libraries, and none of today's code."""
    source, repository = folder / "source", Path(__file__).parents[2]
    source.mkdir()
    archive = subprocess.run(["git", "archive", COMMIT], cwd=repository, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x"], cwd=source, input=archive, check=True)
    venv.create(folder / "venv", symlinks=True)
    (library,) = (folder / "venv").glob("lib/python*/site-packages")
    packages = tomllib.loads((source / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    paths = [source, *((source / package).parent for package in packages["packages"]), sysconfig.get_path("purelib")]
    files = {
        "muster.pth": "".join(f"{path}\n" for path in paths),
        f"muster-{RELEASE}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: muster\nVersion: {RELEASE}\n",
    }
    write_files(library, files)
    return folder / "venv/bin/python"


def code(folder, motd):
    files = {"manifests/site.pp": SITE, "modules/motd/files/motd": motd, "modules/motd/lib/facter/colour.rb": FACT}
    return write_files(folder / motd, files)


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    """Today's orchestrator on that release's database, under an agent and a worker that have never stopped."""
    folder, address = tmp_path_factory.mktemp("upgraded"), Broker(broker.addresses, broker.virtual_host())
    python = build_release(tmp_path_factory.mktemp("release"))
    given = {
        "folder": str(folder),
        "code": str(code(folder, "first")),
        "key": key_pem(broker.issuer.key).decode(),
        "ca": pem(broker.issuer.certificate).decode(),
        "brokers": address.addresses,
        "virtual_host": address.virtual_host,
        "admin": broker.admin_url,
    }
    try:
        subprocess.run([python, "-c", FIRST_DAYS], cwd=folder, input=json.dumps(given), text=True, check=True)
        first = json.loads((folder / "first.json").read_text())
        fleet = Fleet(folder, address, broker.admin_url, ports=first["ports"])
        fleet.python, fleet.seen = python, first["seen"]
        with closing(fleet.context):
            fleet.add_orchestrator()
            yield fleet
    finally:
        processes = Processes(folder)
        processes.stop(*processes.running("agent", "worker", "orchestrator"), number=signal.SIGKILL)
        broker.remove(address.virtual_host)


def statuses(fleet, *flags):
    return {name: node["status"] for name, node in fleet.run("*", "--wait", "2m", *flags).items()}


def test_its_database_opens_whole(fleet):
    for path, then in fleet.seen.items():
        assert holds(now := fleet.get(path), then), (path, now, then)
    assert fleet.muster("nodes", f"release = {RELEASE}", "--names").stdout.split() == [OLD]


def test_its_agent_and_worker_go_on_with_runs_plans_and_rollouts(fleet, tmp_path):
    assert fleet.run(OLD, "--wait", "2m")[OLD]["cached"]
    assert (fleet.sandbox(OLD) / "secret").read_text() == "hunter2 blue"
    later = code(tmp_path, "second")
    assert [node["name"] for node in json.loads(fleet.muster("plan", later, "--json").stdout)["nodes"]] == [OLD]
    fleet.muster("deploy", later, "--run", "--wait", "2m")
    assert (fleet.sandbox(OLD) / "motd").read_text() == "second"
    (worker,) = fleet.get("/workers", release=RELEASE)["items"]
    assert worker["name"] == "worker:old"


def test_its_token_runs_no_command_and_its_agent_says_that_it_is_too_old_and_runs_nothing(fleet, tmp_path):
    words = ("command", "run", f"touch {tmp_path}/ran", "--targets", OLD, "--wait", "2m", "--json")
    assert "right to run actions" in fleet.muster(*words, status=1).stderr
    fleet.context.write_operator_config(tmp_path / "operator.toml")
    reports = fleet.get("/reports")
    (item,) = json.loads(muster(*words, config=tmp_path / "operator.toml", status=1).stdout)["items"]
    assert item["value"]["_error"]["kind"] == "muster/agent-too-old"
    assert (fleet.get("/reports"), (tmp_path / "ran").exists()) == (reports, False)


def test_old_and_new_agents_work_with_the_old_worker_and_then_with_a_new_one(fleet, tmp_path):
    fleet.add_agent(NEW)
    assert statuses(fleet)[NEW] == "changed"
    fleet.add_worker("new")
    fleet.stop("old")
    fleet.deploy(code(tmp_path, "third"))
    assert statuses(fleet) == {OLD: "changed", NEW: "changed"}
    assert [(fleet.sandbox(node) / "motd").read_text() for node in (OLD, NEW)] == ["third", "third"]
    assert {node["name"]: node["release"] for node in fleet.get("/nodes")["items"]} == {
        OLD: RELEASE,
        NEW: version("muster"),
    }
    assert fleet.get("/dead-letters")["items"] == []


def test_an_old_agent_can_still_enrol(fleet):
    late = "late.example.com"
    fleet.start_agent(late)
    fleet.kill(late)
    command = [str(fleet.python), "-m", "muster", "agent", "--config", str(fleet.agent_folder(late) / "agent.toml")]
    fleet.processes.start("agent", late, command)
    fleet.wait_for_agent(late)
    assert fleet.run(late, "--wait", "2m")[late]["status"] == "changed"


def test_an_upgraded_agent_keeps_its_identity_and_its_catalog(fleet):
    fleet.run(OLD, "--wait", "2m")
    fleet.stop(OLD)
    fleet.add_agent(OLD)
    result = fleet.run(OLD, "--wait", "2m")[OLD]
    assert (result["status"], result["cached"]) == ("unchanged", True)
    eventually(lambda: fleet.get(f"/nodes/{OLD}")["release"] == version("muster"))


def test_an_old_worker_gives_no_catalog_while_there_are_node_groups(fleet):
    fleet.muster("groups", "set", "all", "--rule", "*", "--value", "tier=front")
    assert fleet.run(OLD, "--wait", "2m")[OLD]["status"] == "unchanged"
    fleet.stop("new")
    config = fleet.folder / "workers/old/worker.toml"
    fleet.processes.start("worker", "old", [str(fleet.python), "-m", "muster", "worker", "--config", str(config)])
    eventually(lambda: fleet.get("/workers", release=RELEASE)["items"])
    assert "must be upgraded" in fleet.run(OLD, "--wait", "2m", status=1)[OLD]["error"]
    assert "Upgrade or stop worker:old" in fleet.muster("groups", "set", "more", status=1).stderr
    fleet.muster("groups", "remove", "all")
    assert fleet.run(OLD, "--wait", "2m")[OLD]["status"] == "unchanged"


def test_an_old_worker_is_given_no_code_of_a_confined_environment(fleet, tmp_path):
    fleet.deploy(code(tmp_path / "before", "of the team"), "team")
    with fleet.context.database.write() as connection:
        store_patterns(connection, ["team"])
        note_change(connection)
    assert "must be upgraded" in fleet.run(OLD, "--wait", "2m", "--environment", "team", status=1)[OLD]["error"]
    refused = fleet.muster("deploy", code(tmp_path / "after", "newer"), "--environment", "team", status=1)
    assert "confined environments, so its workers and gateways must be upgraded" in refused.stderr
    assert fleet.run(OLD, "--wait", "2m")[OLD]["status"] == "unchanged"
