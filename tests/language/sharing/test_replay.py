"""What a replay follows, and what makes it give way to a plain compile."""

import json
import random
from dataclasses import replace

import pytest

from muster_language import Node
from muster_language.sharing import recorder, sharing
from muster_language.sharing.revision import Revision
from muster_model.sharing import Method
from tests.support.sharing import FILES, RUBY_SNIPPETS, SNIPPETS, filled, random_node

ROLE = "modules/role/manifests/web.pp"
HOST, SHADE = "$trusted['hostname']", "$::shade"
EVERY = SNIPPETS | RUBY_SNIPPETS
UNSHARED_BY_NAME = {
    *("chosen end", "other spelling", "tag call", "define that is tagged", "read attribute", "defaults"),
    *("realize", "overridden twice", "short secret"),
}
"""With a node's name in them, these fail or give each node a catalog of another shape."""


@pytest.fixture
def pair(kept_pair):
    """It has no traces, but its Ruby is warm."""
    kept_pair.sharing.__init__()
    kept_pair.deploy({ROLE: "class role::web {}", "data/nodes/web3.example.com.json": None})
    kept_pair.compile(web(0))
    return kept_pair


def web(number, **facts):
    name = f"web{number}.example.com"
    usual = {"colour": "red", "shade": "pale", "size": 2, "disks": ["sda"], "networking": {"fqdn": name}, "extra": {}}
    return Node(name, usual | facts, parameters={"team": "ops"})


def deploy(pair, code):
    pair.deploy({ROLE: f"class role::web {{\n{code}\n}}"})


def methods(pair, *nodes):
    return [pair.compile(node) and pair.sharing.method for node in nodes]


@pytest.mark.parametrize("name", EVERY)
def test_nodes_that_differ_in_name_share_a_compile(pair, name):
    deploy(pair, filled(EVERY[name], "one", HOST, HOST))
    _, method = methods(pair, web(2), web(3))
    assert (method is Method.SHARED) is (name not in UNSHARED_BY_NAME), pair.sharing.reason


@pytest.mark.parametrize("name", EVERY)
def test_values_that_steer_or_collide_give_what_a_plain_compile_gives(pair, name):
    deploy(pair, filled(EVERY[name], "one", SHADE, "$facts['colour']"))
    chance = random.Random(name)
    for shade in ("pale", "dark", "red", "blue", "red", "pale"):
        node = random_node(chance, "web")
        pair.compile(replace(node, facts=node.facts | {"shade": shade}))


def test_only_the_statements_that_read_what_differs_run_again(pair):
    calls = []
    pair.shared.compiler.functions = pair.plain.compiler.functions = {
        "seen": lambda scope, given, block: calls.append(*given)
    }
    try:
        deploy(pair, "seen('fixed') $big = $facts['size'] > 1 seen($big) seen($facts['size'])")
        pair.compile(web(2))
        calls.clear()
        pair.shared.compile(web(3, size=4), pair.fleet)
    finally:
        pair.shared.compiler.functions = pair.plain.compiler.functions = {}
    assert calls == [4]


def test_each_shape_of_catalog_gets_a_trace_of_its_own(pair):
    deploy(pair, "if $facts['size'] > 4 { notify { 'big': } }")
    found = methods(pair, web(2), web(3, size=8), web(4), web(5, size=8))
    assert found == [Method.RECORDED, Method.RECORDED, Method.SHARED, Method.SHARED]


def test_a_trace_outlasts_a_deploy_of_data_and_templates(pair):
    deploy(pair, "notify { 'a': message => [lookup('word'), epp('lib/page.epp', { 'word' => 'x' })] }")
    pair.compile(web(2))
    pair.deploy(
        {
            "data/nodes/web3.example.com.json": json.dumps({"word": "own"}),
            "modules/lib/templates/page.epp": "<%- | $word | -%>new",
        }
    )
    compiled = pair.compile(web(3))
    assert pair.sharing.method is Method.SHARED
    assert compiled.catalog["resources"][-1]["parameters"]["message"] == ["own", "new"]


def test_a_trace_outlasts_a_deploy_that_moves_the_code_but_not_one_of_a_function(pair):
    function = "modules/lib/lib/puppet/functions/lib/shout.rb"
    deploy(pair, "notice(lib::shout('a'), module_directory('lib')) notice(lib::shout('b'))")
    pair.compile(web(2))
    pair.deploy({})
    assert methods(pair, web(3)) == [Method.SHARED]
    pair.deploy({function: FILES[function].replace("upcase", "succ")})
    assert methods(pair, web(4)) == [Method.RECORDED]
    pair.deploy({function: FILES[function]})


def test_a_message_that_names_a_manifest_names_the_deployed_one(pair):
    warn = "def warn = Puppet.warning(Puppet::Pops::PuppetStack.stacktrace.inspect)"
    function = f"Puppet::Functions.create_function(:'lib::warn') {{ {warn} }}"
    pair.deploy({"modules/lib/lib/puppet/functions/lib/warn.rb": function, ROLE: "class role::web { lib::warn() }"})
    pair.compile(web(2))
    pair.deploy({})
    assert str(pair.root) in pair.compile(web(3)).messages[-1].text
    assert pair.sharing.method is Method.SHARED


def test_a_change_outside_the_code_is_seen(pair):
    deploy(pair, "notify { 'a': message => file(\"${outside}/plain\") }")
    pair.compile(web(2))
    (pair.outside / "plain").write_text("changed")
    assert pair.compile(web(3)).catalog["resources"][-1]["parameters"]["message"] == "changed"


def test_a_program_runs_once_though_the_replay_gives_up(pair, tmp_path):
    log = tmp_path / "runs"
    deploy(pair, f"generate('/bin/sh', '-c', 'echo run >> {log}') if $facts['size'] > 4 {{ notify {{ 'big': }} }}")
    for node in (web(2), web(3, size=8), web(4)):
        pair.shared.compile(node, pair.fleet)
    assert log.read_text() == "run\n" * 3


def test_nodes_that_never_share_stop_being_recorded(pair):
    deploy(pair, "Notify { message => $trusted['hostname'] }")
    assert methods(pair, *map(web, range(70)))[-10:].count(Method.RECORDED) <= 1


def test_the_traces_stay_within_their_limit(pair, monkeypatch):
    monkeypatch.setattr(sharing, "STEP_LIMIT", 1)
    assert Method.SHARED not in methods(pair, web(2), web(3))


def test_a_compile_of_too_many_steps_leaves_no_trace(pair, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_STEPS", 20)
    deploy(pair, 'Integer[1, 30].each |$n| { notify { "n${n}": message => $::size } } include lib::red')
    assert methods(pair, web(2), web(3)) == [Method.PLAIN, Method.PLAIN]


def test_a_check_that_finds_a_difference_gives_the_plain_result_and_drops_the_trace(pair, monkeypatch):
    pair.sharing.__init__(check_every=1)
    deploy(pair, "notify { 'a': message => $trusted['hostname'] }")
    assert methods(pair, web(1), web(2), web(3)) == [Method.PLAIN, Method.RECORDED, Method.CHECKED]
    monkeypatch.setattr(Revision, "redeclare", lambda *arguments: [])
    assert methods(pair, web(4)) == [Method.MISMATCHED]
    assert pair.sharing.reason == "catalog"
    assert methods(pair, web(5)) == [Method.RECORDED]


def test_a_trace_that_has_failed_a_value_is_tried_later_for_it(pair, monkeypatch):
    deploy(pair, "notify { \"$::shade $::colour $::disks\": }\nif $::size > 4 { notify { 'large': } }")
    methods(pair, web(1), web(2, size=8, shade="dark"))
    replayed, tries = sharing._replayed, []
    monkeypatch.setattr(sharing, "_replayed", lambda *arguments: tries.append(1) or replayed(*arguments))

    def tries_for(node):
        tries.clear()
        assert methods(pair, node) == [Method.SHARED]
        return len(tries)

    assert [tries_for(web(number, size=16, disks=["sdb"])) for number in (3, 4)] == [2, 1]
