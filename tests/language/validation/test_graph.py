from xml.etree import ElementTree

import pytest

from muster_language.validation.drawing import as_dot, as_svg, picture_of
from muster_language.validation.graph import graph_errors
from muster_model.graph import Graph


@pytest.fixture
def catalog(repo):
    return lambda site: repo({"manifests/site.pp": site}).compile().catalog


def test_a_cycle_is_told_step_by_step_with_places(catalog):
    site = """\
        class a { notify { 'one': require => Notify['two'] } }
        class b { notify { 'two': } }
        include a, b
        Class['a'] -> Class['b']
    """
    [error] = graph_errors(catalog(site))
    assert str(error).splitlines() == [
        "manifests/site.pp:1: These resources wait for each other: "
        "Notify[one] -> Class[A] -> Class[B] -> Notify[two] -> Notify[one]",
        "  Notify[one] is inside Class[A] (manifests/site.pp:1)",
        "  Class[A] is before Class[B]",
        "  Class[B] contains Notify[two] (manifests/site.pp:2)",
        "  Notify[one] requires Notify[two] (manifests/site.pp:1)",
    ]


@pytest.mark.parametrize(
    "site",
    [
        "notify { 'a': require => Notify['a'] }",
        "class a { notify { 'a': require => Class['a'] } } include a",
        "define d { notify { $title: } } d { 'x': subscribe => Notify['x'] }",
        "stage { 'first': before => Stage['main'] } notify { 'late': } "
        "class a { notify { 'early': require => Notify['late'] } } class { 'a': stage => 'first' }",
        "file { '/a/b/c': } -> notify { 'n': } -> file { 'top': path => '/a' }",
        "file { '/a': owner => 'u' } -> notify { 'n': } -> user { 'u': }",
        "user { 'u': gid => 50 } -> notify { 'n': } -> group { 'g': gid => 50 }",
        "exec { '/bin/tool --now': } -> notify { 'n': } -> file { '/bin/tool': }",
        "file { '/a': alias => 'x', require => Notify['n'] } notify { 'n': require => File['x'] }",
    ],
)
def test_containment_stages_aliases_and_automatic_relationships_count(catalog, site):
    [error] = graph_errors(catalog(site))
    assert "wait for each other" in str(error)


@pytest.mark.parametrize(
    "site",
    [
        "file { '/a/b': } -> file { '/a': }",
        "class a { include b } class b { notify { 'n': require => Class['a'] } } include a",
        "class a { notify { 'a': } } include a notify { 'b': require => Class['a'] }",
        "file { '/a': owner => '0' } -> notify { 'n': } -> user { '0': }",
    ],
)
def test_what_puppet_can_apply_has_no_errors(catalog, site):
    assert graph_errors(catalog(site)) == []


def test_a_missing_dependency_gets_a_hint(catalog):
    document = catalog("package { 'nginx': } service { 'nginx': }")
    document["resources"][-1]["parameters"] = {"require": "Package[ngnix]"}
    assert [str(error) for error in graph_errors(document)] == [
        "manifests/site.pp:1: Service[nginx] requires Package[ngnix], which is not declared\n"
        "Did you mean Package[nginx]?"
    ]


def test_titles_stay_text_in_pictures(catalog):
    picture = picture_of(Graph(catalog(r"""notify { '<script>"\\': } -> notify { "a\nb": }""")))
    assert r'"Notify[<script>\"\\]" -> "Notify[a\\nb]"' in as_dot(picture, "node")
    texts = [each.text for each in ElementTree.fromstring(as_svg(picture, "<")).findall(".//{*}text")]
    assert 'Notify[<script>"\\]' in texts


def test_folded_classes_take_over_relationships_and_cycles_are_marked(catalog):
    site = (
        "class a { notify { 'a': } } class b { notify { 'b': } } include a, b Notify['a'] -> Notify['b'] -> Notify['a']"
    )
    picture = picture_of(Graph(catalog(site)), classes_only=True)
    assert "Notify[a]" not in picture.boxes
    assert {arrow[:2] for arrow in picture.arrows if arrow.in_cycle} == {
        ("Class[A]", "Class[B]"),
        ("Class[B]", "Class[A]"),
    }


def test_a_long_cycle_is_cut_short(catalog):
    [error] = graph_errors(
        catalog('Integer[1, 500].each |$n| { notify { "${$n}": before => Notify["${$n % 500 + 1}"] } }')
    )
    assert str(error).endswith("and 440 more steps")
