import sys

import click
import pytest

from muster.migration import puppet_version
from muster.migration.puppet_version import find_puppet_version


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
