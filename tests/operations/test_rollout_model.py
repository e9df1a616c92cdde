"""The short form of the model test in `orchestrator/code`: random steps on a real fleet, judged by the nodes' files."""

import random

import pytest

from tests.support.fleet import eventually
from tests.support.repos import write_files
from tests.support.rollouts.repo import FIRST, edited, files_of, values_in
from tests.support.shop import ask

ROLES = ("web", "web", "db", "balancer", "monitor")
WAIT = ("--wait", "2m")
CLASSIFIER = '#!/bin/sh\necho "classes: [$(cat "$0.$1" 2>/dev/null)]"\n'


def files(fleet):
    return {node: {str(path): path.read_text() for path in fleet.sandbox(node).glob("shown-*")} for node in fleet.nodes}


def run_all(fleet):
    """Gives each node's result, once the collectors that this sets off have run too."""
    job = fleet.post("/jobs", {"target": "*", "wait": 120})
    eventually(lambda: not fleet.get("/status")["running_jobs"])
    return {node["name"]: node for node in fleet.get(f"/jobs/{job['id']}/nodes")["items"]}


def settle(fleet):
    """The first run also checks that each node shown as converged was."""
    states = {node["name"]: node["state"] for node in fleet.get("/nodes")["items"]}
    converged = [name for name, state in states.items() if state in ("unchanged", "changed", "drifted")]
    if converged:
        assert {node["status"] for node in fleet.run(",".join(converged[::-1]), "--noop", *WAIT).values()} == {
            "unchanged"
        }
        assert fleet.get("/nodes", target=f"pending > 0 and ({','.join(converged)})")["items"] == []
    for _ in ("exporters", "balancer", "monitor"):
        run_all(fleet)


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_plans_rollouts_and_status_keep_their_promises(start_fleet, tmp_path):
    classifier = tmp_path / "classifier"
    classifier.write_text(CLASSIFIER)
    classifier.chmod(0o755)
    code, settings, chance = write_files(tmp_path / "code", files_of(FIRST)), FIRST, random.Random(4)
    shape = {"worker": {"classifier": str(classifier)}, "orchestrator": {"run_collectors": False}}
    fleet = start_fleet(code, agents=len(ROLES), agent={"interval": 0}, **shape)
    for node, role in zip(fleet.nodes, ROLES, strict=True):
        fleet.set_facts(node, role=role)
    settle(fleet)
    outcomes = set()
    for number in range(1, 7):
        node, before = chance.choice(fleet.nodes), files(fleet)
        if number == 3:
            classifier.with_name(f"classifier.{node}").write_text("extra")
        frozen = [node] if chance.random() < 0.3 else []
        for name in frozen:
            fleet.post("/freeze", {"target": name, "reason": "a test"})
        wanted = edited(settings, chance, number)
        plan = ask(fleet, "plan", write_files(code, files_of(wanted)))
        result = ask(fleet, "deploy", code, "--canary", "1", "--batch", "2", *WAIT, status=None)
        assert (result["touched"], result["succeeded"]) == (plan["touched"], result["live"])
        outcomes.add(result["live"])
        fleet.post("/thaw", {"target": "*"})
        fleet.run(node, "--tags", "motd", *WAIT, status=None)
        settle(fleet)
        after = files(fleet)
        if result["live"]:
            settings = wanted
            named = {
                each["name"] for each in plan["nodes"] if "File[" in str([one["resource"] for one in each["changes"]])
            }
            changed = {name for name in fleet.nodes if after[name] != before[name]}
            assert named ^ changed <= {note["name"] for note in plan["notes"]}
            assert "bad" not in str(after)
        else:
            canaries = {each["name"] for each in result["nodes"] if each["canary"]}
            assert {name for name in fleet.nodes if "bad" in str(values_in(after[name]))} <= canaries
            fleet.muster("rollback", "--run", *WAIT)
            settle(fleet)
            assert "bad" not in str(files(fleet))
    assert outcomes == {True, False}
