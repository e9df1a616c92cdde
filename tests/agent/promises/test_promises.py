import json
import shutil
import subprocess
from pathlib import Path

import pytest

from muster_language.errors import PuppetError
from tests.support.machine import failures, statuses

EXAMPLE = Path(__file__).parents[3] / "examples/promise-modules/git_promise"
FOLDER = "code/modules/m/lib/muster/promises"
OLDER_STYLE = """
import os, time
from cfengine_module_library import PromiseModule, Result, ValidationError

class Demo(PromiseModule):
    def __init__(self):
        super().__init__("demo", "1")
        self.add_attribute("count", int, default=1)
        self.add_attribute("loud", bool)
        self.add_attribute("items", list)
        self.add_attribute("label", str, default_to_promiser=True)

    def validate_promise(self, promiser, attributes):
        if promiser == "invalid":
            raise ValidationError("no such thing")

    def evaluate_promise(self, promiser, attributes):
        print("a stray print")
        if promiser == "crash":
            os._exit(7)
        if promiser == "hang":
            time.sleep(600)
        if promiser == "garbage":
            os.write(1, b"\\xff garbage\\n\\n")
        if promiser == "raise":
            raise KeyError("bug")
        with open("@ROOT@/seen", "a") as file:
            print(self.create_attribute_dict(promiser, attributes), file=file)
        return Result.REPAIRED, ["done"]

    def protocol_terminate(self):
        open("@ROOT@/terminated", "w").close()
        return Result.SUCCESS

Demo().start()
"""
LINE_BASED = """#!/bin/sh
read header; read blank
printf 'shell 1 v1 line_based\\n\\n'
while read -r line; do case $line in
  operation=*) operation=${line#*=};;
  attribute_text=*) text=${line#*=};;
  '') case $operation in
        validate_promise) result=valid;;
        evaluate_promise) echo "log_info=wrote $text"; result=repaired;;
        terminate) result=success;;
      esac
      printf 'operation=%s\\nresult=%s\\n\\n' $operation $result;;
esac; done
"""


def declare(machine, program, settings="", name="demo.py"):
    machine.write(f"{FOLDER}/{name}", program)
    machine.write(f"{FOLDER}/demo.toml", f'path = "{name}"\n{settings}')


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def test_the_git_example_clones_updates_and_guards_local_changes(machine):
    shutil.copytree(EXAMPLE, machine.root / "code/modules/git_promise")
    machine.lend("git")
    origin = machine.write("origin/file", "one").parent
    for command in (["init"], ["add", "."], ["commit", "-m", "one"], ["tag", "-a", "v1", "-m", "v1"]):
        git(origin, *command)
    code = "git { '@ROOT@/checkout': repository => '@ROOT@/origin', %s }"
    assert list(statuses(machine.apply(code % "", noop=True)).values()) == ["pending"]
    assert not (machine.root / "checkout").exists()
    machine.converge(code % "")
    machine.write("origin/file", "two")
    git(origin, "commit", "-am", "two")
    machine.converge(code % "")
    assert machine.read("checkout/file") == "two"
    machine.write("checkout/file", "edited")
    assert "has local changes" in machine.apply(code % "version => 'v1'")["error"]
    machine.converge(code % "version => 'v1', force => true")
    assert machine.read("checkout/file") == "one"


def test_attributes_arrive_typed_and_a_repair_notifies(machine):
    declare(machine, OLDER_STYLE)
    report = machine.apply("""demo { 'title': promiser => 'it', count => 12, loud => true, items => ['a'] }
      ~> exec { '/bin/true': refreshonly => true }""")
    assert machine.read("seen") == "{'count': 12, 'loud': True, 'items': ['a'], 'label': 'it'}\n"
    assert statuses(report) == {"title": "changed", "/bin/true": "changed"}
    assert (machine.root / "terminated").exists()


def test_a_module_that_crashes_hangs_or_prints_garbage_fails_its_own_resource_only(machine):
    declare(machine, OLDER_STYLE, "timeout = 5")
    report = machine.apply("demo { ['crash', 'a', 'hang', 'garbage', 'raise', 'invalid', 'b']: }")
    causes = {
        "crash": "exited with status 7",
        "hang": "no answer within 5 s",
        "garbage": "no part of the protocol",
        "raise": "KeyError: 'bug'",
        "invalid": "the promise is invalid: no such thing",
    }
    assert statuses(report) == dict.fromkeys(causes, "failed") | {"a": "changed", "b": "changed"}
    for title, cause in causes.items():
        assert cause in failures(report)[title]


def test_a_module_without_action_policy_is_never_evaluated_in_noop(machine):
    declare(machine, OLDER_STYLE)
    report = machine.apply("demo { 'a': } demo { 'invalid': }", noop=True)
    assert not (machine.root / "seen").exists()
    assert list(failures(report)) == ["invalid"]
    assert "not checked" in json.dumps(report["logs"])


def test_a_line_based_module_takes_only_single_lines(machine):
    declare(machine, LINE_BASED, name="demo.sh")
    report = machine.apply("""demo { 'two': text => "a\\noperation=terminate" } demo { 'one': text => 'a=b' }""")
    assert statuses(report) == {"two": "failed", "one": "changed"}
    assert "wrote a=b" in [log["message"] for log in report["logs"]]


def test_a_modules_own_copy_of_the_library_wins(machine):
    declare(machine, "import cfengine")
    machine.write(f"{FOLDER}/cfengine.py", "raise SystemExit('the copy beside the module')")
    assert "the copy beside the module" in failures(machine.apply("demo { 'a': }"))["a"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("attributes = ['size']", "sise"),
        ("timeuot = 5", r"(?s)demo.toml:2.*Did you mean timeout"),
        ("timeout = 0", r"demo.toml:2.*seconds above 0"),
        ("= 1", r"demo.toml:2.*not TOML"),
    ],
)
def test_the_compiler_checks_the_declaration_and_the_attributes(machine, settings, message):
    declare(machine, "", settings)
    with pytest.raises(PuppetError, match=message):
        machine.apply("demo { 'a': sise => 1 }")
