"""Tasks, commands and scripts, from the command line to real agents."""

import json
import tomllib
from contextlib import closing

import pytest
import tomli_w

from tests.support.commands import muster
from tests.support.fleet import eventually, running_fleet
from tests.support.repos import write_files

ONE, TWO = "node1.example.com", "node2.example.com"
SECRET = "made-up-passphrase"
PARAMETERS = {
    "port": {"type": "Shop::Port", "default": 80, "description": "Where it listens"},
    "label": {"type": "Optional[String]"},
    "password": {"type": "Optional[Pattern[/^made/]]", "sensitive": True},
}
TASK = """
greeting=$(cat "$PT__installdir/shop/files/greeting")
printf '{"said": "%s", "_sensitive": "%s"}' "$greeting $PT_port $PT_label" "$PT_password"
"""
CODE = {
    "manifests/site.pp": "",
    "modules/shop/types/port.pp": "type Shop::Port = Integer[1, 65535]",
    "modules/shop/files/greeting": "hello",
    "modules/shop/scripts/show.sh": 'printf "<%s>" "$@"',
    "modules/shop/tasks/init.sh": TASK,
    "modules/shop/tasks/init.json": json.dumps(
        {"description": "Opens the shop", "parameters": PARAMETERS, "files": ["shop/files/greeting"]}
    ),
    "modules/shop/tasks/inner.sh": "true",
    "modules/shop/tasks/inner.json": '{"private": true}',
    "modules/shop/tasks/broken.json": "{",
}


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = write_files(tmp_path_factory.mktemp("code"), CODE)
    with (
        running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, agents=2, agent={"interval": 0}) as running,
        closing(running.client()) as running.api,
    ):
        yield running


@pytest.fixture
def ask(fleet):
    def ask(*words, status=0, config=fleet.operator_config):
        done = muster(*words, env={"MUSTER_CONFIG": str(config)})
        assert done.exit_code == status, done.output
        return done

    return ask


@pytest.fixture
def act(ask):
    def act(kind, *words, on=ONE, **options):
        return ask(kind, "run", "--targets", on, "--wait", "120", *words, **options)

    return act


def values(done):
    return [item["value"] for item in json.loads(done.stdout)["items"]]


def started(done):
    return json.loads(done.stdout)["id"]


def test_nodes_with_the_same_result_are_shown_together_and_escapes_as_text(act):
    shown = act("command", r"printf 'same\033[2J\n'", on="*").stdout
    assert shown.splitlines()[:2] == [f"2 nodes succeeded: {ONE}, {TWO}", r"  same\x1b[2J"]


def test_a_failing_canary_keeps_the_command_from_the_others_until_the_job_is_resumed(act, ask, tmp_path):
    line = f"echo ran >> {tmp_path}/log; test -e {tmp_path}/mended"
    halted = act("command", line, "--canary", "1", "--json", on="*", status=1)
    assert [value["_error"]["kind"] for value in values(halted)] == ["puppetlabs.tasks/command-error", "muster/skipped"]
    assert (tmp_path / "log").read_text() == "ran\n"
    (tmp_path / "mended").touch()
    assert [value["exit_code"] for value in values(ask("jobs", "resume", started(halted), "--json"))] == [0, 0]


def test_a_script_comes_from_a_module_or_from_a_file_here(act, tmp_path):
    assert values(act("script", "--json", "shop/scripts/show.sh", "--", "a b", "-n"))[0]["stdout"] == "<a b><-n>"
    (tmp_path / "here.sh").write_bytes(b'#!/bin/sh\n# \xff\necho "$COLOUR"\n')
    assert values(act("script", tmp_path / "here.sh", "--env-var", "COLOUR=a=b", "--json"))[0]["stdout"] == "a=b\n"


def test_tasks_are_listed_and_shown(ask):
    listed = {task["name"]: task for task in json.loads(ask("task", "list", "--json").stdout)["tasks"]}
    assert list(listed) == ["facts", "package", "reboot", "service", "shop", "shop::broken"]
    assert "broken.json" in listed["shop::broken"]["error"]
    assert "port: Shop::Port = 80\n  Where it listens" in ask("task", "show", "shop").stdout


def test_parameters_are_checked_against_a_modules_own_types_before_any_node_is_called(act, fleet):
    jobs = fleet.api.get("/jobs")
    assert "parameter 'port' expects" in act("task", "shop", "port=70000", status=1).output
    assert "no parameter named 'colour'" in act("task", "shop", "colour=red", status=1).output
    assert "parameter 'action'" in act("task", "muster::service", "name=a", status=1).output
    refusal = act("task", "shop", "password=hunter2", status=1).output
    assert "sensitive parameter 'password'" in refusal
    assert "hunter2" not in refusal
    assert fleet.api.get("/jobs") == jobs


def test_a_sensitive_parameter_and_sensitive_output_reach_no_reply_log_audit_entry_or_file(act, ask, fleet):
    done = act("task", "shop", "label=007", f"password={SECRET}", "--json")
    assert values(done) == [{"said": "hello 80 007", "_sensitive": "Sensitive [value redacted]"}]
    ask("task", "run", "shop", f"password={SECRET}", "--targets", ONE, "--at", "+1d")
    audited = json.dumps(fleet.api.get("/audit"))
    assert "007" in audited
    assert SECRET not in done.output + audited + json.dumps(fleet.api.get("/schedules"))
    assert [path for path in fleet.folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()] == []


def test_the_right_to_act_is_apart_from_the_role_and_only_a_holder_gives_it(act, ask, fleet, tmp_path):
    def holding(*options):
        token = ask("tokens", "create", "other", *options).stdout.strip()
        config = tmp_path / f"{len(options)}.toml"
        config.write_text(tomli_w.dumps(tomllib.loads(fleet.operator_config.read_text()) | {"token": token}))
        return config

    admin, actor = holding("--role", "admin"), holding("--role", "operator", "--actions")
    job = started(act("command", "false", "--json", config=actor, status=1))
    attempts = [
        ("command", "run", "id", "--targets", ONE),
        ("command", "run", "id", "--targets", ONE, "--at", "+1h"),
        ("jobs", "retry", job),
        ("jobs", "resume", job),
        ("tokens", "create", "mine", "--role", "admin", "--actions"),
    ]
    for words in attempts:
        assert "right to run actions" in ask(*words, config=admin, status=1).output
    assert [entry["action"] for entry in fleet.api.get("/audit", limit=5)["items"]] == ["denied"] * 5
    assert f"Job {job} failed" in ask("jobs", "show", job, config=admin).stdout


def test_output_is_live_and_a_cancel_ends_the_action(act, ask, fleet):
    job = started(act("command", "echo begun; sleep 300", "--detach", "--json"))
    assert eventually(lambda: fleet.api.get(f"/jobs/{job}/output")["items"])[0]["text"] == "begun\n"
    ask("jobs", "cancel", job)
    (value,) = values(ask("jobs", "watch", job, "--json", status=1))
    assert (value["stdout"], value["_error"]["kind"]) == ("begun\n", "muster/cancelled")


def test_an_agent_that_is_killed_in_the_middle_does_not_run_it_again(act, ask, fleet, tmp_path):
    job = started(act("command", f"echo ran >> {tmp_path}/log; sleep 300", "--detach", "--json", on=TWO))
    eventually((tmp_path / "log").exists)
    fleet.kill(TWO)
    fleet.add_agent(TWO, interval=0)
    assert values(ask("jobs", "watch", job, "--json", status=1))[0]["_error"]["kind"] == "muster/interrupted"
    assert (tmp_path / "log").read_text() == "ran\n"


def test_a_schedule_starts_its_job_at_its_time_and_can_be_removed(act, ask, fleet, tmp_path):
    made = started(act("command", f"touch {tmp_path}/ran", "--at", "+1s", "--json"))
    eventually((tmp_path / "ran").exists)
    eventually(lambda: "job " in ask("schedules").stdout)
    ask("schedules", "remove", made)
    assert made not in [schedule["id"] for schedule in fleet.api.items("/schedules")]
    assert "needs --at or --cron" in ask("run", "*", "--window", "1h", status=2).output


@pytest.mark.slow
def test_a_reboot_ends_when_the_node_is_back(act, ask, fleet, tmp_path):
    (boot := tmp_path / "boot_id").write_text("first")
    stand_in = {"reboot_command": ["touch", str(tmp_path / "asked")], "boot_id_file": str(boot)}
    fleet.stop(TWO)
    fleet.add_agent(TWO, interval=0, actions=stand_in)
    job = started(act("task", "reboot", "--detach", "--json", on=TWO))
    eventually((tmp_path / "asked").exists)
    fleet.stop(TWO)
    assert fleet.api.get(f"/jobs/{job}")["counts"]["running"] == 1
    boot.write_text("second")
    fleet.add_agent(TWO, interval=0, actions=stand_in)
    assert values(ask("jobs", "watch", job, "--json")) == [{"status": "rebooted"}]
