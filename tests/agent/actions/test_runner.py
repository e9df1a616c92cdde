import json
import os
import pwd
import subprocess
import tempfile
from contextlib import suppress

import psutil
import pytest

from muster_agent.actions.journal import ActionJournal
from muster_agent.actions.output import OUTPUT_LIMIT
from muster_agent.actions.workspace import JOB_VARIABLE
from muster_model.actions import Command, Implementation, Script, Task
from muster_proto.messages import ActionCommand, ActionProgress, ActionRequest
from tests.support.fleet import eventually


def kind(value):
    return value["_error"]["kind"]


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    return True


def live_text(node):
    return "".join(message.text for message in node.told if isinstance(message, ActionProgress))


def test_an_order_that_comes_again_is_not_carried_out_again_even_after_a_restart(node):
    append = Command(f"echo ran >> {node.folder}/log")
    job = node.order(append)
    node.order(append, job=job)
    assert node.result()["exit_code"] == 0
    node.restart()
    node.order(append, job=job)
    node.runner.take_command(ActionCommand(job_id=job))
    node.runner.close()
    assert (node.folder / "log").read_text() == "ran\n"
    assert not any(isinstance(message, ActionRequest) for message in node.told)


def test_what_a_dead_agent_had_started_is_ended_and_reported_as_interrupted(node):
    ActionJournal(node.folder / "actions").start(job := f"left{os.getpid()}")
    with subprocess.Popen(["sleep", "300"], env={**os.environ, JOB_VARIABLE: job}) as orphan:
        node.restart()
        assert kind(node.result()) == "muster/interrupted"
        assert orphan.wait(60) < 0


def test_a_result_waits_on_disk_while_the_broker_is_away(node):
    node.ready.clear()
    node.order(Command("echo kept"))
    node.runner.close()
    node.ready.set()
    node.restart()
    node.runner.has_results.set()
    assert node.result()["stdout"] == "kept\n"


def test_a_cancel_ends_all_that_the_action_started_wherever_it_went(node):
    pids = node.folder / "pids"
    job = node.order(
        Command(
            f"""(setsid sleep 300 & echo $! >> {pids})
            env -i /bin/sleep 300 & echo $! >> {pids}
            trap '' TERM; echo begun; echo $$ >> {pids}; while :; do sleep 1; done"""
        )
    )
    eventually(lambda: "begun" in live_text(node) and len(pids.read_text().split()) == 3)
    node.runner.take_command(ActionCommand(job_id=job, cancel=True))
    value = node.result()
    assert (kind(value), value["stdout"], value["exit_code"]) == ("muster/cancelled", "begun\n", None)
    assert all(map(is_gone, pids.read_text().split()))


def test_an_order_that_its_cancel_overtook_is_never_carried_out(node):
    node.runner.take_command(ActionCommand(job_id="late", cancel=True))
    node.order(Command(f"touch {node.folder}/ran"), job="late")
    assert kind(node.result()) == "muster/cancelled"
    node.runner.close()
    assert not (node.folder / "ran").exists()


def test_an_action_is_ended_at_its_timeout(node):
    assert kind(node.do(Command("sleep 300"), seconds=0.2)) == "muster/timeout"


def test_a_daemon_that_an_action_leaves_on_purpose_neither_holds_it_up_nor_is_ended(node):
    daemon = psutil.Process(int(node.do(Command("sleep 300 & echo $!"))["stdout"]))
    assert not is_gone(daemon.pid)
    daemon.kill()


def test_of_too_much_output_the_start_and_the_end_are_kept(node):
    value = node.do(Command(f"echo first; yes | head -c {3 * OUTPUT_LIMIT}; echo last"))
    assert (value["exit_code"], value["_truncated"]) == (0, True)
    assert value["stdout"].startswith("first\n")
    assert value["stdout"].endswith("last\n")
    assert len(value["stdout"]) < OUTPUT_LIMIT + 100


def test_json_past_a_limit_fails_and_none_of_it_is_given(node):
    large = node.do(
        node.task(f"""printf '{{"_sensitive": "'; yes | tr -d '\\n' | head -c {OUTPUT_LIMIT}; echo '"}}'""")
    )
    deep = node.do(node.task(f"""echo '{{"a": {"[" * 200}{"]" * 200}}}'"""))
    assert [(list(value), kind(value)) for value in (large, deep)] == [(["_error"], "muster/output-limit")] * 2


def test_a_tasks_json_is_not_sent_live(node):
    gate = node.folder / "gate"
    node.order(
        node.task(f"""echo ' {{"_sensitive": "made-up"}}'; echo working >&2; until [ -e {gate} ]; do sleep 0.1; done""")
    )
    eventually(lambda: "working" in live_text(node))
    gate.touch()
    assert node.result() == {"_sensitive": "made-up"}
    assert "made-up" not in live_text(node)


def test_parameters_and_arguments_pass_through_no_shell(node):
    text = f"'; touch {node.folder}/ran; $(touch {node.folder}/ran) \"\n*"
    assert node.do(node.task('printf %s "$PT_a"', parameters={"a": text})) == {"_output": text}
    assert node.do(Script("a", node.file("a b", 'printf %s "$1$B"'), (text,), {"B": text}))["stdout"] == text * 2
    assert not (node.folder / "ran").exists()
    assert [path.name for path in (node.folder / "actions").iterdir()] == ["ended"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("""echo '{"n": 123456789012345678901234567890}'""", {"n": 123456789012345678901234567890}),
        ("echo '{} trailing'", {"_output": "{} trailing\n"}),
        ("true", {"_output": ""}),
        ("""echo '{"_error": {"msg": "No"}}'""", {"_error": {"msg": "No", "kind": "bolt/error", "details": {}}}),
    ],
)
def test_a_tasks_output_becomes_its_value(node, script, expected):
    assert node.do(node.task(script)) == expected


@pytest.mark.parametrize(
    ("script", "wanted", "words"),
    [
        ("""echo '{"_error": "text"}'""", "bolt/invalid-task-error", "must be an object"),
        (r"printf '\377'", "puppetlabs.tasks/task-error", "not UTF-8"),
        ("echo why >&2; exit 2", "puppetlabs.tasks/task-error", "why"),
        ("kill -9 $$", "puppetlabs.tasks/task-error", "137"),
        ("#!/bin/sh\r\ntrue\r\n", "puppetlabs.tasks/task-error", "CRLF"),
    ],
)
def test_a_task_that_fails_says_why(node, script, wanted, words):
    value = node.do(node.task(script))
    assert kind(value) == wanted
    assert words in value["_error"]["msg"]


def test_a_value_that_no_variable_can_hold_fails_clearly(node):
    assert "NUL" in node.do(node.task("true", parameters={"a": "\0"}))["_error"]["msg"]
    assert "input_method" in node.do(node.task("true", parameters={"a": "x" * 3 * 2**20}))["_error"]["msg"]


def test_a_commands_stray_bytes_are_spelled_out(node):
    assert node.do(Command(r"printf 'a\376'"))["stdout"] == r"a\xFE"


def test_the_first_implementation_whose_features_the_node_has_is_run(node):
    listed = [Implementation(node.file(f"shop/tasks/{name}", f"printf {name}"), (name,)) for name in ("gpu", "shell")]
    assert node.do(Task("shop", implementations=tuple(listed))) == {"_output": "shell"}
    assert kind(node.do(Task("shop", implementations=tuple(listed[:1])))) == "bolt/no-implementation"
    node.restart(features=("gpu",))
    assert node.do(Task("shop", implementations=tuple(listed))) == {"_output": "gpu"}


def test_a_ruby_task_runs_whatever_ruby_its_first_line_names(node):
    assert node.do(node.task("#!/absent/ruby\nprint ENV['PT__task']", "init.rb")) == {"_output": "shop"}


def test_the_agents_settings_refuse_what_they_do_not_allow(node):
    node.restart(allow=("task:sh*",))
    assert kind(node.do(Command(f"touch {node.folder}/ran"))) == "muster/refused"
    assert kind(node.do(Task("facts", builtin="facts"))) == "muster/refused"
    assert node.do(node.task("true")) == {"_output": ""}
    assert not (node.folder / "ran").exists()


def test_an_action_sees_none_of_the_agents_own_settings(node, monkeypatch):
    monkeypatch.setenv("MUSTER_TOKEN", "made-up")
    assert "made-up" not in node.do(Command("env"))["stdout"]


def test_an_action_runs_as_another_user_who_can_reach_its_files(node, monkeypatch):
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o711)
        monkeypatch.setattr(tempfile, "tempdir", shared)
        assert node.do(node.task("id -un", run_as=user.pw_name)) == {"_output": f"{user.pw_name}\n"}
        assert os.listdir(shared) == []
    assert "no user 'absent'" in json.dumps(node.do(Command("true", run_as="absent")))
