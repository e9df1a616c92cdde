"""Debian's `puppet agent` and Puppetboard from PyPI, against a real fleet."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from muster.local.processes import free_ports
from tests.support.fleet import eventually, muster, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.puppet import StockAgent
from tests.support.repos import write_files

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

NAME = "web1.example.com"
CODE = {
    "manifests/site.pp": """
        $root = $facts['sandbox']
        file { "${root}/tree": recurse => true, ignore => '*.bak', source => 'puppet:///modules/demo/tree/' }
        file { "${root}/one": source => ['puppet:///modules/demo/absent', 'puppet:///modules/demo/tree/a b.txt'] }
        file { "${root}/asked": source => 'puppet:///modules/demo/tree', recurse => true, max_files => 9,
          checksum => md5 }
        file { "${root}/secret": content => Sensitive('hunter2-hunter2') }
        file { "${root}/late": content => Deferred('demo::shout', ['deferred']) }
        file { "${root}/role":
          content => "${trusted['extensions']['pp_role']} ${facts['flavour']} ${facts['outside']}" }
        marker { "${root}/marker": ensure => present, require => File["${root}/one"] }
        """,
    "modules/demo/files/tree/a b.txt": "caf\u00e9\n",
    "modules/demo/files/tree/old.bak": "old\n",
    "modules/demo/files/tree/deep/er/c": "c\n",
    "modules/demo/facts.d/outside.sh": "#!/bin/sh\necho outside=external\n",
    "modules/demo/lib/facter/demo.rb": """
        Facter.add(:flavour) { setcode { '100% a+b&c=\u00e9' } }
        Facter.add(:sandbox) { setcode { File.join(Dir.home, 'sandbox') } }
        Facter.add(:blocked) { setcode { Facter::Options[:block_list].to_a } }
        Facter.add(:guarded) { setcode { Facter::ConfigReader.method(:init).source_location.first } }
        """,
    "modules/demo/lib/puppet/functions/demo/shout.rb": """
        Puppet::Functions.create_function(:'demo::shout') do
          def shout(text) = text.upcase
        end
        """,
    "modules/demo/lib/puppet/type/marker.rb": """
        Puppet::Type.newtype(:marker) do
          ensurable
          newparam(:path, namevar: true)
        end
        """,
    "modules/demo/lib/puppet/provider/marker/ruby.rb": """
        Puppet::Type.type(:marker).provide(:ruby) do
          def exists? = File.exist?(resource[:path])
          def create = File.write(resource[:path], 'marked')
          def destroy = File.delete(resource[:path])
        end
        """,
}


class Scene:
    def __init__(self, fleet, gateway, agent, code):
        self.fleet, self.gateway, self.agent, self.code = fleet, gateway, agent, code
        self.reports = []

    def run(self, *flags, status):
        """Gives the report as muster stored it."""
        self.agent.test(*flags, status=status)
        listed = eventually(lambda: self.fleet.get("/reports", node=NAME)["items"][::-1][len(self.reports) :])
        self.reports.append(self.fleet.get(f"/reports/{listed[0]['id']}"))
        return self.reports[-1]


@pytest.fixture(scope="module")
def scene(broker, tmp_path_factory):
    """The agent has enrolled and run three times: afresh, with nothing to do, and after a file was edited."""
    folder = tmp_path_factory.mktemp("stock")
    write_files(folder / "code", CODE)
    (folder / "code/modules/demo/facts.d/outside.sh").chmod(0o755)
    with (
        running_fleet(
            broker, tmp_path_factory.mktemp("fleet"), folder / "code", agents=0, orchestrator=GATEWAY_NAMES
        ) as fleet,
        running_gateway(fleet) as gateway,
    ):
        scene = Scene(fleet, gateway, StockAgent(folder / "agent", NAME, gateway.port), folder / "code")
        scene.agent.offer_token(fleet.context.join_token())
        scene.run(status=2)
        scene.run(status=0)
        (scene.agent.sandbox / "tree/deep/er/c").write_text("edited")
        scene.run(status=2)
        yield scene


def test_the_agent_enrols_syncs_plugins_and_applies_its_catalog(scene):
    sandbox = scene.agent.sandbox
    assert {str(path.relative_to(sandbox)): path.read_text() for path in sandbox.rglob("*") if path.is_file()} == {
        **{f"{tree}/a b.txt": "caf\u00e9\n" for tree in ("tree", "asked")},
        **{f"{tree}/deep/er/c": "c\n" for tree in ("tree", "asked")},
        "asked/old.bak": "old\n",
        "one": "caf\u00e9\n",
        "secret": "hunter2-hunter2",
        "late": "DEFERRED",
        "role": "web 100% a+b&c=\u00e9 external",
        "marker": "marked",
    }
    first = scene.reports[0]
    assert (first["status"], first["catalog"], first["drift"]) == ("changed", "compiled", 0)
    assert "hunter2" not in json.dumps(scene.reports)
    assert scene.gateway.metric('muster_gateway_requests_total{route="static_file_content",status="200"}') >= 4
    assert scene.gateway.metric('muster_gateway_requests_total{route="file_metadata",status="404"}') == 0


def test_facter_was_kept_from_cloud_metadata(scene):
    facts = scene.fleet.get(f"/nodes/{NAME}/facts")["facts"]
    assert "ec2_metadata" in facts["blocked"]
    assert facts["guarded"].endswith("no_cloud_facts.rb")


def test_the_second_run_changes_nothing_and_is_a_cache_hit(scene):
    second = scene.reports[1]
    assert (second["status"], second["catalog"], second["resources"]) == ("unchanged", "cached", [])
    assert scene.fleet.worker_metric('muster_catalog_requests_total{result="compiled"}') == 1


def test_an_edited_file_shows_as_drift(scene):
    third = scene.reports[2]
    assert [(each["ref"], each["cause"]) for each in third["resources"]] == [
        (f"File[{scene.agent.sandbox}/tree/deep/er/c]", "drift")
    ]
    node = scene.fleet.get(f"/nodes/{NAME}")
    assert (node["drift"], node["pull_only"], node["cached"]) == (1, True, True)


def test_puppetboard_shows_the_overview_a_node_its_facts_and_a_report(scene, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    subprocess.run([tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", "puppetboard==7.0.4"], check=True)
    token = scene.fleet.muster("tokens", "create", "puppetboard").stdout.strip()
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login puppetboard password {token}\n")
    settings = {"PUPPETDB_HOST": "127.0.0.1", "PUPPETDB_PORT": scene.fleet.ports["operator_port"], "SECRET_KEY": "test"}
    settings |= {"ENABLE_CATALOG": True, "OFFLINE_MODE": True}
    (tmp_path / "settings.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    port = free_ports(["port"])["port"]
    variables = {
        "PUPPETBOARD_SETTINGS": str(tmp_path / "settings.py"),
        "NETRC": str(tmp_path / "netrc"),
        "no_proxy": "*",
    }
    command = [str(tmp_path / "venv/bin/flask"), "--app", "puppetboard.app", "run", f"--port={port}"]
    scene.fleet.processes.start("puppetboard", "puppetboard", command, variables)
    drifted, report = f"{scene.agent.sandbox}/tree/deep/er/c", f"{scene.reports[2]['id']:040x}"
    pages = {
        "/": [NAME, report],
        "/*/": [NAME],
        "/nodes": [NAME],
        "/nodes?status=unreported": [],
        f"/node/{NAME}": [NAME],
        f"/production/node/{NAME}/facts/json": ["flavour", "external"],
        "/facts": ["flavour"],
        "/fact/outside/json": [NAME, "external"],
        "/inventory/json": [NAME],
        f"/reports/{NAME}/json?columns[1][search][value]=changed|noop": [report, '"recordsTotal": 2'],
        f"/report/{NAME}/{report}": [drifted, "Applied catalog"],
        "/daily_reports_chart.json": ['"changed":2'],
        "/catalogs/json": [NAME],
        f"/catalog/{NAME}": ["Marker", "required-by"],
        "/radiator": [],
        "/failures": [],
        "/metrics": ["num-nodes"],
    }
    try:
        log = scene.fleet.processes.log("puppetboard")
        scene.fleet.processes.wait_until("puppetboard", lambda: "Running on" in log.read_text())
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120, follow_redirects=True
        ) as web:
            seen = {path: web.get(path) for path in pages}
    finally:
        scene.fleet.kill("puppetboard")
    assert {path: page.status_code for path, page in seen.items() if not page.is_success} == {}, log.read_text()
    assert {path: [word for word in words if word in seen[path].text] for path, words in pages.items()} == pages
    assert not any("hunter2" in page.text for page in seen.values())
    assert "ERROR" not in log.read_text()


def test_migrate_check_takes_the_catalog_that_the_agent_keeps(scene, tmp_path):
    (tmp_path / f"{NAME}.json").write_text(
        json.dumps(scene.fleet.get(f"/nodes/{NAME}/facts")["facts"] | {"trusted": {"extensions": {"pp_role": "web"}}})
    )
    catalogs = scene.agent.folder / "var/client_data/catalog"
    done = muster("migrate", "check", "--code", scene.code, "--facts", tmp_path, "--catalogs", catalogs)
    assert f"{NAME}: identical" in done.stdout
    assert "marker: 1 node" in done.stdout


def test_a_frozen_node_changes_nothing(scene):
    edited = [scene.agent.sandbox / name for name in ("tree/deep/er/c", "one")]
    for path in edited:
        path.write_text("frozen")
    (scene.agent.sandbox / "marker").unlink()
    scene.fleet.muster("freeze", NAME, "--reason", "an incident")
    report = scene.run(status=0)
    assert (report["noop"], report["pending"], report["changed"]) == (True, 3, 0)
    assert [path.read_text() for path in edited] == ["frozen", "frozen"]
    assert not (scene.agent.sandbox / "marker").exists()
    scene.fleet.muster("thaw", NAME)
    assert scene.run(status=2)["changed"] == 3


def test_a_rollout_waits_for_the_agent_as_its_canary(scene, tmp_path):
    site = CODE["manifests/site.pp"] + 'file { "${root}/rolled": content => "out" }'
    code = write_files(shutil.copytree(scene.code, tmp_path / "code"), {"manifests/site.pp": site})
    live = scene.fleet.get("/environments")["items"][0]["version"]
    with ThreadPoolExecutor(1) as threads:
        rollout = threads.submit(scene.fleet.muster, "deploy", code, "--canaries", NAME, "--wait", "10m")
        eventually(lambda: scene.fleet.get(f"/nodes/{NAME}")["pinned"])
        assert scene.fleet.get("/environments")["items"][0]["version"] == live
        scene.run(status=2)
        assert "is live" in rollout.result().stdout.splitlines()[-1]
    assert (scene.agent.sandbox / "rolled").read_text() == "out"


def test_the_agent_comes_back_when_told_to_retry(scene):
    scene.fleet.stop("worker1", scene.gateway.name)
    scene.gateway.start(catalog_seconds=3, retry_seconds=1)
    refusals = 'muster_gateway_requests_total{route="file_metadatas",status="503"}'
    with ThreadPoolExecutor(1) as threads:
        run = threads.submit(scene.run, status=0)
        eventually(lambda: scene.gateway.metric(refusals))
        scene.fleet.add_worker("worker1")
        assert run.result()["status"] == "unchanged"
