"""A Hiera backend whose options name the node is asked about all of a replay's keys at once."""

import json

import pytest

from muster_language import Node
from muster_language.ruby.process import RubyProcess
from muster_model.sharing import Method

KEYS = [f"key{number}" for number in range(12)]
BACKEND = """
    Puppet::Functions.create_function(:'lib::backend') do
      def backend(key, options, context)
        return context.cached_value(key) if context.cache_has_key(key)

        data = context.cached_file_data(options['path']) { |text| JSON.parse(text) }
        (%s) if options['host'] == 'web3' && key == 'key7'
        data.key?(key) || $found ? context.cache(key, 'found') : context.not_found
      end
    end"""
FOR_ONE_KEY = {
    "nothing": "nil",
    "a value": "return 'own'",
    "undef": "return nil",
    "a failure": "raise 'broken'",
    "a warning": "Puppet.warning('odd')",
    "a fact": "return 'own' if closure_scope['facts']['size'] == 2",
    "another file": "File.exist?(options['path'] + '.more')",
    "a variable": "ENV['HOME']",
    "a program": "File.write(File.join(options['outside'], 'ran'), 'x', mode: 'a')",
    "a global": "$found = true",
    "its own state": "@seen = true",
    "its data": "data['key9'] = 1",
    "its options": "options['host'] = 'web1'",
    "more code": "require 'puppet_x/lib/helper'",
}


def deployed(pair, behaviour, own_data=None):
    options = {"host": "%{trusted.hostname}", "outside": str(pair.outside)}
    levels = [
        {"name": "node", "data_hash": "json_data", "path": "%{trusted.hostname}.json"},
        {"name": "ruby", "lookup_key": "lib::backend", "path": "ruby.json", "options": options},
    ]
    lookups = f"{KEYS}.map |$key| {{ lookup($key, undef, undef, '-') }}"
    pair.sharing.__init__()
    pair.deploy(
        {
            "hiera.yaml": json.dumps({"version": 5, "hierarchy": levels}),
            "data/ruby.json": '{"key10": 1}',
            "data/web3.json": json.dumps(own_data or {}),
            "modules/lib/lib/puppet/functions/lib/backend.rb": BACKEND % behaviour,
            "modules/lib/lib/puppet_x/lib/helper.rb": "module Helper; end",
            "modules/role/manifests/web.pp": f"class role::web {{ notify {{ a: message => {lookups} }} }}",
        }
    )
    for number in (1, 2):
        pair.compile(web(number))
    return pair


def web(number):
    return Node(f"web{number}.example.com", {"size": 2})


def test_the_keys_that_it_lacks_cost_one_request(kept_pair, monkeypatch):
    pair, sent, send = deployed(kept_pair, "nil"), [], RubyProcess.send
    monkeypatch.setattr(RubyProcess, "send", lambda process, line: (sent.append(line), send(process, line)))
    pair.shared.compile(web(4), pair.fleet)
    calls = [line for line in sent if b'["call"' in line]
    assert pair.sharing.method is Method.SHARED
    assert [key for key in KEYS[4:] if any(f'["{key}"'.encode() in line for line in calls)] == ["key10"]


@pytest.mark.parametrize("behaviour", FOR_ONE_KEY.values(), ids=FOR_ONE_KEY)
def test_what_it_does_for_one_key_of_one_node_is_as_in_a_plain_compile(kept_pair, behaviour):
    pair = deployed(kept_pair, behaviour)
    pair.compile(web(3))
    pair.compile(web(4))
    assert pair.sharing.method is Method.SHARED


@pytest.mark.parametrize("name", ["a failure", "a warning", "another file", "a program", "a global", "its data"])
def test_a_key_that_the_node_never_asks_it_for_leaves_no_mark(kept_pair, name):
    (kept_pair.outside / "ran").unlink(missing_ok=True)
    compiled = deployed(kept_pair, FOR_ONE_KEY[name], {"key7": "first"}).compile(web(3))
    assert compiled.catalog["resources"][-1]["parameters"]["message"] == [*"-------", "first", *"--", "found", "-"]
    assert not (kept_pair.outside / "ran").exists()
