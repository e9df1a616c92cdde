"""Runbooks, from the command line to real agents."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from muster_orchestrator.backup.archive import DATABASE_FILE
from tests.availability.chaos.runbook import interrupt_a_runbook
from tests.support.commands import muster
from tests.support.fleet import eventually, running_fleet
from tests.support.repos import write_files

EXAMPLE = Path(__file__).parents[2] / "examples/runbook"
NODES = ONE, TWO, THREE = [f"node{number}.example.com" for number in (1, 2, 3)]
SECRET = "made-up-passphrase"
CODE = {
    "manifests/site.pp": """file { "${facts['sandbox']}/from-the-site": content => 'x' }""",
    "modules/shop/files/tree/sub/page": "page\n",
    "modules/shop/facts.d/shop.txt": "aisle=seven\n",
    "modules/shop/tasks/init.sh": 'printf \'{"_sensitive": "%s"}\' "$PT_word"',
    "modules/shop/plans/init.pp": """
        # @summary Stocks the shop.
        plan shop(TargetSpec $targets, Sensitive[String] $secret) {
          apply_prep($targets)
          $folder = get_target($targets).facts['sandbox']
          upload_file('shop/tree', "${folder}/tree", $targets)
          write_file($secret.unwrap, "${folder}/tree/secret", $targets)
          $applied = apply($targets, _catch_errors => true) {
            file { "${folder}/copy": source => 'puppet:///modules/shop/tree/sub/page' }
            file { "${folder}/aisle": content => "${facts['aisle']} ${secret.unwrap}" }
            file { "${folder}/no/such": content => '' }
          }.first
          $path = download_file("${folder}/tree", 'stock', $targets).first['path']
          $echoed = run_task('shop', $targets, word => $secret).first.sensitive
          run_command("test ${secret.unwrap} = ${echoed.unwrap}", $targets)
          out::message("It is ${echoed.unwrap}")
          return [
            $applied.error.kind, $applied.message,
            $applied.report['resource_statuses']["File[${folder}/copy]"]['changed'],
            file::read("${path}/sub/page"), muster::run($targets).first['status'], wait_until_available($targets).ok,
            get_resources($targets, User['root']).first['resources'][0]['parameters']['uid'],
            run_command('true', 'ghost', _catch_errors => true).first.error.kind,
          ]
        }""",
    "modules/shop/plans/hold.yaml": """
        parameters: {targets: {type: TargetSpec}, folder: {type: String}}
        steps:
          - {command: "touch ${folder}/began; sleep 600", targets: $targets, catch_errors: true}
          - {command: "touch ${folder}/went-on", targets: $targets}""",
}


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = write_files(shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("code"), dirs_exist_ok=True), CODE)
    folder = tmp_path_factory.mktemp("fleet")
    with running_fleet(broker, folder, code, agents=0) as running, closing(running.client()) as running.api:
        for node in NODES:
            running.start_agent(node, **agent_settings(folder, node))
        for node in NODES:
            running.wait_for_agent(node)
        yield running


def agent_settings(folder, node):
    """Its reboot only changes the file that stands for the kernel's id of the boot."""
    boot_id = write_files(folder, {f"{node}.boot": "0"}) / f"{node}.boot"
    reboot = ["sh", "-c", f"echo reboot >> {folder}/events; echo $$ > {boot_id}"]
    return {"interval": 0, "actions": {"boot_id_file": str(boot_id), "reboot_command": reboot}}


@pytest.fixture
def runbook(fleet):
    def runbook(*words, status=0):
        done = muster("runbook", *map(str, words), env={"MUSTER_CONFIG": str(fleet.operator_config)})
        assert done.exit_code == status, done.output
        return done

    return runbook


@pytest.fixture
def patch(fleet, runbook, tmp_path):
    """Runs the example. Each event notes the nodes that are drained."""
    events = write_files(fleet.folder, {"events": ""}) / "events"

    def patch(health, status):
        update, check = (f"echo {name} $(ls {tmp_path}) >> {events}" for name in ("patch", "check"))
        words = [f"update={update}", f"health={check}; {health}", f"flags={tmp_path}", "pause=0", "tries=2"]
        done = runbook("run", "maintenance::patch", *words, "-t", f"{TWO},*", "--wait", 120, "--json", status=status)
        return json.loads(done.stdout), events.read_text().splitlines()

    return patch


def test_the_example_takes_two_nodes_at_a_time_out_of_service(patch, tmp_path):
    result, events = patch("true", 0)
    assert result == {"patched": [TWO, ONE, THREE]}
    first = [f"patch {ONE} {TWO}"] * 2 + ["reboot"] * 2 + [f"check {ONE} {TWO}"] * 2
    assert events == [*first, f"patch {THREE}", "reboot", f"check {THREE}"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_example_stops_at_an_unhealthy_batch_and_leaves_it_drained(patch, tmp_path):
    error, events = patch("false", 1)
    assert (error["kind"], events.count("reboot")) == ("maintenance/unhealthy", 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == [ONE, TWO]


def test_every_kind_of_step_works_and_a_secret_is_in_no_log_audit_entry_or_table(fleet, runbook, tmp_path):
    done = runbook("run", "shop", f"secret={SECRET}", "-t", ONE, "--wait", 120, "--downloads", tmp_path, "--json")
    tally = "changed: 2, failed: 1, unchanged: 0 skipped: 0, noop: 0"
    expected = ["bolt/resource-failure", tally, True, "page\n", "changed", True, 0, "puppetlabs.tasks/connect-error"]
    assert json.loads(done.stdout) == expected
    sandbox = fleet.sandbox(ONE)
    assert [(sandbox / name).read_text() for name in ("copy", "aisle")] == ["page\n", f"seven {SECRET}"]
    assert (sandbox / "from-the-site").exists()
    assert (tmp_path / f"stock/{ONE}/tree/secret").read_text() == SECRET
    assert "It is [redacted]" in done.stderr
    shown = [done.output, *(json.dumps(list(fleet.api.items(path))) for path in ("/audit", "/jobs", "/runbook-runs"))]
    logs = [fleet.processes.log(name) for name in ("orchestrator", "worker1", ONE)]
    database = list(fleet.context.settings.state_dir.glob(f"{DATABASE_FILE}*"))
    assert database
    assert not [text for text in shown if SECRET in text]
    assert not [file for file in (*logs, *database) if SECRET.encode() in file.read_bytes()]


def test_a_waiting_runbook_holds_up_no_compile_and_can_be_cancelled(fleet, runbook, tmp_path):
    started = runbook("run", "shop::hold", f"folder={tmp_path}", "-t", ONE, "--wait", 120, "--detach", "--json")
    number = json.loads(started.stdout)["id"]
    eventually((tmp_path / "began").exists)
    assert fleet.run(TWO, "--wait", "120")[TWO]["status"] == "changed"
    runbook("cancel", number)
    assert json.loads(runbook("watch", number, "--json", status=1).stdout)["kind"] == "muster/cancelled"
    steps = f"/runbook-runs/{number}/steps"
    eventually(lambda: [each["step"]["state"] for each in fleet.api.items(steps)] == ["cancelled"])
    assert not (tmp_path / "went-on").exists()


def test_runbooks_are_listed_and_shown_and_a_wrong_name_is_told(runbook):
    assert "Stocks the shop." in runbook("list").stdout
    assert "batch: Integer[1] = 2\n  How many are out" in runbook("show", "maintenance::patch").stdout
    assert "Did you mean shop::hold?" in runbook("run", "shop::hodl", status=1).stdout


def test_a_deploy_refuses_a_runbook_that_does_not_parse(fleet, tmp_path):
    write_files(tmp_path, {"manifests/site.pp": "", "modules/m/plans/init.pp": "plan m() {"})
    assert "modules/m/plans/init.pp:1" in fleet.muster("deploy", tmp_path, status=1).stderr


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_runbook_outlives_its_worker_its_orchestrator_and_an_agent_and_runs_no_step_twice(fleet, tmp_path):
    def restart(role, name):
        if role == "agent":
            fleet.add_agent(name, **agent_settings(fleet.folder, name))
        elif role == "worker":
            fleet.add_worker(name)
        else:
            fleet.add_orchestrator()

    assert interrupt_a_runbook(fleet, [ONE, TWO], tmp_path, restart) == []
