"""`muster agent --once` against a real fleet, with the agent service running and without it."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.fleet import eventually, muster, running_fleet
from tests.support.repos import write_files

SERVED, ALONE = "node1.example.com", "node2.example.com"
CLASSIFIER = """#!/bin/sh
cat "$(dirname "$0")/$1.yaml" 2>/dev/null || echo 'classes: {}'
"""
WAITS = """
exec { 'wait': command => "touch ${root}/busy; until [ -e ${root}/go ]; do sleep 0.1; done", provider => shell }
-> file { "${root}/after": content => '' }
"""


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    program = write_files(tmp_path_factory.mktemp("classifier"), {"classify": CLASSIFIER}) / "classify"
    program.chmod(0o755)
    return program


@pytest.fixture(scope="module")
def small_fleet(broker, tmp_path_factory, classifier):
    worker = {"classifier": str(classifier), "requests_per_minute": 1000}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), agents=2, worker=worker) as fleet:
        fleet.stop(ALONE)
        yield fleet


class Node:
    def __init__(self, fleet, name):
        self.fleet, self.name, self.root = fleet, name, fleet.sandbox(name)
        self.config = fleet.agent_folder(name) / "agent.toml"
        shutil.rmtree(self.root)
        self.root.mkdir()

    def once(self, *flags, status):
        done = muster("agent", "--once", "--config", self.config, *flags, status=status)
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    def start_once(self, **variables):
        command = [sys.executable, "-m", "muster", "agent", "-t", "--config", self.config]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | variables
        )

    def files(self):
        return sorted(path.name for path in self.root.iterdir())

    def shown(self):
        return self.fleet.get(f"/nodes/{self.name}")

    def reports(self):
        return self.fleet.get("/reports", node=self.name)["items"]


@pytest.fixture(params=[SERVED, ALONE], ids=["through the service", "alone"])
def node(request, small_fleet):
    return Node(small_fleet, request.param)


def read_until(process, text):
    assert any(text in line for line in process.stdout)


def test_a_run_shows_its_changes_and_diffs_exits_as_puppet_does_and_is_reported(node, deploy):
    deploy('file { "${root}/motd": content => "new\\n" }')
    (node.root / "motd").write_text("old\n")
    assert "content would change" in node.once("--noop", status=0)
    said = node.once(status=2)
    assert all(text in said for text in ("Applying the catalog of production", "-old\n+new\n", "1 changed"))
    eventually(lambda: node.shown()["status"] == "changed")
    report = muster("agent", "--once", "--json", "--config", node.config).stdout
    assert json.loads(report)["status"] == "unchanged"

    deploy("exec { '/bin/false': } notify { 'hello': tag => 'quiet' }")
    assert "Error: Exec[/bin/false]" in node.once(status=6)
    node.once("--skip_tags", "quiet", status=4)
    node.once("--tags", "quiet", status=2)
    eventually(lambda: node.reports()[0]["status"] == "changed")
    assert node.shown()["status"] == "failed"
    deploy("fail('broken')")
    assert "broken" in node.once(status=1)
    eventually(lambda: "broken" in (node.shown()["error"] or ""))


def test_facts_see_the_callers_variables_and_a_bad_one_is_named_in_the_report(node, deploy):
    deploy("notify { $facts['colour']: }", {"modules/bad/facts.d/bad.json": "{"})
    said = node.start_once(FACTER_colour="teal").communicate()[0]
    assert "Notify[teal]" in said
    assert said.count("bad.json are left out") == 1
    eventually(lambda: "bad.json" in json.dumps(node.fleet.get(f"/reports/{node.reports()[0]['id']}")))


@pytest.mark.slow
def test_a_disabled_or_frozen_node_is_not_changed(node, deploy):
    deploy('file { "${root}/new": content => "", noop => false }')
    muster("agent", "disable", "moving the disks", "--config", node.config)
    assert "moving the disks" in node.once(status=1)
    muster("agent", "enable", "--config", node.config)
    node.fleet.muster("freeze", node.name, "--reason", "an incident")
    eventually(lambda: "an incident" in node.once("--noop", "--tags", "none", status=0))
    assert "frozen" in node.once(status=0)
    assert node.files() == []
    node.fleet.muster("thaw", node.name)
    eventually(lambda: "frozen" not in node.once(status=None))
    assert node.files() == ["new"]


@pytest.mark.slow
def test_another_environment_is_only_a_visit_and_only_if_the_classifier_allows(node, deploy, classifier):
    deploy("")
    deploy('file { "${root}/branch": content => "" }', environment="feature")
    node.once("--environment", "production", status=0)
    own = (node.config.parent / "catalog.json").read_bytes()
    (classifier.parent / f"{node.name}.yaml").write_text("environment: production\n")
    assert "classifier puts this node in production" in node.once("--environment", "feature", status=1)
    assert node.files() == []
    (classifier.parent / f"{node.name}.yaml").unlink()
    assert "No code is deployed" in node.once("--environment", "typo", status=1)
    node.once("--environment", "feature", status=2)
    assert (node.config.parent / "catalog.json").read_bytes() == own
    eventually(lambda: (node.reports()[0]["environment"], node.reports()[0]["status"]) == ("feature", "changed"))
    assert (node.shown()["environment"], node.shown()["branch"]) == ("production", "feature")


def test_to_name_the_classifiers_own_choice_is_an_ordinary_run(small_fleet, deploy, classifier):
    node, answer = Node(small_fleet, SERVED), classifier.parent / f"{SERVED}.yaml"
    deploy("", environment="staging")
    answer.write_text("environment: staging\n")
    node.once(status=0)
    before = (node.config.parent / "catalog.json").read_bytes()
    deploy("notify { 'new': }", environment="staging")
    node.once("--environment", "production", status=1)
    node.once("--environment", "staging", status=2)
    answer.unlink()
    assert (node.config.parent / "catalog.json").read_bytes() != before
    eventually(lambda: [each["status"] for each in node.reports()[:2]] == ["changed", "unchanged"])


@pytest.mark.parametrize(("presses", "status"), [(1, 6), (2, 4)])
def test_ctrl_c_ends_the_run_after_the_resource_in_hand_and_a_second_cuts_that_short(node, deploy, presses, status):
    deploy(WAITS)
    with node.start_once() as running:
        eventually((node.root / "busy").exists)
        running.send_signal(signal.SIGINT)
        read_until(running, "Ctrl-C again")
        if presses == 2:
            running.send_signal(signal.SIGINT)
        else:
            (node.root / "go").touch()
        said = running.stdout.read()
    assert (running.returncode, "told to stop" in said, "Traceback" in said) == (status, True, False), said
    assert "after" not in node.files()
    eventually(lambda: "told to stop" in (node.shown()["error"] or ""))


def test_ctrl_c_while_facts_are_gathered_changes_nothing(node, deploy):
    script = f"#!/bin/sh\ntouch {node.root}/busy; sleep 20\n"
    deploy('file { "${root}/new": content => "" }')
    write_files(node.config.parent, {"facts.d/slow": script}).joinpath("facts.d/slow").chmod(0o755)
    with node.start_once() as running:
        eventually((node.root / "busy").exists)
        (node.config.parent / "facts.d/slow").unlink()
        running.send_signal(signal.SIGINT)
        assert running.stdout.read().endswith("Interrupted. Nothing was changed.\n")
    assert (running.returncode, node.files()) == (1, ["busy"])


def test_a_second_caller_waits_its_turn_and_can_give_up(node, deploy):
    deploy(WAITS)
    with node.start_once() as first:
        eventually((node.root / "busy").exists)
        with node.start_once() as patient, node.start_once() as impatient:
            for caller in (patient, impatient):
                read_until(caller, "Waiting for the run")
            impatient.send_signal(signal.SIGINT)
            assert impatient.wait() == 1
            (node.root / "go").touch()
            assert (first.wait(), patient.wait()) == (2, 2)


def test_a_service_that_starts_during_a_run_waits_for_it_and_then_takes_commands(small_fleet, deploy):
    node = Node(small_fleet, ALONE)
    deploy(WAITS)
    with node.start_once() as running:
        eventually((node.root / "busy").exists)
        small_fleet.start_agent(ALONE)
        job = small_fleet.post("/jobs", {"target": ALONE})["id"]
        (node.root / "go").touch()
        assert running.wait() == 2
    eventually(lambda: small_fleet.get(f"/jobs/{job}")["state"] == "succeeded")
    small_fleet.stop(ALONE)


def test_the_options_of_a_run_are_refused_without_once():
    assert "need --once" in muster("agent", "--noop", status=2).stderr
