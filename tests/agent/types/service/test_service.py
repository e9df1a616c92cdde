import os
import signal
from contextlib import suppress

import pytest

from tests.support.machine import failures, statuses

SYSTEMCTL = """case $1 in
  is-active) test -e active;;
  is-enabled) cat enabled; grep -qE 'enabled|static' enabled;;
  start|restart) [ $3 != broken ] && ! grep -q masked enabled && touch active;;
  stop) rm active;;
  enable|disable) echo ${1}d >enabled;;
  mask) echo masked >enabled;;
  unmask) echo disabled >enabled;;
  show) test -e stale && echo NeedDaemonReload=yes;;
esac"""
WEB = """file { '@ROOT@/conf': content => '%s' }
~> service { 'web': provider => systemd, %s }"""


@pytest.fixture(autouse=True)
def systemd(machine):
    machine.write("enabled", "disabled\n")
    machine.stand_in("systemctl", SYSTEMCTL)


def actions(machine):
    verbs = (call.split()[1] for call in machine.calls("systemctl"))
    return [verb for verb in verbs if verb not in ("is-active", "is-enabled", "show")]


def test_a_service_that_was_just_started_is_not_restarted(machine):
    machine.converge(WEB % ("one", "ensure => running, enable => true"))
    assert actions(machine) == ["start", "enable"]


def test_a_refresh_reloads_a_changed_unit_and_restarts(machine):
    machine.converge(WEB % ("one", "ensure => running"))
    machine.write("stale", "")
    machine.converge(WEB % ("two", "ensure => running"))
    assert actions(machine) == ["daemon-reload", "restart"]


def test_a_start_command_of_the_manifest_leaves_a_mask_in_place(machine):
    machine.write("enabled", "masked\n")
    machine.converge(WEB % ("one", "ensure => running, start => ': > @ROOT@/active'"))
    assert actions(machine) == []


def test_a_refresh_never_starts_a_stopped_service(machine):
    machine.converge(WEB % ("one", ""))
    assert actions(machine) == []


def test_masking_and_unmasking(machine):
    machine.write("active", "")
    machine.converge(WEB % ("one", "ensure => stopped, enable => mask"))
    assert actions(machine) == ["stop", "disable", "mask"]
    machine.converge(WEB % ("one", "ensure => running, enable => true"))
    assert actions(machine) == ["unmask", "start", "enable"]


@pytest.mark.parametrize("enable", ["true", "false"])
def test_a_static_unit_is_left_as_it_is(machine, enable):
    machine.write("enabled", "static\n")
    assert machine.apply(f"service {{ 'web': provider => systemd, enable => {enable} }}")["status"] == "unchanged"


def test_a_failed_start_shows_the_journal_and_enables_nothing(machine):
    machine.stand_in("journalctl", "echo address already in use")
    report = machine.apply("service { 'broken': provider => systemd, ensure => running, enable => true }")
    assert "address already in use" in failures(report)["broken"]
    assert actions(machine) == ["start"]


@pytest.mark.parametrize(("hasrestart", "expected"), [("true", ["restart"]), ("false", ["stop", "start"])])
def test_an_init_script_restarts_as_it_can(machine, hasrestart, expected):
    machine.stand_in("daemon")
    machine.apply(
        "notify { 'changed': } ~> service { 'daemon': ensure => running, provider => init, path => '@ROOT@/bin', "
        f"hasrestart => {hasrestart} }}"
    )
    assert [call.split()[1] for call in machine.calls() if "status" not in call] == expected


def test_a_missing_init_script_is_named(machine):
    report = machine.apply("service { 'nothing': ensure => running, provider => init, path => '@ROOT@/bin' }")
    assert "no init script nothing" in failures(report)["nothing"]


def test_red_hat_enables_with_chkconfig(machine):
    machine.stand_in("chkconfig", 'case "$*" in web) test -e on;; *on) touch on;; esac')
    machine.converge("service { 'web': enable => true, provider => redhat }")
    assert machine.calls()[1:] == ["chkconfig --add web", "chkconfig web on"]


def test_base_finds_and_stops_its_process_by_pattern(machine):
    machine.write("daemon.sh", "echo $$ >@ROOT@/pid; exec /usr/bin/tail -f @ROOT@/daemon.sh >/dev/null 2>&1")
    code = """service { 'daemon': ensure => %s, provider => base, pattern => '^/usr/bin/tail -f @ROOT@/daemon',
      start => '/bin/sh @ROOT@/daemon.sh &
        until /bin/grep -q ^/usr/bin/tail /proc/$!/cmdline; do /bin/sleep 0.05; done' }"""
    try:
        machine.converge(code % "running")
        assert statuses(machine.converge(code % "stopped")) == {"daemon": "changed"}
    except BaseException:
        with suppress(OSError):
            os.kill(int(machine.read("pid")), signal.SIGKILL)
        raise
