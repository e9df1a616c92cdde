"""After any change, what the cache answers equals a fresh compile."""

import random
from collections import Counter

import orjson
import pytest

from muster_language.code.node import Node
from muster_language.code.settings import Settings
from muster_language.code.tree import FolderTree
from muster_language.compiler import Compiler
from muster_language.errors import PuppetError
from tests.support.repos import write_files
from tests.support.worker import Asker

SITE = """
    class classified ($word) { notify { 'classified': message => $word } }
    include app
    notify { 'site': message => "${facts['os']['name']} ${facts.dig('disks', 'sda')}" }
    notify { 'variables': message => [getvar('maybe'), getvar('zone')] }
    if $facts['mode'] == 'all' { notify { 'every disk': message => String($facts['disks']) } }
    if $facts['mode'] == 'lax' { notify { 'unknown': message => "${nothing}" } }
    if defined('extra') { include extra }
"""
APP = """
    class app (String $word = 'default', Hash $table = {}) {
      notify { 'hiera': message => [$word, $table, lookup('list', undef, 'unique', [])] }
      notify { 'erb': message => template('app/page.erb') }
      notify { 'epp': message => epp('app/page.epp') }
      notify { 'functions': message => [app::modern(), legacy(), app::plain()] }
      file { '/tree': source => 'puppet:///modules/app/tree', recurse => true }
      notify { 'first found': message => file('app/optional', 'app/tree/a') }
    }
"""
HIERA = """
    version: 5
    hierarchy:
      - {name: node, path: "nodes/%{trusted.certname}.yaml"}
      - {name: system, path: "%{facts.os.name}.yaml"}
      - {name: parts, glob: "parts/*.yaml"}
      - {name: common, path: common.yaml}
"""
MODERN = """
    require_relative '../../../app_helper'
    Puppet::Functions.create_function(:'app::modern') do
      def modern
        found = call_function('lookup', 'from_ruby', {'default_value' => 0})
        ["@", AppHelper::WORD, closure_scope['facts']['ruby_fact'], found]
      end
    end
"""
LEGACY = """
    Puppet::Parser::Functions.newfunction(:legacy, type: :rvalue) do |_|
      ['@', exist?('legacy_fact') && lookupvar('legacy_fact')]
    end
"""
SHADOW = "Puppet::Functions.create_function(:legacy) { def legacy; 'shadow @'; end }"
DATA = "{app::word: '@ %{facts.in_data}', list: ['@'], from_ruby: '@', app::table: {'@': 1}}"
NEEDED = {
    "manifests/site.pp": SITE + "# @",
    "environment.conf": "modulepath = site:modules\n# @",
    "hiera.yaml": HIERA,
    "modules/app/manifests/init.pp": APP + "# @",
    "modules/app/templates/page.erb": "@ <%= @erb_fact %> <%= @facts['os']['family'] %> <%= scope['maybe'] rescue 0 %>",
    "modules/app/templates/page.epp": "@ <%= $facts['epp_fact'] %>",
    "modules/app/functions/plain.pp": "function app::plain() { '@' }",
    "modules/app/lib/puppet/functions/app/modern.rb": MODERN,
    "modules/app/lib/app_helper.rb": "module AppHelper; WORD = '@'; end",
    "modules/app/lib/puppet/parser/functions/legacy.rb": LEGACY,
    "modules/app/files/tree/a": "@",
}
OPTIONAL = {
    **dict.fromkeys(["data/common.yaml", "data/one.yaml", "data/two.yaml", "data/parts/a.yaml"], DATA),
    **dict.fromkeys(["data/nodes/web0.example.com.yaml", "data/nodes/unrelated.yaml"], DATA),
    **dict.fromkeys(["README", "modules/app/files/optional", "modules/app/files/tree/deep/b"], "@"),
    "modules/app/files/unused": "@",
    "manifests/zz.pp": "notify { 'another manifest @': }",
    "modules/extra/manifests/init.pp": "class extra { notify { 'extra @': } }",
    "site/extra/manifests/init.pp": "class extra { notify { 'shadowing extra @': } }",
    "site/shadow/lib/puppet/functions/legacy.rb": SHADOW,
}
FACTS = ["os.name", "os.family", "os.unread", "disks.sda", "disks.sdb", "maybe", "mode", "uptime"]
FACTS += ["erb_fact", "epp_fact", "ruby_fact", "legacy_fact", "in_data"]
WORDS = ["one", "two", "all", "lax"]


class World:
    def __init__(self, seed, origin, classifier_output):
        self.random, self.origin, self.classifier_output = random.Random(seed), origin, classifier_output
        self.files = {path: self.written(text) for path, text in NEEDED.items()}
        self.nodes = [Asker(origin, f"web{number}.example.com") for number in range(2)]
        for node in self.nodes:
            node.facts = {"os": {"name": "one"}, "disks": {}}
        self.strict = False
        self.change_classification()
        origin.deploy(self.files)

    def written(self, text):
        word = self.random.choice(WORDS)
        return "".join(
            word if each == "@" and not text[at + 1 : at + 2].isalpha() else each for at, each in enumerate(text)
        )

    def change_fact(self):
        *outer, name = self.random.choice(FACTS).split(".")
        facts = self.random.choice(self.nodes).facts
        holder = facts[outer[0]] if outer else facts
        holder.pop(name, None)
        if self.random.random() < 0.8:
            holder[name] = self.random.choice(
                WORDS if name in ("name", "in_data") else [*WORDS, 1, 1.0, True, {"a": 1}]
            )

    def change_file(self):
        path, text = self.random.choice([*NEEDED.items(), *OPTIONAL.items()])
        if path in OPTIONAL and path in self.files and self.random.random() < 0.5:
            del self.files[path]
        else:
            self.files[path] = self.written(text)
        self.origin.deploy(self.files)

    def change_classification(self):
        classes = self.random.choice([{}, {"classified": {"word": self.random.choice(WORDS)}}])
        self.classification = {"classes": classes, "parameters": {"zone": self.random.choice(WORDS)}}
        self.classifier_output.write_bytes(orjson.dumps(self.classification))

    def change_setting(self):
        self.strict = not self.strict

    def change(self):
        changes = [self.change_fact, self.change_file, self.change_classification, self.change_setting]
        self.random.choices(changes, [10, 10, 1, 1])[0]()

    def fresh(self, node):
        """From a compiler that has seen nothing else, on a plain folder."""
        tree = FolderTree(write_files(self.origin.new_folder(), self.files))
        with Compiler() as compiler:
            subject = Node(node.codec.credentials.identity.name, node.facts, **self.classification)
            try:
                compiled = compiler.environment(tree, Settings(puppet=8 if self.strict else 7)).compile(subject)
            except PuppetError:
                return None
        return orjson.dumps({"catalog": compiled.catalog, "sources": compiled.sources, "secrets": []})


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 40), *(pytest.param(seed, 200, marks=pytest.mark.slow) for seed in (1, 2, 3))]
)
def test_the_cached_answer_equals_a_fresh_compile_after_every_change(seed, steps, origin, new_worker, tmp_path):
    classifier = tmp_path / "classifier"
    classifier.write_text(f"#!/bin/sh\ncat {tmp_path}/output\n")
    classifier.chmod(0o755)
    world, results = World(seed, origin, tmp_path / "output"), Counter()
    workers = {
        strict: [new_worker(classifier=classifier, strict=strict, requests_per_minute=0) for _ in range(2 - strict)]
        for strict in (False, True)
    }
    for step in range(steps):
        world.change()
        for node in world.random.sample(world.nodes, world.random.choice([1, 1, 2])):
            if world.random.random() < 0.15:
                node.receipt = None
            result = node.ask(world.random.choice(workers[world.strict]))
            results[node.record.error.partition("\n")[0] or result] += 1
            answered = None if result == "failed" else orjson.dumps(node.document)
            assert answered == world.fresh(node), f"step {step}: {result} {node.record.error}"
    assert min(results["compiled"], results["unchanged"]) >= steps / 8, results
