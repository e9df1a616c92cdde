"""Node groups on a real fleet. The tests share it, and each begins with the groups that it needs."""

import json
import time

import pytest

from muster_orchestrator.fleet_state import current_state
from tests.support.fleet import eventually, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.repos import write_files

pytestmark = pytest.mark.slow

ONE, TWO, THREE = (f"node{number}.example.com" for number in (1, 2, 3))
CODE = {
    "manifests/site.pp": "include base",
    "modules/base/manifests/init.pp": """
        class base { file { "${facts['sandbox']}/environment": content => $environment } }
    """,
    "modules/web/manifests/init.pp": """
        class web ($word = 'plain', $key = '') {
          include web::config
          @@file { "/web/${trusted['certname']}": content => $word }
          if $word == 'bad' { exec { '/bin/false': } }
        }
    """,
    "modules/web/manifests/config.pp": """
        class web::config { file { "${facts['sandbox']}/web": content => "${web::word}${web::key}" } }
    """,
    "modules/balancer/manifests/init.pp": """
        class balancer {
          $words = puppetdb_query('resources[parameters] { exported = true }').map |$row| { $row[parameters][content] }
          file { "${facts['sandbox']}/web": content => $words.join(' ') }
        }
    """,
}
WAIT = ("--wait", "2m")


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = write_files(tmp_path_factory.mktemp("code"), CODE)
    shape = {"orchestrator": GATEWAY_NAMES | {"run_collectors": False}, "worker": {"requests_per_minute": 0}}
    with running_fleet(
        broker, tmp_path_factory.mktemp("fleet"), code, agents=3, agent={"interval": 0}, **shape
    ) as made:
        made.deploy(code, "feature")
        made.set_facts(ONE, role="web")
        yield made


def replace_groups(fleet, **groups):
    fleet.post("/groups", {"groups": groups, "replace": True})


def run(fleet, target="*"):
    return fleet.run(target, *WAIT)


def text(fleet, node, name="web"):
    path = fleet.sandbox(node) / name
    return path.read_text() if path.exists() else None


def groups(fleet, *arguments, status=0):
    return json.loads(fleet.muster("groups", *arguments, "--json", status=status).stdout)


def test_a_group_gives_a_class_to_the_nodes_with_a_fact_and_a_node_moves_in_when_its_fact_changes(fleet):
    groups(fleet, "set", "web", "--rule", "facts.role = web", "--class", "web")
    run(fleet)
    assert [text(fleet, node) for node in (ONE, TWO, THREE)] == ["plain", None, None]
    fleet.set_facts(TWO, role="web")
    assert {name: node["cached"] for name, node in run(fleet).items()} == {ONE: True, TWO: False, THREE: True}
    assert text(fleet, TWO) == "plain"
    assert groups(fleet, "show", "web")["nodes"] == [ONE, TWO]
    assert "web, from the group 'web'" in fleet.muster("why", TWO).stdout


def test_a_file_is_planned_and_deployed_and_no_secret_is_shown(fleet, tmp_path):
    file = tmp_path / "groups.yaml"
    file.write_text(f"groups:\n  web:\n    pinned: [{ONE}, {TWO}]\n    classes: {{web: {{key: !secret hunter2 }}}}\n")
    plan = groups(fleet, "plan", file)
    assert ([node["name"] for node in plan["nodes"]], plan["compiled"]) == ([ONE, TWO], [ONE, TWO])
    assert groups(fleet, "deploy", file, "--run", *WAIT)["touched"] == [ONE, TWO]
    assert text(fleet, ONE) == "plainhunter2"

    file.write_text(fleet.muster("groups", "export").stdout)
    assert groups(fleet, "plan", file, "--detailed-exitcodes")["compiled"] == []
    report = fleet.get(f"/reports/{fleet.get(f'/nodes/{ONE}')['report']}")
    shown = [plan, file.read_text(), report, *map(fleet.get, ("/groups", "/audit", f"/nodes/{ONE}/catalog"))]
    assert "hunter2" not in json.dumps([*shown, *map(fleet.logged, ("orchestrator", "worker1", ONE))])


def test_a_failing_canary_halts_a_change_that_then_reaches_no_other_node_and_is_taken_back(fleet):
    web, balancer = {"pinned": [ONE, TWO], "classes": ["web"]}, {"pinned": [THREE], "classes": ["balancer"]}
    replace_groups(fleet, web=web, balancer=balancer)
    run(fleet, "group = web"), run(fleet, THREE)
    halted = groups(fleet, "set", "web", "--value", "web::word=bad", "--canaries", ONE, *WAIT, status=1)
    assert (halted["state"], halted["touched"]) == ("halted", [ONE, TWO, THREE])
    run(fleet, f"{TWO}, {THREE}")
    assert [text(fleet, node) for node in (ONE, TWO, THREE)] == ["bad", "plain", "plain plain"]

    groups(fleet, "rollback", "--run", *WAIT)
    assert text(fleet, ONE) == "plain"
    assert groups(fleet, "set", "web", "--value", "web::word=good", "--canary", "1", *WAIT)["live"]
    assert [text(fleet, node) for node in (ONE, TWO, THREE)] == ["good", "good", "good good"]


def test_a_plan_shows_a_conflict_and_a_move_to_another_environment(fleet):
    replace_groups(fleet, live={"rule": "*", "environment": "production"})
    run(fleet)
    trial = ("set", "trial", "--pin", ONE, "--environment", "feature", "--plan")
    (failing,) = groups(fleet, *trial, status=1)["nodes"]
    assert "the group 'live' gives production, and the group 'trial' gives feature" in failing["error"]
    plan = groups(fleet, *trial, "--trumps")
    assert (plan["touched"], "feature" in json.dumps(plan["nodes"][0]["changes"])) == ([ONE], True)


def test_puppets_agent_is_classified_and_sent_home_after_its_pin(fleet):
    replace_groups(fleet, web={"rule": "facts.role = web", "classes": ["web"]})
    with running_gateway(fleet) as gateway:
        node = gateway.enrol("stock")
        assert "web" in node.catalog(role="web", sandbox="/x").json()["classes"]
        fleet.post("/pin", {"target": "stock", "environment": "feature"})
        eventually(lambda: node.get("node/stock").json()["environment"] == "feature")
        assert node.catalog(environment="feature", sandbox="/x").json()["resources"]
        fleet.muster("unpin", "stock")
        eventually(lambda: node.catalog(environment="feature", sandbox="/x").json()["environment"] == "production")
    fleet.delete("/nodes/stock")


def test_a_pin_to_a_branch_expires_and_workers_classify_while_the_orchestrator_is_down(fleet):
    replace_groups(fleet, web={"rule": "facts.role = web", "classes": {"web": {"word": "alone"}}})
    fleet.muster("pin", THREE, "--environment", "feature", "--for", "1h")
    run(fleet, THREE)
    assert text(fleet, THREE, "environment") == "feature"
    assert [pin["node"] for pin in json.loads(fleet.muster("pins", "--json").stdout)["pins"]] == [THREE]

    fleet.post("/pin", {"target": THREE, "environment": "feature", "seconds": 5})
    ends = time.time() + 5
    number = current_state(fleet.context.database).number
    eventually(lambda: fleet.worker_metric("muster_worker_fleet_state") >= number)
    fleet.stop("orchestrator")
    fleet.set_facts(THREE, role="web")
    eventually(lambda: time.time() > ends)
    fleet.muster("agent", "--once", "--config", fleet.agent_folder(THREE) / "agent.toml", status=2)
    assert (text(fleet, THREE, "environment"), text(fleet, THREE)) == ("production", "alone")
