"""A replay skips the lookups that a Ruby backend would answer as before, unless they may affect each other."""

import json

import pytest

from muster_language import Node
from muster_language.hiera.lookup import Hiera
from muster_model.sharing import Method

BACKEND = """
    Puppet::Functions.create_function(:'lib::backend') do
      def backend(key, options, context)
        data = context.cached_file_data(options['path']) { |text| JSON.parse(text) }
        context.not_found if key == 'lookup_options'
        %s
      end
    end"""
USUAL = "data.key?(key) ? context.cache(key, context.interpolate(data[key])) : context.not_found"
DATA = {
    "fixed": "same",
    "own": "%{facts.size}",
    "local": "%{mine}",
    "pale": "p",
    "dark": "d",
    "alias": "%{lookup('own')}",
}
PART = "define role::part($mine, $key) { notify { $title: message => lookup($key, undef, undef, '-') } }"
CODE = """
    class role::web {
      notify { 'first': message => lookup('absent', undef, undef, '-') }
      role::part { %s }
    }"""
BEHAVIOURS = {
    "its own key": USUAL,
    "no cache": "data.key?(key) ? context.interpolate(data[key]) : context.not_found",
    "a count": "context.cache('count', (context.cached_value('count') || 0) + 1)",
    "the last key": "context.cached_value('last').tap { context.cache('last', key) } || 'none'",
    "all at once": "all = data.except('alias')\n"
    "context.cache_all(context.interpolate(all)) unless context.cache_has_key('fixed')\n"
    "context.cached_value(key)",
    "its entries": "context.cache(key, context.cached_entries.to_a.map(&:first).join)",
    "a remembered miss": "return 'again' if context.cache_has_key(key)\ncontext.cache(key, nil)\ncontext.not_found",
    "one node's foreign key": "context.cache('fixed', 'odd') if key == 'dark'\n"
    f"return context.cached_value(key) if context.cache_has_key(key)\n{USUAL}",
    "a miss by scope": "context.interpolate('%{mine}') == 'x' ? 'hit' : context.not_found",
    "a variable of its own": "@count = (@count || 0) + 1",
}
PARTS = {
    "apart": "a: mine => x, key => own; b: mine => y, key => fixed; c: mine => z, key => alias",
    "twice": "a: mine => $::size, key => local; b: mine => y, key => local",
    "chosen first": "a: mine => x, key => $::shade; b: mine => y, key => dark; c: mine => y, key => fixed",
    "chosen last": "a: mine => x, key => local; b: mine => y, key => {pale => own, dark => local}[$::shade]",
}


def deploy(pair, behaviour, parts):
    level = {"name": "ruby", "lookup_key": "lib::backend", "paths": ["%{trusted.hostname}.json", "ruby.json"]}
    pair.sharing.__init__()
    pair.deploy(
        {
            "hiera.yaml": json.dumps({"version": 5, "hierarchy": [level]}),
            "data/ruby.json": json.dumps(DATA),
            "data/web9.json": '{"fixed": "its own"}',
            "modules/lib/lib/puppet/functions/lib/backend.rb": BACKEND % behaviour,
            "modules/role/manifests/part.pp": PART,
            "modules/role/manifests/web.pp": CODE % parts,
        }
    )
    for number in (1, 2):
        pair.compile(web(number))


def web(number, shade="pale"):
    return Node(f"web{number}.example.com", {"size": number, "shade": shade})


def test_only_the_lookups_that_read_what_differs_run_again(kept_pair, monkeypatch):
    deploy(kept_pair, USUAL, "a: mine => x, key => own; b: mine => y, key => fixed; c: mine => y, key => nil")
    lookup, names = Hiera.lookup, []
    monkeypatch.setattr(Hiera, "lookup", lambda *given: names.append(given[2]) or lookup(*given))
    kept_pair.shared.compile(web(3), kept_pair.fleet)
    assert (kept_pair.sharing.method, names) == (Method.SHARED, ["absent", "own"])


@pytest.mark.parametrize("behaviour", BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_whatever_a_backend_keeps_each_node_gets_what_a_plain_compile_gives(kept_pair, behaviour):
    for parts in PARTS.values():
        deploy(kept_pair, behaviour, parts)
        for node in (web(3), web(4, "dark"), web(9), web(5, "dark"), web(6)):
            assert not isinstance(kept_pair.compile(node), str)


def test_a_deploy_reaches_each_lookup_that_passed_over_the_changed_file(kept_pair):
    deploy(kept_pair, USUAL, "a: mine => x, key => nil; b: mine => y, key => new")
    kept_pair.deploy({"data/ruby.json": json.dumps(DATA | {"new": "here"})})
    assert kept_pair.compile(web(3)).catalog["resources"][-1]["parameters"]["message"] == "here"


def test_the_lookups_of_one_key_run_together_and_the_rest_is_still_shared(kept_pair):
    deploy(kept_pair, USUAL, PARTS["twice"])
    assert [each["parameters"]["message"] for each in kept_pair.compile(web(3)).catalog["resources"][-2:]] == ["3", "3"]
    assert kept_pair.sharing.method is Method.SHARED


def test_a_file_stays_in_the_read_set_for_a_skipped_lookup_that_passed_over_it(kept_pair):
    by_initial = "File.exist?(options['path'] + key[0])\ncontext.not_found"
    deploy(kept_pair, by_initial, "a: mine => x, key => $::shade; b: mine => y, key => plain")
    kept_pair.sharing.forget()
    kept_pair.compile(web(3))
    assert any(path == "data/ruby.jsonp" for _, path in kept_pair.compile(web(4, "dark")).reads.files)
    assert kept_pair.sharing.method is Method.SHARED
