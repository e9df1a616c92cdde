import hashlib

import pytest

from muster_language.code.reads import replay
from muster_language.code.tree import SnapshotTree
from muster_language.node import Node
from tests.support.catalogs import FACTS, compiled, environment_of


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
        ("$facts.keys", {()}),
        ("[$facts][0]['kernel']", {()}),
    ],
)
def test_only_the_facts_that_are_used_are_read(expression, paths):
    code = f"function family(Hash $all) {{ $all['os']['family'] }} notify {{ 'it': message => {expression} }}"
    assert compiled(code).reads.facts == paths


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


def test_a_file_outside_the_code_is_read_anew_and_makes_the_catalog_uncacheable(tmp_path):
    outside = tmp_path / "outside"
    with environment_of(f"notify {{ 'it': message => file('{outside}') }}") as environment:
        for text in ("one", "two"):
            outside.write_text(text)
            result = environment.compile(Node("a"))
            assert result.catalog["resources"][-1]["parameters"] == {"message": text}
            assert result.reads.uncacheable == (f"it reads {outside}, which is outside the code",)


def test_a_generator_makes_the_catalog_uncacheable():
    assert compiled("notice(generate('/bin/echo', 'a'))").reads.uncacheable == ("it runs /bin/echo",)
