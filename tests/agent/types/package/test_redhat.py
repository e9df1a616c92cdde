import pytest

from tests.support.machine import failures

MANAGER = r"""
case "$*" in *check-update*)
  printf '\na-very-long-name.x86_64\n      3-1  base\nold.x86_64  2.0-1.el9  base\n'
  printf 'Obsoleting Packages\nkept.x86_64  9-1  base\n'
  exit 100;;
esac
for word; do case $word in install|upgrade|downgrade) action=$word; continue;; missing) continue;; esac
  [ -n "$action" ] || continue
  name=${word%%-*}; version=${word#*-}; [ "$version" = "$word" ] && version=2.0-1.el9
  sed -i "/^$name /d" database; echo "$name x86_64 $version" >>database
done"""


@pytest.fixture(autouse=True)
def red_hat(machine):
    machine.facts = {"os": {"family": "RedHat"}}
    machine.write("database", "old x86_64 1.0-1.el9\nkept x86_64 2:5.0-1.el9\n")
    machine.stand_in("rpm", 'case "$*" in *-qa) cat database;; *-q\\ *) exit 1;; -e*) sed -i "/^$2 /d" database;; esac')
    machine.stand_in("dnf", MANAGER)
    machine.stand_in("yum", MANAGER)


@pytest.mark.parametrize("tool", ["dnf", "yum"])
def test_new_packages_are_installed_together(machine, tool):
    machine.converge(
        f"package {{ ['a', 'kept', 'b']: provider => {tool}, install_options => {{'--enablerepo' => 'x'}} }}"
    )
    assert machine.calls(tool) == [f"{tool} -y --enablerepo=x install a b"]


@pytest.mark.parametrize("version", ["5.0", "5.0-1.el9", "2:5.0-1.el9", "5.0-1.el9.x86_64", ">=4", "latest"])
def test_a_version_may_leave_out_its_epoch_and_release(machine, version):
    assert machine.apply(f"package {{ 'kept': ensure => '{version}' }}")["status"] == "unchanged"


def test_a_lower_version_is_a_downgrade(machine):
    machine.converge("package { 'old': ensure => '0.9-1' }")
    assert machine.calls("yum") == ["yum -y downgrade old-0.9-1"]


def test_latest_upgrades_what_has_an_update(machine):
    machine.converge("package { ['old', 'kept']: ensure => latest }")
    assert machine.calls("yum -y") == ["yum -y upgrade old"]


def test_a_package_that_the_manager_silently_skips_fails(machine):
    assert failures(machine.apply("package { ['a', 'missing']: }")) == {
        "missing": "ensure: yum did not install missing"
    }


def test_absent_never_removes_dependents(machine):
    machine.converge("package { 'old': ensure => absent }")
    assert machine.calls("rpm -e", "yum") == ["rpm -e old"]


def test_rpm_upgrades_from_a_file(machine):
    machine.apply("package { 'old': ensure => '2-1', provider => rpm, source => '/srv/old.rpm' }")
    assert machine.calls("rpm -U") == ["rpm -U --oldpackage /srv/old.rpm"]
