"""On a real fleet, a limited role has its own node and no other, by any road."""

import json
import tomllib

import pytest
import tomli_w

from tests.support.fleet import muster, running_fleet
from tests.support.repos import write_files

pytestmark = pytest.mark.slow

OWN, OTHER = "node1.example.com", "node2.example.com"
SECRET = "planted-for-production"
TOUR = f"""
    plan shop::tour(String $marks) {{
      $touched = run_command("mktemp ${{marks}}/command.XXXX", ['{OWN}', '{OTHER}'], _catch_errors => true)
      $applied = apply(['{OWN}', '{OTHER}'], _catch_errors => true) {{
        file {{ "${{marks}}/applied-${{trusted['certname']}}": content => '' }}
      }}
      return {{
        every => get_targets('*').map |$each| {{ $each.name }},
        queried => puppetdb_query('inventory[certname] {{}}').map |$row| {{ $row['certname'] }},
        facts => puppetdb_fact(['{OTHER}']).dig('{OTHER}', 'word'),
        commanded => $touched.ok_set.names,
        applied => $applied.ok_set.names,
        ran => muster::run(['{OWN}', '{OTHER}'], _catch_errors => true).ok_set.names,
      }}
    }}"""
SHOP = {"modules/shop/tasks/init.sh": "echo '{}'", "modules/shop/plans/tour.pp": TOUR}
PRODUCTION = f"""
    @@file {{ 'secret': path => '/nowhere', content => '{SECRET}', tag => 'for-all', noop => true }}
    Notify <<| |>>"""
TEAM = """
    @@notify { 'from the team': }
    File <<| |>>
    Notify <<| |>>
    $words = puppetdb_query("facts[value] { name = 'word' }").map |$row| { $row['value'] }
    file { "${facts['sandbox']}/seen": content => "${words.join(',')}%s" }"""


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    settings = {"confined_environments": ["team"]}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), workers=0, agents=2, orchestrator=settings) as fleet:
        fleet.code = lambda site: write_files(tmp_path_factory.mktemp("code"), {"manifests/site.pp": site, **SHOP})
        fleet.add_confining_worker("worker1")
        fleet.set_facts(OWN, word="ours")
        fleet.set_facts(OTHER, word=SECRET)
        fleet.deploy(fleet.code(PRODUCTION))
        fleet.muster("groups", "set", "team", "--pin", OWN, "--environment", "team")
        fleet.coder = holder(fleet, "coder", "--environment", "team", "--runbook", "shop::*")
        fleet.helper = holder(fleet, "helper", "--group", "team", "--task", "shop", "--runbook", "shop::tour")
        fleet.coder("deploy", fleet.code(TEAM % ""), "--environment", "team")
        fleet.run(OTHER)
        fleet.run(OWN)
        yield fleet


def holder(fleet, role, *limits):
    fleet.muster("roles", "set", role, "--level", "operator", *limits)
    token = fleet.muster("tokens", "create", role, "--role", role).stdout.strip()
    config = fleet.folder / f"{role}.toml"
    config.write_text(tomli_w.dumps(tomllib.loads(fleet.operator_config.read_text()) | {"token": token}))
    return lambda *arguments, status=0: muster(*arguments, config=config, status=status)


def answer(caller, *arguments):
    return json.loads(caller(*arguments, "--json").stdout)


def test_a_query_finds_no_other_node(fleet):
    query = "facts[value] { name = 'word' }"
    assert SECRET in fleet.muster("query", query, "--json").stdout
    found = fleet.helper("query", query, "--json").stdout
    assert ("ours" in found, SECRET in found) == (True, False)
    assert [node["name"] for node in answer(fleet.helper, "run", "nodes {}")["nodes"]] == [OWN]


def test_a_task_reaches_no_other_node(fleet):
    assert [each["target"] for each in answer(fleet.helper, "task", "run", "shop", "--targets", "*")["items"]] == [OWN]
    assert "no node is named" in fleet.helper("task", "run", "shop", "--targets", OTHER, status=1).stderr
    assert "No role of helper" in fleet.helper("command", "run", "id", "--targets", OWN, status=None).stderr
    assert "No role of coder" in fleet.coder("run", OWN, "--environment", "production", status=None).stderr


def test_a_runbook_knows_of_no_other_node_and_reaches_none(fleet, tmp_path):
    def tour(caller, name, *options):
        marks = tmp_path / name
        marks.mkdir()
        return answer(caller, "runbook", "run", "shop::tour", f"marks={marks}", *options), len(list(marks.iterdir()))

    lists = ("every", "queried", "commanded", "applied", "ran")
    assert tour(fleet.muster, "whole") == ({**{key: [OWN, OTHER] for key in lists}, "facts": SECRET}, 4)
    own = {**{key: [OWN] for key in lists}, "facts": None}, 2
    assert tour(fleet.helper, "helper") == own
    assert tour(fleet.coder, "coder", "--environment", "team") == own
    assert tour(fleet.muster, "lured", "--environment", "team") == own


def test_a_teams_code_neither_reads_nor_feeds_other_nodes_in_a_run_or_a_plan(fleet):
    fleet.run()
    fleet.run()
    own, other = (json.dumps(fleet.get(f"/nodes/{node}/catalog")) for node in (OWN, OTHER))
    assert (fleet.sandbox(OWN) / "seen").read_text() == "ours"
    assert ("from the team" in other, SECRET in other, SECRET in own) == (False, True, False)
    changed = fleet.code(TEAM % "!" + "\n@@file { '/ours': noop => true }")
    plan = answer(fleet.coder, "plan", changed, "--environment", "team")
    assert (plan["compiled"], "ours!" in str(plan), SECRET in str(plan)) == ([OWN], True, False)
    assert "No role of coder" in fleet.coder("plan", changed, status=None).stderr


def test_a_fact_brings_no_node_into_a_role_or_its_environment(fleet):
    fleet.muster("groups", "set", "team", "--rule", "facts.team = yes")
    fleet.set_facts(OTHER, word=SECRET, team="yes")
    assert "is confined" in fleet.run(OTHER, status=1)[OTHER]["error"]
    assert fleet.get("/groups/team")["nodes"] == [OWN, OTHER]
    for caller in (fleet.helper, fleet.coder):
        assert [node["name"] for node in answer(caller, "nodes")["nodes"]] == [OWN]
    assert not (fleet.sandbox(OTHER) / "seen").exists()
    assert [
        each["target"] for each in answer(fleet.helper, "task", "run", "shop", "--targets", "group = team")["items"]
    ] == [OWN]
    fleet.muster("groups", "rollback")
