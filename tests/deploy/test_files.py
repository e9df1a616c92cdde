"""Checks the files in deploy/ with their own tools' validators, and against what muster accepts."""

import dataclasses
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from muster_orchestrator.settings import Settings as OrchestratorSettings
from muster_proto.amqp import topology
from muster_worker.settings import Settings as WorkerSettings
from tests.support.chroot import PROJECT

DEPLOY = PROJECT / "deploy"
UNITS = sorted((DEPLOY / "systemd").glob("*.service"))


def passes(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def tool(name):
    return Path(sys.executable).with_name(name)


def manifests(name):
    return list(yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text()))


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.stem)
def test_systemd_has_nothing_to_say_of_a_unit(unit, tmp_path):
    # It insists that the program exists.
    copy = tmp_path / unit.name
    copy.write_text(re.sub(r"^ExecStart=\S+/muster ", f"ExecStart={tool('muster')} ", unit.read_text(), flags=re.M))
    assert passes("systemd-analyze", "verify", "--recursive-errors=no", copy) == ""


@pytest.mark.parametrize("unit", [unit for unit in UNITS if unit.stem != "muster-agent"], ids=lambda unit: unit.stem)
def test_systemd_rates_a_server_unit_as_confined(unit):
    assert " OK " in passes("systemd-analyze", "security", "--offline=yes", "--threshold=30", unit).splitlines()[-1]


def test_the_users_that_units_name_are_made(tmp_path):
    (tmp_path / "etc").mkdir()
    passes("systemd-sysusers", f"--root={tmp_path}", DEPLOY / "systemd/muster.sysusers")
    named = {user for unit in UNITS for user in re.findall(r"(?:^User|_USER)=(\S+)", unit.read_text(), re.M)}
    assert {line.partition(":")[0] for line in (tmp_path / "etc/passwd").read_text().splitlines()} == named - {
        "rabbitmq"
    }


def test_the_compose_file_fits_its_schema_and_its_mounts_exist():
    path = DEPLOY / "compose/compose.yml"
    passes(tool("check-jsonschema"), "--builtin-schema", "vendor.compose-spec", path)
    compose = yaml.safe_load(path.read_text())
    sources = {mount.partition(":")[0] for service in compose["services"].values() for mount in service["volumes"]}
    assert {source for source in sources if not (path.parent / source).exists()} == compose["volumes"].keys()
    needed = set(re.findall(r"\$\{(\w+):\?\}", path.read_text()))
    assert needed == set(re.findall(r"^(\w+)=", (path.parent / "env.example").read_text(), re.M))


def test_the_kubernetes_manifests_fit_their_schemas(tmp_path):
    files = [shutil.copy(DEPLOY / "kubernetes" / name, tmp_path) for name in ("orchestrator.yaml", "worker.yaml")]
    said = passes(tool("kubernetes-validate"), "--strict", *files)
    assert said.count("INFO") == len(manifests("orchestrator.yaml") + manifests("worker.yaml")), said


def test_keda_scales_the_workers_on_each_queue_that_they_serve():
    authentication, scaled = manifests("autoscaling.yaml")
    triggers = scaled["spec"]["triggers"]
    assert {each["metadata"]["queueName"] for each in triggers} == {route.key for route in topology.COMPILE_ROUTES}
    assert {each["authenticationRef"]["name"] for each in triggers} == {authentication["metadata"]["name"]}
    assert scaled["spec"]["scaleTargetRef"]["name"] == manifests("worker.yaml")[0]["metadata"]["name"]


@pytest.mark.parametrize("name", ["compose/compose.yml", "kubernetes/orchestrator.yaml", "kubernetes/worker.yaml"])
def test_each_variable_that_is_set_is_a_setting(name):
    fields = dataclasses.fields(OrchestratorSettings) + dataclasses.fields(WorkerSettings)
    used = set(re.findall(r"MUSTER_(\w+)", (DEPLOY / name).read_text()))
    assert used <= {field.name.upper() for field in fields} | {"URL"}


@pytest.mark.parametrize("path", sorted(DEPLOY.glob("grafana/dashboards/*.json")), ids=lambda path: path.stem)
def test_the_panels_of_a_dashboard_fill_its_grid_without_overlapping(path):
    places = [panel["gridPos"] for panel in json.loads(path.read_text())["panels"]]
    cells = [(at["y"] + y, at["x"] + x) for at in places for y in range(at["h"]) for x in range(at["w"])]
    assert sorted(cells) == [divmod(number, 24) for number in range(len(cells))]
