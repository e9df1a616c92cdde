import pytest

from tests.support.machine import failures, statuses

APT_GET = r"""
for word; do case $word in install|remove|purge) action=$word; continue;; esac
  [ -n "$action" ] || continue
  name=${word%%=*}; version=${word#*=}; [ "$version" = "$word" ] && version=2.0-1
  [ "$name" = missing ] && { echo "E: Unable to locate package missing" >&2; exit 100; }
  sed -i "/\t$name\t/d" database
  case $action in
    install) printf 'install ok installed\t%s\tamd64\t%s\t\n' $name $version >>database;;
    remove) printf 'deinstall ok config-files\t%s\tamd64\t1\t\n' $name >>database;;
  esac
done; true"""


@pytest.fixture(autouse=True)
def apt(machine):
    machine.write(
        "database",
        "install ok installed\told\tamd64\t1:1.0-1\tmail-transport-agent, other (= 1)\n"
        "hold ok installed\theld\tamd64\t1.0-1\t\n"
        "install ok half-configured\tbroken\tamd64\t1.0-1\t\n"
        "deinstall ok config-files\tremoved\tamd64\t1.0-1\t\n",
    )
    machine.stand_in("dpkg-query", "cat database")
    machine.stand_in("apt-get", APT_GET)
    machine.stand_in("apt-mark")
    machine.stand_in("dpkg", "cat >>selections")
    machine.stand_in(
        "apt-cache",
        """if [ $1 = madison ]; then printf "$2 | %s | source\\n" 3.0-1 1.10-1 1.9-1
        else shift 2; printf '%s:\\n  Installed: 1\\n  Candidate: 2.0-1\\n' "$@"; fi""",
    )


def actions(machine):
    return [" ".join(word for word in call.split()[1:] if word[0] not in "-D") for call in machine.calls("apt-get")]


def test_many_packages_take_one_query_and_one_install(machine):
    report = machine.converge("package { ['a', 'old', 'b', 'broken']: } package { 'c': ensure => '1.5-1' }")
    assert actions(machine) == ["install a b broken", "install c=1.5-1"]
    assert len(machine.calls("dpkg-query")) <= 3
    assert statuses(report) == dict.fromkeys(["a", "b", "broken", "c"], "changed")


def test_an_order_between_packages_is_kept(machine):
    machine.converge("package { 'a': } -> package { 'b': }")
    assert actions(machine) == ["install a", "install b"]


def test_one_unknown_package_fails_alone(machine):
    report = machine.apply("package { ['a', 'missing', 'b']: }")
    assert statuses(report) == {"a": "changed", "missing": "failed", "b": "changed"}
    assert "Unable to locate package" in failures(report)["missing"]


def test_absent_leaves_configuration_and_purged_does_not(machine):
    assert machine.apply("package { 'removed': ensure => absent }")["status"] == "unchanged"
    machine.converge("package { 'removed': ensure => purged } package { 'old': ensure => absent }")
    assert actions(machine) == ["purge removed", "remove old"]


def test_latest_follows_the_candidate(machine):
    machine.converge("package { 'old': ensure => latest }")
    assert actions(machine) == ["install old"]


def test_a_range_takes_the_highest_version_in_it(machine):
    machine.converge("package { 'a': ensure => '>=1.2 <2' }")
    assert actions(machine) == ["install a=1.10-1"]


def test_a_virtual_name_counts_only_when_allowed(machine):
    assert machine.apply("package { 'mail-transport-agent': allow_virtual => true }")["status"] == "unchanged"
    assert machine.apply("package { 'mail-transport-agent': }")["status"] == "changed"


def test_a_held_package_is_held_again_after_its_upgrade(machine):
    machine.apply("package { 'held': ensure => '2.0-1' } package { 'old': mark => hold }")
    assert machine.read("selections") == "held install\nheld hold\nold hold\n"


def test_noop_installs_nothing(machine):
    assert statuses(machine.apply("package { ['a', 'b']: }", noop=True)) == {"a": "pending", "b": "pending"}
    assert actions(machine) == []


def test_a_name_is_never_taken_for_an_option_or_a_removal(machine):
    assert "not the name of a package" in machine.apply("package { '--purge': }")["error"]
    assert "order to remove old" in failures(machine.apply("package { 'old-': }"))["old-"]
    assert actions(machine) == []


def test_dpkg_needs_a_source(machine):
    assert "give the package a source" in failures(machine.apply("package { 'a': provider => dpkg }"))["a"]


def test_held_packages_are_upgraded_together(machine):
    machine.write("database", "hold ok installed\tsrv\tall\t1.0\t\nhold ok installed\tlib\tall\t1.0\t\n")
    machine.apply("package { ['srv', 'lib']: ensure => '2.0', mark => hold }")
    assert actions(machine) == ["install srv=2.0 lib=2.0"]
    assert machine.read("selections") == "srv install\nlib install\nsrv hold\nlib hold\n"


def test_latest_does_not_go_back_to_an_older_source(machine):
    machine.stand_in("dpkg-deb", "echo 0.9")
    assert machine.apply("package { 'old': ensure => latest, source => '/old.deb' }")["status"] == "unchanged"


def test_environment_reaches_the_package_manager(machine):
    machine.stand_in("apt-get", 'echo "$TOKEN" >seen')
    machine.apply("package { 'a': environment => ['TOKEN=a=b'] }")
    assert machine.read("seen") == "a=b\n"


def test_options_that_puppets_apt_does_not_take_have_no_effect(machine):
    machine.apply("""
      package { 'old': ensure => absent, uninstall_options => ['--auto-remove'] }
      ~> package { 'held': reinstall_on_refresh => true }""")
    assert actions(machine) == ["remove old"]
    assert "--auto-remove" not in machine.read("calls")


def test_only_the_first_version_of_a_list_counts(machine):
    machine.converge("package { 'old': ensure => ['2.0', '1:1.0-1'] }")
    assert actions(machine) == ["install old=2.0"]
