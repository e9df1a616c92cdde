"""`muster up` and `muster down`, from the checkout and from an installed copy."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from muster.local.launch import launch
from muster.local.processes import free_ports
from tests.support.fleet import eventually, muster
from tests.support.repos import write_files

ROOT = Path(__file__).parents[2]


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(folder))]


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "a fleet"
    muster("down", "--dir", tmp_path / "a fleet", status=None)


@pytest.mark.slow
def test_the_demo_repairs_drift_and_its_fleet_comes_back_with_its_history(folder):
    demo = subprocess.run([sys.executable, ROOT / "scripts/demo.py", "--dir", folder], capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    assert "drift is repaired" in demo.stdout
    config = folder / "operator.toml"
    assert "is running" in muster("up", "--dir", folder, status=1).stderr
    listed = json.loads(muster("status", "--json", config=config).stdout)["processes"]
    started = [psutil.Process(each["pid"]) for each in listed]
    started += [child for each in started for child in each.children(recursive=True)]
    listening = {link.laddr.ip for each in started for link in each.net_connections() if link.status == "LISTEN"}
    assert listening <= {"127.0.0.1", "::1"}
    muster("down", "--dir", folder)
    assert not [each for each in started if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    muster("up", "--dir", folder, "--detach")
    job = json.loads(muster("run", "*", "--json", config=config).stdout)
    assert job["id"] == 3
    why = muster("why", "node1.example.com", config=config).stdout
    assert [(node["status"], node["cached"]) for node in job["nodes"]] == [("unchanged", True)] * 3, why


@pytest.mark.slow
def test_workers_read_the_global_hiera_layer_that_the_fleet_was_given(folder, tmp_path):
    site = "file { \"${facts['sandbox']}/motd\": content => lookup('motd') }"
    write_files(tmp_path, {"code/manifests/site.pp": site, "hiera.yaml": "version: 5", "data/common.yaml": "motd: Hi"})
    given = ("--code", tmp_path / "code", "--hiera-config", tmp_path / "hiera.yaml")
    muster("up", "--dir", folder, *given, "--workers", 1, "--agents", 1, "--detach")
    muster("run", "*", config=folder / "operator.toml")
    assert (folder / "nodes/node1.example.com/motd").read_text() == "Hi"


@pytest.mark.slow
def test_a_local_fleet_runs_the_report_processors_that_it_was_given(folder):
    muster("up", "--dir", folder, "--reports", "store, puppetdb", "--workers", 1, "--agents", 1, "--detach")
    muster("run", "*", config=folder / "operator.toml")
    (stored,) = eventually(lambda: list(folder.glob("processors/reports/node1.example.com/*.yaml")))
    assert "\nstatus: changed\n" in stored.read_text()


@pytest.mark.slow
def test_code_that_does_not_validate_leaves_nothing_running(folder, tmp_path):
    (tmp_path / "code/manifests").mkdir(parents=True)
    (tmp_path / "code/manifests/site.pp").write_text("class {")
    refused = muster("up", "--dir", folder, "--code", tmp_path / "code", "--workers", 1, "--agents", 0, status=1)
    assert "manifests/site.pp:1" in refused.stderr
    assert not processes_in(folder)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_brings_up_a_fleet_and_runs_it(source, folder, tmp_path):
    def run(*command, **variables):
        done = subprocess.run(command, cwd=tmp_path, env={**os.environ, **variables}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    uv, package = ROOT / ".tools/bin/uv", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    run(uv, "venv", "--python", sys.executable, "venv")
    run(uv, "pip", "install", "--compile-bytecode", "--python", "venv/bin/python", package)
    run("venv/bin/muster", "up", "--dir", folder, "--workers", "1", "--agents", "1", "--detach")
    job = json.loads(run("venv/bin/muster", "run", "*", "--json", MUSTER_CONFIG=str(folder / "operator.toml")))
    assert job["nodes"][0]["status"] == "changed"


def test_down_leaves_alone_a_process_that_only_shares_an_id_with_one_of_the_fleets(tmp_path):
    with subprocess.Popen(["sleep", "300"]) as bystander:
        entry = {"role": "worker", "name": "worker1", "pid": bystander.pid, "started": 1.0}
        (tmp_path / "processes.json").write_text(json.dumps([entry]))
        answer = muster("down", "--dir", tmp_path).stdout
        survived = bystander.poll() is None
        bystander.kill()
    assert survived
    assert "No fleet is running" in answer


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name"), [("fleet", "operator_port"), ("rabbitmq", "amqps")])
def test_a_fleet_comes_up_though_another_program_takes_one_of_its_ports_first(folder, monkeypatch, module, name):
    def lose_once(names, preferred=None):
        ports = free_ports(names, preferred)
        if name in ports and not taken:
            taken.append(rivals.enter_context(socket.create_server(("127.0.0.1", ports[name]))))
        return ports

    taken = []
    monkeypatch.setattr(f"muster.local.{module}.free_ports", lose_once)
    with ExitStack() as rivals:
        fleet = launch(folder, None, workers=1, agents=0)
        assert len(taken) == 1
    assert json.loads(muster("status", "--json", config=fleet.operator_config).stdout)["workers"] == 1


def test_a_chosen_port_is_held_for_its_server():
    port = free_ports(["web"])["web"]
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(("127.0.0.1", port))
    socket.create_server(("127.0.0.1", port)).close()
