"""Compiles Puppet code and applies it inside a test's own folder."""

from dataclasses import replace

from muster_agent.engine.run import apply_catalog
from muster_agent.engine.settings import RunSettings
from muster_language.code.node import Node
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from tests.support.catalogs import FACTS, write_files


class Site:
    """In code, `@` followed by a slash or a quote stands for `root`, and execs run there with a path."""

    def __init__(self, folder):
        self.root, self.code, self.vardir = folder / "root", folder / "code", folder / "var"
        self.root.mkdir()
        self.settings = RunSettings(str(self.vardir), "web1.example.com", modulepath=(str(self.code / "modules"),))

    def module(self, files):
        write_files(self.code / "modules", files)

    def files(self, files):
        write_files(self.root, files)

    def compile(self, code):
        code = "Exec { path => '/usr/bin:/bin', cwd => '@' } " + code
        code = code.replace("@/", f"{self.root}/").replace("'@'", f"'{self.root}'")
        write_files(self.code, {"manifests/site.pp": code})
        with Compiler() as compiler:
            return compiler.environment(FolderTree(self.code)).compile(Node(self.settings.node, FACTS))

    def apply(self, code, **settings):
        compiled = self.compile(code)
        return apply_catalog(compiled.catalog, replace(self.settings, **settings), FACTS, secrets=compiled.secrets)

    def text(self, name):
        return (self.root / name).read_text()

    def log(self):
        return self.text("log").split() if (self.root / "log").exists() else []

    def names(self):
        return sorted(str(path.relative_to(self.root)) for path in self.root.rglob("*"))


def statuses(report):
    return {outcome.ref: outcome.status for outcome in report.resources}


def causes(report):
    return [outcome.cause for outcome in report.resources if outcome.cause]
