"""Applies Puppet code in a test's own folder, with stand-ins for the commands that would change the system."""

from pathlib import Path

import pytest

from muster_agent.engine.run import apply_catalog
from muster_agent.engine.settings import RunSettings
from muster_agent.machine.system import System
from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler

DEBIAN = {
    "kernel": "Linux",
    "osfamily": "Debian",
    "operatingsystem": "Debian",
    "os": {"family": "Debian", "name": "Debian", "release": {"major": "12"}},
}


class Machine:
    """Commands are looked for in `bin` alone, so only a stand-in or a tool that the test lends can run."""

    def __init__(self, root: Path):
        self.root = root
        self.facts = DEBIAN
        self.bin = root / "bin"
        self.bin.mkdir()
        (root / "code/modules").mkdir(parents=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace("@ROOT@", str(self.root)))
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def stand_in(self, name, script=""):
        """A command that notes its arguments and then runs `script` in the machine's folder."""
        prelude = f'#!/bin/sh\nPATH=/usr/bin:/bin\ncd @ROOT@\nprintf "%s\\n" "{name} $*" >>calls\n'
        self.write(f"bin/{name}", prelude + script + "\n").chmod(0o755)

    def lend(self, *names):
        for name in names:
            (self.bin / name).symlink_to(System().which(name))

    def calls(self, *starts):
        """The stand-ins' calls in the last run that start with any of these."""
        path = self.root / "calls"
        return (
            [line for line in path.read_text().splitlines() if line.startswith(starts or "")] if path.exists() else []
        )

    def apply(self, code, **settings):
        """Gives the report as JSON."""
        self.write("code/manifests/site.pp", code)
        (self.root / "calls").unlink(missing_ok=True)
        with Compiler() as compiler:
            environment = compiler.environment(FolderTree(str(self.root / "code")), Settings())
            catalog = environment.compile(Node("web1.example.com", self.facts)).catalog
        run = RunSettings(vardir=str(self.root / "state"), modulepath=(str(self.root / "code/modules"),), **settings)
        return apply_catalog(catalog, run, self.facts, system=System([str(self.bin)])).to_json()

    def converge(self, code):
        """Applies twice, and checks that the first run changes something and the second nothing."""
        report = self.apply(code)
        assert report["status"] == "changed", report
        calls = self.calls()
        again = self.apply(code)
        assert again["status"] == "unchanged", again
        self.write("calls", "".join(f"{call}\n" for call in calls))
        return report


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def statuses(report):
    return {each["title"]: each["status"] for each in report["resources"]}


def failures(report):
    return {each["title"]: each["message"] for each in report["resources"] if each["status"] == "failed"}
