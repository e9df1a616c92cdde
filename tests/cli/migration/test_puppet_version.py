import sys

import click
import pytest
from click.testing import CliRunner

from muster.main import main
from muster.migration import puppet_version
from muster.migration.puppet_version import find_puppet_version
from tests.support.repos import write_files


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(puppet_version, "PACKAGED_PROGRAMS", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("releases", "version"), [(["7.34.0", "8.4.0"], 8), (["6.28.0"], 7), (["9.0.0"], 8), ([None, "soon"], 7)]
)
def test_the_newest_agent_in_the_saved_facts_decides(releases, version):
    assert find_puppet_version({"puppetversion": release} for release in releases) == version


@pytest.mark.parametrize(("script", "version"), [("echo 8.19.2", 8), ("echo 7.23.0", 7), ("exit 1", 7)])
def test_without_facts_the_installed_puppet_decides(programs, capsys, script, version):
    (programs / "puppet").write_text(f"#!/bin/sh\n{script}\n")
    (programs / "puppet").chmod(0o755)
    assert find_puppet_version() == version
    assert f"for Puppet {version}" in capsys.readouterr().err


def test_only_a_user_at_a_terminal_is_asked(monkeypatch):
    monkeypatch.setattr(click, "prompt", lambda *arguments, **options: "8")
    assert find_puppet_version() == 7
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert (find_puppet_version(), find_puppet_version(may_ask=False)) == (8, 7)


def muster(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_migrate_check_compiles_as_the_nodes_puppet_unless_told_otherwise(tmp_path):
    code = write_files(tmp_path / "code", {"manifests/site.pp": "notify { $serverversion: }"})
    facts = write_files(tmp_path / "facts", {"web.json": '{"puppetversion": "8.4.0"}'})
    muster("compile", "--code", code, "--puppet", "8", "--facts-dir", facts, "--out", tmp_path / "catalogs")
    check = ("migrate", "check", "--code", code, "--facts", facts, "--catalogs", tmp_path / "catalogs")
    assert [muster(*check, *flags).exit_code for flags in ([], ["--puppet", "7"])] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "seen"),
    [
        ([], "7.23.0 true false"),
        (["--puppet", "8"], "8.10.0 false true"),
        (["--strict", "--legacy-facts", "--no-lazy-deferred"], "8.10.0 true false"),
    ],
)
def test_apply_has_the_facts_and_the_deferred_order_of_its_version(tmp_path, flags, seen):
    site = f"""
        file {{ '{tmp_path}/first': content => '' }}
        -> file {{ '{tmp_path}/seen':
          content => Deferred('inline_epp', [
            "${{facts['puppetversion']}} ${{'osfamily' in $facts}} <%= find_file('{tmp_path}/first') != undef %>"
          ]),
        }}
    """
    code = write_files(tmp_path / "code", {"manifests/site.pp": site})
    assert muster("apply", "--code", code, "--node", "a", "--vardir", tmp_path / "var", *flags).exit_code == 0
    assert (tmp_path / "seen").read_text() == seen


@pytest.mark.parametrize("flags", [("--server-ip", "near"), ("--server-name", "a b"), ("--strict", "--puppet", "7")])
def test_a_bad_server_or_two_versions_are_a_usage_error(tmp_path, flags):
    assert muster("eval", "1", "--code", tmp_path, *flags).exit_code == 2
