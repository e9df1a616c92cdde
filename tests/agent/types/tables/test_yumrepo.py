import json

import pytest

from tests.support.machine import failures

BOTH = "# top\n[a]\nname = A\nbaseurl=http://one.test/\n  http://two.test/\nodd=1\n\n# about b\n[b]\nenabled=1\n"


@pytest.fixture(autouse=True)
def yum(machine, monkeypatch):
    monkeypatch.setattr("muster_agent.types.tables.yumrepo.YUM_CONF", str(machine.root / "yum.conf"))
    machine.write("yum.conf", "[main]\nreposdir=@ROOT@/repos\n")
    machine.write("repos/both.repo", BOTH)


def test_a_new_repository_gets_a_file_of_its_own(machine):
    machine.converge("yumrepo { 'c': descr => 'C', baseurl => 'https://c.test/$basearch', gpgcheck => true }")
    assert machine.read("repos/c.repo") == "[c]\nname=C\ngpgcheck=True\nbaseurl=https://c.test/$basearch\n"


def test_only_the_options_that_differ_are_changed(machine):
    machine.converge("yumrepo { 'a': descr => 'A', baseurl => absent, enabled => 0 }")
    assert machine.read("repos/both.repo") == "# top\n[a]\nname = A\nodd=1\nenabled=0\n\n# about b\n[b]\nenabled=1\n"


def test_a_value_of_several_lines_is_in_step(machine):
    assert machine.apply('yumrepo { "a": baseurl => "http://one.test/\\n  http://two.test/" }')["status"] == "unchanged"


def test_a_value_cannot_add_an_option(machine):
    assert "must be indented" in failures(machine.apply('yumrepo { "a": descr => "A\\ngpgcheck=0" }'))["a"]
    assert machine.read("repos/both.repo") == BOTH


@pytest.mark.parametrize(("version", "files"), [((2, 0, 0), ["both.repo", "new.repo"]), ((1, 1, 0), ["both.repo"])])
def test_target_moves_a_repository_from_release_2(machine, release, version, files):
    release(*version)
    machine.converge("yumrepo { 'b': target => 'new', enabled => 0 }")
    assert sorted(path.name for path in (machine.root / "repos").iterdir()) == files
    assert machine.read(f"repos/{files[-1]}").endswith("[b]\nenabled=0\n")


def test_a_purge_removes_a_file_with_its_last_repository_and_leaves_the_others_alone(machine):
    machine.write("repos/notes.repo", "# only a comment\n")
    machine.write("repos/private.repo", "[private]\nenabled=1\n").chmod(0o600)
    machine.converge("resources { 'yumrepo': purge => true } yumrepo { 'private': enabled => 1 }")
    assert sorted(path.name for path in (machine.root / "repos").iterdir()) == ["notes.repo", "private.repo"]
    assert (machine.root / "repos/private.repo").stat().st_mode & 0o777 == 0o600


def test_a_password_stays_out_of_the_report(machine):
    assert "hunter2" not in json.dumps(machine.converge("yumrepo { 'a': password => 'hunter2' }"))


@pytest.mark.parametrize("parameters", ["baseurl => 'one.test'", "enabled => 'maybe'", "priority => 'high'"])
def test_bad_parameters_stop_the_run(machine, parameters):
    assert "must be" in machine.apply(f"yumrepo {{ 'a': {parameters} }}")["error"]
