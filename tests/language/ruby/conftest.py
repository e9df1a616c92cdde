import textwrap

import psutil
import pytest

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError

FACTS = {"kernel": "Linux", "uptime": 5, "os": {"name": "Debian", "release": {"major": "12"}}, "disks": ["sda"]}


class Site:
    """A control repo with one module, `m`. Each change of files is a new snapshot in a new folder."""

    def __init__(self, folder, compiler):
        self.folder = folder
        self.compiler = compiler
        self.files = {}
        self.snapshots = 0
        self.settings = Settings()
        self._others = set(psutil.Process().children())

    def write(self, path, text):
        self.files[f"modules/m/{path}"] = textwrap.dedent(text).lstrip("\n")

    def template(self, text, name="t"):
        self.write(f"templates/{name}.erb", text)

    def function(self, body, name="f", before="", base=""):
        opening = f"Puppet::Functions.create_function(:'m::{name}'{base}) do"
        self.write(f"lib/puppet/functions/m/{name}.rb", f"{before}{opening}\n{textwrap.dedent(body)}\nend\n")

    def internal(self, code, before=""):
        """Makes `m::f()` run the code, which has its caller's scope as `scope`."""
        body = f"dispatch(:f) {{ scope_param }}\ndef f(scope)\n{textwrap.dedent(code)}\nend"
        self.function(body, before=before, base=", Puppet::Functions::InternalFunction")

    def legacy(self, name, body, options="type: :rvalue"):
        text = f"Puppet::Parser::Functions.newfunction(:{name}, {options}) do |args|\n{body}\nend\n"
        self.write(f"lib/puppet/parser/functions/{name}.rb", text)

    def environment(self, code):
        self.snapshots += 1
        root = self.folder / str(self.snapshots)
        for path, text in (self.files | {"manifests/site.pp": code}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text)
        return self.compiler.environment(FolderTree(root), self.settings)

    def compile(self, code, **facts):
        return self.environment(code).compile(Node("a.example.com", FACTS | facts))

    def parameters(self, code):
        """The parameters of each resource in the catalog, by its reference."""
        resources = self.compile(code).catalog["resources"]
        return {f"{each['type']}[{each['title']}]": each.get("parameters", {}) for each in resources}

    def evaluate(self, expression, before="", **facts):
        """The expression's value in the catalog. What it read is left in `reads`."""
        compiled = self.compile(f"{before}\nnotify {{ 'v': message => [{expression}] }}", **facts)
        self.reads, self.messages = compiled.reads, compiled.messages
        return next(each for each in compiled.catalog["resources"] if each["title"] == "v")["parameters"]["message"][0]

    def render(self, text, before="", **facts):
        self.template(text)
        return self.evaluate("template('m/t.erb')", before, **facts)

    def error(self, expression, before=""):
        with pytest.raises(PuppetError) as caught:
            self.evaluate(expression, before)
        return str(caught.value)

    def processes(self):
        return {child.pid for child in set(psutil.Process().children()) - self._others}


@pytest.fixture
def site(tmp_path):
    with Compiler() as compiler:
        yield Site(tmp_path, compiler)
