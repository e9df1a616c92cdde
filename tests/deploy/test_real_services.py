"""The service type against systemd as init."""

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

UNIT = """
file { '/etc/systemd/system/demo.service':
  content => "[Service]\\nExecStart=/bin/sleep %d\\n[Install]\\nWantedBy=multi-user.target\\n",
}
~> service { 'demo': %s }
"""
INIT_SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: old
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
echo "$1" >>/tmp/old
"""


def test_the_container_has_no_hold_on_this_machine(host):
    assert host.run("ls /sys/class/net; cat /proc/1/comm") == "lo\nsystemd\n"
    host.run("test ! -w /proc/sysrq-trigger; test ! -w /proc/sys/kernel/panic; test ! -w /sys/power")
    assert host.run("find /dev -type b; cat /proc/self/uid_map").split() == ["0", "1900000000", "65536"]


def test_a_unit_is_started_restarted_on_its_new_text_and_stopped(host):
    host.converge(UNIT % (1000, "ensure => running, enable => true"))
    assert host.shows("demo", "UnitFileState") == "enabled"
    host.converge(UNIT % (2000, "ensure => running"))
    assert host.run("pgrep -ax sleep").split()[1:] == ["/bin/sleep", "2000"]
    host.converge(UNIT % (3000, "ensure => stopped, enable => false"))
    host.converge(UNIT % (4000, ""))
    assert (host.shows("demo", "ActiveState"), host.shows("demo", "UnitFileState")) == ("inactive", "disabled")


def test_a_unit_is_masked_and_unmasked(host):
    host.write("/lib/systemd/system/packaged.service", "[Service]\nExecStart=/bin/tail -f /dev/null\n")
    host.run("systemctl start packaged")
    host.converge("service { ['packaged', 'unheard-of']: ensure => stopped, enable => mask }")
    assert "masked" in host.run("systemctl start packaged", 1)
    host.converge("service { 'packaged': ensure => running, enable => true }")
    assert host.shows("packaged", "ActiveState") == "active"


def test_a_new_init_script_is_found(host):
    host.write("/etc/init.d/old", INIT_SCRIPT, "755")
    host.converge("service { 'old': ensure => running, enable => true }")
    assert host.run("cat /tmp/old") == "start\n"


def test_a_unit_that_fails_to_start_shows_its_journal(host):
    host.write("/etc/systemd/system/bad.service", "[Service]\nType=oneshot\nExecStart=/bin/false\n")
    assert "status=1/FAILURE" in host.apply("service { 'bad': ensure => running }", 4)
