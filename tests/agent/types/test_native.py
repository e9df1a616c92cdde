"""No parameter, and no change to a module's code, is passed over in silence."""

import pytest

from muster_agent.engine.context import RunContext
from muster_agent.machine.system import System
from muster_agent.types.index import NATIVE
from muster_agent.types.known_releases import MODULE_TYPES, ModuleType
from muster_agent.types.releases import code_digest, release_defining
from muster_language.catalog.core_types import BUNDLED_TYPES, CORE_TYPES
from tests.support.applying import statuses
from tests.support.declaring import apply

SCHEMAS = {name: schema for name, schema in {**CORE_TYPES, **BUNDLED_TYPES}.items() if name in NATIVE}
FORK = """
Puppet::Type.newtype(:file_line) do
  newparam(:name)
  newparam(:path)
  newproperty(:line) do
    def retrieve = File.read(resource[:path])
    def sync = File.write(resource[:path], "fork: #{should}")
  end
end
"""


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_type_accounts_for_just_the_attributes_that_the_compiler_takes(site, name):
    with RunContext(site.settings, {}) as context:
        kind = context.type_named(name)
    assert {kind.name_parameter, *kind.parameters, *kind.inert} - {"name"} == SCHEMAS[name].attributes - {"name"}


def test_an_unknown_parameter_fails_its_resource_alone(site):
    report = apply(
        site,
        ("Concat_file", "c", {"path": f"{site.root}/c", "novel": True}),
        ("File", f"{site.root}/other", {"content": "x"}),
    )
    assert statuses(report)["Concat_file[c]"] == "failed"
    assert "does not know novel" in report.error
    assert site.names() == ["other"]


def test_the_report_names_a_parameter_that_has_no_effect(site):
    report = site.apply("user { 'root': roles => ['admin'] } file { '@/f': audit => mode }")
    assert [log.message.partition(":")[0] for log in report.logs] == ["roles has no effect", "audit has no effect"]


def test_a_module_with_unknown_code_runs_that_code(site):
    site.module({"stdlib/lib/puppet/type/file_line.rb": FORK})
    site.files({"f": ""})
    apply(site, ("File_line", "x", {"path": f"{site.root}/f", "line": "a"}))
    assert site.text("f") == "fork: a"


def test_unknown_code_that_cannot_be_run_fails_and_says_why(site, monkeypatch):
    monkeypatch.setattr("muster_agent.bridge.library.ruby_command", lambda *_: None)
    site.module({"stdlib/lib/puppet/type/file_line.rb": FORK})
    site.files({"f": ""})
    report = apply(site, ("File_line", "x", {"path": f"{site.root}/f", "line": "a"}), system=System([]))
    assert "not from a release that muster knows" in report.error
    assert "needs the Puppet library" in report.error
    assert site.text("f") == ""


def test_a_release_is_known_whatever_its_comments_and_line_endings(site, monkeypatch):
    folder, files = str(site.code / "modules/stdlib"), ("type/file_line",)
    site.module({"stdlib/lib/puppet/type/file_line.rb": FORK})
    monkeypatch.setitem(MODULE_TYPES, "file_line", ModuleType(files, {code_digest(folder, files): "9.1.0"}))
    site.module({"stdlib/lib/puppet/type/file_line.rb": "# a note\r\n" + FORK.replace("\n", "\r\n")})
    assert release_defining("file_line", {"stdlib": folder}) == (9, 1, 0)
