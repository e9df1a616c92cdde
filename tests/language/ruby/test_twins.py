"""Twins are put in place of stand-in files here. `public_twins.py` compares them with the real ones."""

import hashlib

import pytest

from muster_language.ruby.twins import TWINS


@pytest.fixture
def stdlib(site, monkeypatch):
    for (name, _), twin in list(TWINS.items()):
        site.legacy(name, "'in Ruby'")
        content = site.files[f"modules/m/lib/puppet/parser/functions/{name}.rb"].encode()
        monkeypatch.setitem(TWINS, (name, hashlib.sha256(content).hexdigest()), twin)
    return site


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("pick(undef, '', false, 1)", False),
        ("pick('', [], 'a')", []),
        ("has_key({a => undef}, a)", True),
        ("has_key({a => 1}, 'A')", False),
        ("merge({a => {b => 1}, c => 2}, undef, '', {a => {d => 3}})", {"a": {"d": 3}, "c": 2}),
        ("deep_merge({a => {b => 1}, c => [2]}, {a => {d => 3}, c => [4]})", {"a": {"b": 1, "d": 3}, "c": [4]}),
        ("fqdn_rotate([a, b, c, d, e])", ["c", "d", "e", "a", "b"]),
        ("fqdn_rotate([a, b, c, d, e], seed, more)", ["d", "e", "a", "b", "c"]),
    ],
)
def test_plain_calls_do_not_reach_ruby(stdlib, call, value):
    assert stdlib.evaluate(call, fqdn="a.example.com") == value


@pytest.mark.parametrize(
    "call",
    [
        "pick(undef, '')",
        "pick(/a/, 1)",
        "has_key({1 => a}, '1')",
        "has_key([a], a)",
        "merge({a => File['/a']})",
        "merge({}) |$a, $b| { 1 }",
        "deep_merge({a => 1})",
        "deep_merge({}, [])",
        "fqdn_rotate('text')",
        "fqdn_rotate([a, b], 1.5)",
    ],
)
def test_any_other_call_is_left_to_ruby(stdlib, call):
    assert stdlib.evaluate(call, fqdn="a.example.com") == "in Ruby"


def test_an_edited_file_has_no_twin(stdlib):
    stdlib.files["modules/m/lib/puppet/parser/functions/pick.rb"] += "# edited\n"
    assert stdlib.evaluate("pick(1)") == "in Ruby"


def test_a_twin_s_file_and_facts_count_as_read(stdlib):
    stdlib.evaluate("fqdn_rotate([a, b])", fqdn="a.example.com")
    assert ("fqdn",) in stdlib.reads.facts
    assert ("file", "modules/m/lib/puppet/parser/functions/fqdn_rotate.rb") in stdlib.reads.files


def test_asking_whether_there_is_a_fact_reads_no_other(stdlib):
    assert stdlib.evaluate("[$facts.has_key(kernel), $facts.has_key(absent), has_key($os, release)]") == [
        True,
        False,
        True,
    ]
    assert stdlib.reads.facts == {("kernel",), ("absent",)}
    assert stdlib.evaluate("$facts.has_key(1)") == "in Ruby"


def test_a_merge_leaves_its_arguments_alone(stdlib):
    assert stdlib.evaluate("$a", "$a = {b => {c => 1}}\n$merged = deep_merge($a, {b => {d => 2}})") == {"b": {"c": 1}}
