"""The ways in which broken code could get past its canaries, or a plan or a status mislead, each on a real fleet."""

import pytest

from tests.support.fleet import eventually, running_fleet
from tests.support.git_server import new_repository
from tests.support.repos import write_files
from tests.support.shop import ask, statuses

WAIT = ("--wait", "2m")
CONF = 'file { "${facts[sandbox]}/conf": content => "%s" }\n'
COLLECTING = """
node 'node1.example.com' { include web }
node default { Backend <<| |>> }
define backend ($port) {
  file { "${facts[sandbox]}/conf": content => "${port}" }
  if $port == 13 { exec { '/bin/false': } }
}
"""
WEB = "modules/web/manifests/init.pp"


class Trial:
    """A fleet of three nodes, and one folder of code."""

    def __init__(self, fleet, code):
        self.fleet, self.code = fleet, code

    def write(self, site=None, files=None):
        return write_files(self.code, {**({"manifests/site.pp": site} if site else {}), **(files or {})})

    def converge(self, site, files=None, runs=1):
        self.fleet.deploy(self.write(site, files))
        for _ in range(runs):
            self.run_all()

    def run_all(self):
        """As the nodes' timers would."""
        job = self.fleet.post("/jobs", {"target": "*", "wait": 120})
        eventually(lambda: self.fleet.get(f"/jobs/{job['id']}")["state"] != "running")

    def deploy(self, *flags, status):
        return self.fleet.muster("deploy", self.code, *flags, *WAIT, status=status).stdout.splitlines()

    def shown(self, name="conf"):
        return [(self.fleet.sandbox(node) / name).read_text() for node in self.fleet.nodes]

    def names(self, query):
        return [node["name"].partition(".")[0] for node in self.fleet.get("/nodes", target=query)["items"]]


@pytest.fixture(scope="module")
def shared(broker, tmp_path_factory):
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), agents=3, agent={"interval": 0}) as fleet:
        yield fleet


@pytest.fixture
def trial(shared, tmp_path):
    shared.post("/thaw", {"target": "*"})
    for node in shared.nodes:
        (shared.sandbox(node) / "conf").write_text("none")
    return Trial(shared, tmp_path / "code")


def test_a_halted_canary_changes_no_other_node_through_a_query(trial):
    site = """
    node 'node1.example.com' { include web }
    node default {
      $webs = puppetdb_query('resources[parameters] { type = "Class" and title = "Web" }')
      file { "${facts[sandbox]}/conf": content => $webs.map |$web| { $web['parameters']['port'] }.join(',') }
    }
    """
    trial.converge(site, {WEB: "class web ($port = 80) {}"}, runs=2)
    trial.write(files={WEB: "class web ($port = 666) { exec { '/bin/false': } }"})
    trial.deploy("--canary", "1", status=1)
    trial.run_all()
    assert trial.shown()[1:] == ["80", "80"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["token", "tier"])
def test_code_that_runs_on_nodes_has_a_canary_too(trial, name):
    function = "Puppet::Functions.create_function(:'m::token') do\n  def token\n    '%s'\n  end\nend\n"
    helper = "module Tier\n  def self.value\n    '%s'\n  end\nend\n"
    plugins = {"token": ("lib/puppet/functions/m/token.rb", function), "tier": ("lib/puppet_x/m/tier.rb", helper)}
    site = """
    file { "${facts[sandbox]}/token": content => Deferred('m::token', []) }
    file { "${facts[sandbox]}/tier": content => "${facts[tier]}" }
    exec { '/bin/false': onlyif => "/bin/grep -q broken ${facts[sandbox]}/token ${facts[sandbox]}/tier" }
    """
    fact = "require_relative '../puppet_x/m/tier'\nFacter.add(:tier) { setcode { Tier.value } }\n"
    good = {f"modules/m/{path}": text % "good" for path, text in plugins.values()}
    trial.converge(site, {**good, "modules/m/lib/facter/tier.rb": fact})
    path, text = plugins[name]
    plan = ask(trial.fleet, "plan", trial.write(files={f"modules/m/{path}": text % "broken"}))
    assert (plan["nodes"], plan["touched"], path in plan["notes"][0]["note"]) == ([], trial.fleet.nodes, True)
    trial.deploy("--canary", "1", status=1)
    trial.run_all()
    assert trial.shown(name) == ["broken", "good", "good"]


@pytest.mark.slow
def test_a_rollout_that_no_node_applied_is_not_live_until_it_is_resumed(trial):
    trial.converge(CONF % "old")
    trial.fleet.post("/freeze", {"target": "*", "reason": "a holiday"})
    trial.write(CONF % "untried")
    lines = trial.deploy("--batch", "2", status=1)
    assert "is not live: production stays at" in lines[-1]
    assert any(line.startswith("3 nodes frozen (noop)") for line in lines)
    trial.fleet.post("/thaw", {"target": "*"})
    trial.run_all()
    assert trial.shown() == ["old"] * 3
    halted = trial.fleet.get("/deploys")["items"][0]["job"]
    assert "is live: production is at" in trial.fleet.muster("jobs", "resume", halted).stdout.splitlines()[-1]
    assert trial.shown() == ["untried"] * 3


def test_a_run_of_some_tags_moves_no_version_and_clears_no_failure(trial):
    site = CONF + "notify { 'hello': tag => greeting }\n"
    trial.converge(site % "old")
    old = trial.fleet.get("/environments")["items"][0]["version"]
    trial.fleet.deploy(trial.write(site % "new"))
    trial.fleet.run("node1*", "--tags", "greeting", *WAIT)
    assert trial.names(f"version = {old} and partial = true") == ["node1"]
    trial.converge(site % "new" + "exec { '/bin/false': }")
    trial.fleet.run("node1*", "--tags", "greeting", *WAIT)
    assert trial.names("status = failed") == ["node1", "node2", "node3"]


@pytest.mark.slow
def test_a_node_with_a_branchs_code_shows_it_and_a_plan_knows(trial, tmp_path):
    trial.converge(CONF % "own")
    trial.fleet.deploy(write_files(tmp_path / "try", {"manifests/site.pp": CONF % "branch"}), "try")
    trial.fleet.run("node2*", "--environment", "try", *WAIT)
    assert trial.names("branch = try") == trial.names("environment = try") == ["node2"]
    assert "has the code of try" in trial.fleet.muster("nodes").stdout
    (node,) = ask(trial.fleet, "plan", trial.code)["nodes"]
    assert node["changes"][0]["parameters"] == [{"name": "content", "before": "branch", "after": "own"}]
    trial.run_all()
    assert trial.names("branch = try") == []


def test_a_plan_shows_one_edit_once_although_each_nodes_name_is_around_it(trial):
    site = CONF % "host ${trusted[certname]}\\nworkers %s\\n"
    trial.converge(site % 4)
    assert trial.fleet.muster("plan", trial.write(site % 8)).stdout.count("workers 8") == 1


def test_a_plan_names_the_collectors_and_one_of_them_is_a_canary_too(trial):
    trial.converge(COLLECTING, {WEB: "class web { @@backend { 'web': port => 80 } }"}, runs=2)
    plan = ask(trial.fleet, "plan", trial.write(files={WEB: "class web { @@backend { 'web': port => 13 } }"}))
    assert [node["name"] for node in plan["nodes"]] == trial.fleet.nodes
    result = ask(trial.fleet, "deploy", trial.code, "--canary", "1", *WAIT, status=1)
    assert statuses(result) == {"node1": "unchanged", "node2": "failed", "node3": "skipped"}
    trial.run_all()
    assert trial.shown()[1:] == ["13", "80"]


@pytest.mark.slow
def test_a_rollback_restores_the_exports_and_catalog_of_a_node_that_kept_its_old_receipt(trial):
    trial.converge(COLLECTING, {WEB: "class web { @@backend { 'web': port => 80 } }"}, runs=2)
    cycle = "notify { 'a': } -> notify { 'b': } -> Notify[a]"
    trial.write(files={WEB: f"class web {{ @@backend {{ 'web': port => 666 }} {cycle} }}"})
    trial.deploy("--run", status=1)
    assert trial.shown()[1:] == ["666", "666"]
    trial.fleet.muster("rollback", "--batch", "1", *WAIT)
    eventually(lambda: trial.shown()[1:] == ["80", "80"])
    eventually(lambda: trial.fleet.get("/nodes/node1.example.com/catalog")["exports"][0]["parameters"] == {"port": 80})


@pytest.mark.slow
def test_a_refresh_that_failed_stops_the_same_code_again_until_it_is_forced(trial):
    site = CONF + '~> exec { "/bin/grep -q good ${facts[sandbox]}/conf": refreshonly => true }\n'
    trial.converge(site % "good")
    for text in (site % "broken", site % "broken" + "# A fix that fixes nothing.\n"):
        trial.write(text)
        lines = trial.deploy("--canary", "1", status=1)
    assert trial.shown() == ["broken", "good", "good"]
    assert "has not retried its failed refresh" in "".join(lines)
    forced = trial.fleet.muster("jobs", "resume", trial.fleet.get("/deploys")["items"][0]["job"], "--force", status=1)
    assert "is live" in forced.stdout.splitlines()[-1]
    assert trial.shown() == ["broken"] * 3


def test_a_rollback_fails_while_a_frozen_node_keeps_the_change(trial):
    trial.converge(CONF % "good")
    trial.converge(CONF % "bad")
    trial.fleet.post("/freeze", {"target": "node3*", "reason": "an incident"})
    last = trial.fleet.muster("rollback", "--run", *WAIT, status=1).stdout.splitlines()[-1]
    assert last.endswith("Its job has not brought it to 1 node: node3.example.com.")
    assert trial.shown() == ["good", "good", "bad"]


@pytest.mark.slow
def test_a_rollback_with_a_canary_stops_where_the_old_code_no_longer_works(trial):
    fails_once_marked = 'exec { "/bin/false": onlyif => "/usr/bin/test -e ${facts[sandbox]}/migrated" }'
    trial.converge(CONF % "old" + fails_once_marked)
    trial.converge(CONF % "new" + 'file { "${facts[sandbox]}/migrated": content => "" }')
    last = trial.fleet.muster("rollback", "--canary", "1", *WAIT, status=1).stdout.splitlines()[-1]
    assert "is not live" in last
    trial.run_all()
    assert sorted(trial.shown()) == ["new", "new", "old"]


@pytest.mark.slow
def test_named_canaries_go_first_and_a_check_refuses_what_one_node_cannot_compile(trial):
    trial.converge(CONF % "old")
    trial.write(CONF % "new" + "if $trusted[hostname] == node2 { fail('Not here') }")
    refusal = trial.fleet.muster("deploy", trial.code, "--check", status=1).stderr
    assert "fail to compile for 1 node" in refusal
    result = ask(trial.fleet, "deploy", trial.write(CONF % "new"), "--check", "--canaries", "node3*", *WAIT)
    assert ([node["name"] for node in result["nodes"] if node["canary"]], result["live"]) == (
        ["node3.example.com"],
        True,
    )


def test_a_folders_commit_is_recorded_and_its_state_is_warned_of(trial):
    trial.write(CONF % "committed", {"Puppetfile": "mod 'acme/ntp', '1.0.0'\n"})
    new_repository(trial.code, "feature")
    assert "modules that are not there: ntp" in trial.fleet.muster("deploy", trial.code, status=1).stderr
    warnings = trial.fleet.muster("deploy", trial.write(files={"modules/ntp/manifests/init.pp": "class ntp {}"})).stderr
    assert ("changes that are not in commit" in warnings, "on the branch feature" in warnings) == (True, True)
    commit = (trial.code / ".git/refs/heads/feature").read_text()[:12]
    assert trial.fleet.get("/deploys")["items"][0]["source"].endswith(f"feature {commit} (with uncommitted changes)")


def test_a_report_shows_a_failed_commands_output(trial):
    trial.converge("exec { 'try': command => '/bin/sh -c \"echo $((40 + 2)) went wrong; exit 1\"' }")
    shown = trial.fleet.muster("reports", "show", "node1.example.com").stdout
    assert ("42 went wrong" in shown, "Exec[try] failed\n" in shown) == (True, True)
