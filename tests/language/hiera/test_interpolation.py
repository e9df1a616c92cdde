import json

import pytest

from muster_language.code.settings import Settings
from muster_language.errors import PuppetError

OTHERS = "number: 5\ntable: {a: [x, ~], b.c: dotted}\npercent: \"%{literal('%')}{kernel}\"\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("%{ facts.os.release.major }/%{::kernel}", "12/Linux"),
        ("%{}%{::}%{unknown}%{facts.no.such}", ""),
        ("%{trusted.certname}", "web1.example.com"),
        ("%{lookup('number')}", "5"),
        ("%{alias('number')}", 5),
        ("%{alias('absent')}", ""),
        ("%{lookup('table.a')}", '["x", nil]'),
        ("""%{hiera('table."b.c"')}""", "dotted"),
        ("%{alias('percent')}", "%{kernel}"),
        ("%{lookup('percent')}", "Linux"),
        ("%{unclosed", "%{unclosed"),
    ],
)
def test_text_is_filled_in(repo, text, value):
    assert repo(high=f"k: {json.dumps(text)}", low=OTHERS).lookup("k") == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x%{alias('number')}", "high.yaml:1:1: An alias must be the whole"),
        ("%{upcase('a')}", "no interpolation function 'upcase'"),
        ("%{kernel.name}", "is not a hash"),
        ("%{lookup('back')}", "k -> back -> k"),
    ],
)
def test_a_bad_interpolation_is_refused(repo, text, message):
    with pytest.raises(PuppetError, match=message):
        repo(high=f"k: {json.dumps(text)}", low="back: \"%{lookup('k')}\"").lookup("k")


def test_strict_refuses_an_unknown_variable_in_data_but_not_in_the_hierarchy(repo):
    files = {"hiera.yaml": "version: 5\nhierarchy: [{name: A, paths: ['%{role}.yaml', low.yaml]}]"}
    code = repo(files, Settings(puppet=8), low="good: 1\nbad: '%{role}'")
    assert code.lookup("good") == 1
    with pytest.raises(PuppetError, match="'role' is interpolated, but is not defined"):
        code.lookup("bad")


@pytest.mark.parametrize(
    "item", ["\"%{{lookup('k{0}')}}%{{lookup('k{0}')}}\"", "[\"%{{alias('k{0}')}}\", \"%{{alias('k{0}')}}\"]"]
)
def test_interpolations_that_double_each_other_are_refused(repo, item):
    lines = ["k0: x"] + [f"k{n + 1}: {item.format(n)}" for n in range(40)]
    with pytest.raises(PuppetError, match="expands to more than"):
        repo(high="\n".join(lines)).lookup("k40")


def test_a_long_chain_of_lookups_is_refused(repo):
    lines = [f"k{n}: \"%{{lookup('k{n + 1}')}}\"" for n in range(100)]
    with pytest.raises(PuppetError, match="nested more than 50 deep"):
        repo(high="\n".join(lines)).lookup("k0")
