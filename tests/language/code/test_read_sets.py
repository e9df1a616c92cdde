import hashlib

import pytest

from muster_language.code.facts import fact_at
from muster_language.code.node import Node
from muster_language.code.tree import FolderTree, SnapshotTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError
from muster_model.reads import NAMES, ODD_NAMES, replay
from tests.support.catalogs import FACTS, compiled, environment_of, write_files


def snapshot(files):
    return SnapshotTree("/code", {path: hashlib.sha256(text.encode()).hexdigest() for path, text in files.items()})


@pytest.mark.parametrize(
    ("expression", "paths"),
    [
        ("$facts['os']['family']", {("os", "family")}),
        ("$os['release']", {("os", "release")}),
        ("$::absent", {("absent",)}),
        ("$facts.dig('os', 'family')", {("os", "family")}),
        ("getvar('facts.os.family')", {("os", "family")}),
        ("family($facts)", {("os", "family")}),
        ("with(1) |$n| { $all = $facts $os = $all['os'] $os['family'] }", {("os", "family")}),
        ("$facts =~ Hash and $facts['os']", set()),
        ("'OS' in $facts", {(NAMES,)}),
        ("inline_template('<%= @a_b %>')", {("a_b",), (ODD_NAMES,)}),
        ("$facts.keys", {()}),
        ("[$facts][0]['kernel']", {()}),
    ],
)
def test_only_the_facts_that_are_used_are_read(expression, paths):
    code = f"function family(Hash $all) {{ $all['os']['family'] }} notify {{ 'it': message => {expression} }}"
    assert compiled(code).reads.facts == paths


def test_the_names_of_facts_can_be_read_without_their_values():
    facts = {"a-b": 1, "os": {"family": "Debian"}}
    paths = [(NAMES,), (ODD_NAMES,), ("os", NAMES)]
    assert [fact_at(facts, path) for path in paths] == [["a-b", "os"], ["a-b"], ["family"]]


FILES = {
    "environment.conf": "modulepath = site:modules",
    "manifests/site.pp": "include web",
    "modules/web/manifests/init.pp": """
        class web(Web::A $a = []) { file { '/a': source => 'puppet:///modules/web/tree', content => epp('web/t') } }
    """,
    "modules/web/types/a.pp": "type Web::A = Array[Web::B]",
    "modules/web/types/b.pp": "type Web::B = Array[Web::A]",
    "modules/web/templates/t.epp": "text",
    "modules/web/files/tree/one": "1",
    "modules/web/manifests/unused.pp": "class web::unused { }",
}


@pytest.mark.parametrize(
    ("path", "noticed"),
    [
        ("modules/web/templates/t.epp", True),
        ("modules/web/types/b.pp", True),
        ("modules/web/files/tree/one", True),
        ("modules/web/files/tree/two", True),
        ("modules/web/hiera.yaml", True),
        ("site/web/README", True),
        ("manifests/more.pp", True),
        ("modules/web/manifests/unused.pp", False),
        ("modules/other/manifests/init.pp", False),
    ],
)
def test_a_warm_compile_reads_just_the_files_that_could_change_it(path, noticed):
    with environment_of("", FILES) as environment:
        cold, warm = (environment.compile(Node(name, FACTS)).reads.files for name in "ab")
    assert cold == warm
    before, after = snapshot(FILES), snapshot(FILES | {path: "changed"})
    assert any(replay(before, read) != replay(after, read) for read in warm) == noticed


def test_sources_carry_their_digests():
    one = hashlib.sha256(b"1").hexdigest()
    assert compiled("", FILES).sources == {"puppet:///modules/web/tree": {"": None, "one": one}}


def test_a_source_cannot_leave_its_module():
    url = "puppet:///modules/web/%2e%2e/manifests/init.pp"
    assert compiled("", FILES | {"manifests/site.pp": f"file {{ '/a': source => '{url}' }}"}).sources == {url: None}


def test_a_file_outside_the_code_is_a_probe_that_is_read_anew(tmp_path):
    outside = tmp_path / "outside"
    with environment_of(f"notify {{ 'it': message => file('{outside}') }}") as environment:
        for text in ("one", "two"):
            outside.write_text(text)
            result = environment.compile(Node("a"))
            assert result.catalog["resources"][-1]["parameters"] == {"message": text}
            assert (result.reads.probes, result.reads.uncacheable) == ((f"the file {outside}",), ())


def test_a_generator_is_a_probe_whose_arguments_are_not_shown():
    assert compiled("notice(generate('/bin/echo', 'a'))").reads.probes == ("the output of /bin/echo",)


def test_a_type_that_one_node_met_twice_is_read_by_a_node_that_meets_it_once():
    files = FILES | {"manifests/site.pp": "if $first { notice([] =~ Web::A) } include web"}
    with environment_of("", files) as environment:
        environment.compile(Node("a", {"first": True}))
        assert ("file", "modules/web/types/b.pp") in environment.compile(Node("b")).reads.files


@pytest.mark.parametrize(
    "change",
    [
        {"modules/m/types/b.pp": "type M::B = String"},
        {"site/m/types/a.pp": "type M::A = String", "site/m/manifests/init.pp": "class m(M::A $a = 1) { }"},
        {"manifests/types.pp": "type M::B = String"},
    ],
)
def test_what_was_worked_out_before_a_deploy_is_dropped_when_its_files_change(tmp_path, change):
    files = {
        "environment.conf": "modulepath = site:modules",
        "manifests/site.pp": "include m",
        "modules/m/manifests/init.pp": "class m(M::A $a = 1) { }",
        "modules/m/types/a.pp": "type M::A = Optional[M::B]",
        "modules/m/types/b.pp": "type M::B = Integer",
    }
    versions = {"first": files, "unrelated": files | {"README": ""}, "changed": files | change}
    for name, contents in versions.items():
        write_files(tmp_path / name, contents)
    with Compiler() as compiler:
        first, unrelated = (
            compiler.environment(FolderTree(tmp_path / name)).compile(Node("a")) for name in ("first", "unrelated")
        )
        assert first == unrelated
        with pytest.raises(PuppetError, match="parameter 'a'"):
            compiler.environment(FolderTree(tmp_path / "changed")).compile(Node("a"))


def test_a_type_alias_cannot_keep_one_nodes_values_for_the_next():
    with pytest.raises(PuppetError, match="The alias Me may hold only types and literal values"):
        compiled("type Me = Enum[$trusted['certname']] notice('a' =~ Me)")
