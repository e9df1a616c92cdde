"""The init system and the package manager are stand-ins, which keep their state in files."""

import os

import pytest

from muster_agent.actions import builtin
from muster_agent.engine.context import RunContext
from muster_agent.engine.settings import RunSettings
from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from muster_model.actions import Task

SYSTEMCTL = """#!/bin/sh
state=${0%/*}
case $1 in
is-active) test -e $state/active ;;
is-enabled) if test -e $state/enabled; then echo enabled; else echo disabled; exit 1; fi ;;
start | restart) echo $1 >> $state/active ;;
stop) /bin/rm $state/active ;;
enable) : > $state/enabled ;;
disable) /bin/rm $state/enabled ;;
esac
"""


@pytest.fixture
def programs(tmp_path):
    (folder := tmp_path / "bin").mkdir()
    (folder / "systemctl").write_text(SYSTEMCTL)
    (folder / "systemctl").chmod(0o755)
    return folder


@pytest.fixture
def context(programs, tmp_path):
    with RunContext(RunSettings(vardir=str(tmp_path)), {}, System([str(programs)])) as opened:
        yield opened


def test_a_service_is_changed_only_if_it_must_be_but_always_restarted(context, programs):
    def do(action):
        return builtin.service(context, action, "shop", "systemd")

    assert do("status") == {"status": "stopped", "enabled": "false"}
    steps = ("start", "start", "restart", "enable", "enable")
    assert [do(action)["status"] for action in steps] == ["started", "in_sync", "restarted", "enabled", "in_sync"]
    assert (programs / "active").read_text() == "start\nrestart\n"
    assert do("status") == {"status": "running", "enabled": "true"}
    assert [do(action)["status"] for action in ("stop", "disable")] == ["stopped", "disabled"]


def test_a_name_is_never_taken_for_an_option(context):
    with pytest.raises(ResourceError, match="not the name of a service"):
        builtin.service(context, "restart", "--all", "systemd")
    with pytest.raises(ResourceError, match="not the name of a package"):
        builtin.package(context, "install", "--purge", provider="apt")


def test_the_facts_are_the_nodes_own_with_its_settings(node):
    facts = node.do(Task("facts", builtin="facts"))
    assert (facts["rack"], facts["kernel"]) == ("r7", os.uname().sysname)


def test_a_package_is_asked_about_in_a_process_of_its_own(node):
    def status(name):
        return node.do(Task("package", {"action": "status", "name": name, "provider": "dpkg"}, builtin="package"))

    assert status("no-such-package") == {"status": "absent"}
