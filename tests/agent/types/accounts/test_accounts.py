"""Reads the accounts that every Debian system has, and sends changes to stand-ins. The chroot tests make real ones."""

import grp
import json

import pytest

from tests.support.machine import failures


@pytest.fixture(autouse=True)
def commands(machine):
    for name in ("useradd", "usermod", "userdel", "chage", "groupadd", "groupmod", "groupdel", "gpasswd"):
        machine.stand_in(name)
    machine.stand_in("chpasswd", "cat >input")


def test_a_user_follows_its_groups_and_its_hash_stays_off_the_command_line(machine):
    report = machine.apply("""
      user { 'no-such-user': uid => 4242, gid => 4243, groups => ['no-such-extra'], managehome => true,
        comment => 'A B', password => '$6$secret', password_max_age => 90 }
      group { 'no-such-group': gid => 4243, system => true }
      group { 'no-such-extra': }""")
    assert machine.calls() == [
        "groupadd -g 4243 -r no-such-group",
        "groupadd no-such-extra",
        "useradd -m -u 4242 -g 4243 -c A B -G no-such-extra no-such-user",
        "chpasswd -e",
        "chage -M 90 no-such-user",
    ]
    assert machine.read("input") == "no-such-user:$6$secret\n"
    assert "secret" not in json.dumps(report)


@pytest.mark.parametrize("gid", ["1", "'1'", "'daemon'"])
def test_a_group_may_be_given_by_name_or_number(machine, gid):
    code = f"user {{ 'daemon': uid => '1', gid => {gid}, groups => [] }} group {{ 'daemon': gid => 1 }}"
    assert machine.apply(code)["status"] == "unchanged"


def test_only_what_differs_is_changed(machine):
    machine.apply("user { 'daemon': uid => 1, comment => 'New', groups => ['mail', 'adm'], forcelocal => true }")
    assert machine.calls() == ["usermod -c New daemon", "usermod -G adm,mail daemon"]


def test_a_user_with_no_properties_is_not_created(machine):
    assert machine.apply("user { 'no-such-user': }")["status"] == "unchanged"


def test_a_missing_shell_is_not_given_to_a_user(machine):
    assert "not an executable" in failures(machine.apply("user { 'daemon': shell => '/no/sh' }"))["daemon"]
    assert machine.calls() == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ('user { "a": password => "x\\nroot:y" }', "must not hold a colon"),
        ("user { 'a': password_max_age => 'one' }", "whole number"),
        ("user { 'a': expiry => 'soon' }", "must be a date"),
        ("user { 'a': groups => 'adm,mail' }", "list of names"),
    ],
)
def test_bad_parameters_stop_the_run(machine, code, cause):
    assert cause in machine.apply(code)["error"]
    assert machine.calls() == []


def test_a_new_home_moves_nothing(machine):
    machine.apply("user { 'daemon': home => '/home/daemon', managehome => true }")
    assert machine.calls() == ["usermod -d /home/daemon daemon"]


def test_the_first_group_of_a_list_that_exists_is_the_primary_one(machine):
    machine.apply("user { 'daemon': gid => ['no-such-group', 'mail'] }")
    assert machine.calls() == ["usermod -g 8 daemon"]


@pytest.mark.parametrize(
    "code", ["user { '-r': ensure => present }", 'user { "daemon": password => "x\\ny" }', "group { 'a:b': }"]
)
def test_a_value_that_a_command_would_misread_fails_its_resource_alone(machine, code):
    assert len(failures(machine.apply(code + " group { 'no-such-group': }"))) == 1
    assert machine.calls() == ["groupadd no-such-group"]


def test_a_member_joins_as_soon_as_the_run_has_created_it(machine):
    report = machine.apply("group { 'mail': members => ['no-such-user'] } user { 'no-such-user': ensure => present }")
    assert failures(report) == {}
    assert machine.calls() == ["useradd -M no-such-user", "gpasswd -a no-such-user mail"]


@pytest.mark.parametrize(("major", "members"), [("9", "bin,daemon"), ("10", "bin")])
def test_members_are_removed_only_where_puppet_would_remove_them(machine, monkeypatch, major, members):
    ops = grp.struct_group(("ops", "x", 4243, ["daemon"]))
    monkeypatch.setattr("muster_agent.types.accounts.group.find_group", lambda *_: ops)
    machine.facts = {"os": {"family": "RedHat", "name": "Rocky", "release": {"major": major}}}
    machine.apply("group { 'ops': members => ['bin'], auth_membership => true }")
    assert machine.calls() == [f"gpasswd -M {members} ops"]
