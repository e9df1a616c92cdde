"""Seeded random nodes, data and deploys: each result with sharing equals that of a plain compile."""

import json
import random

import pytest

from muster_model.sharing import Method
from tests.support.sharing import COLOURS, FILES, ROLES, RUBY_SNIPPETS, SNIPPETS, Pair, random_node, random_role

BACKEND = {"name": "ruby", "lookup_key": "lib::backend", "options": {"host": "%{trusted.hostname}"}}
SHOUT = "modules/lib/lib/puppet/functions/lib/shout.rb"
FILE_BACKEND = {"name": "keys", "lookup_key": "lib::from_file", "paths": ["%{::shade}.json", "common.json"]}
LEVELS = [{"name": "role", "path": "%{role}.json"}, {"name": "shade", "path": "%{::shade}.json"}]


def random_data(chance):
    choices = {
        "word": chance.choice([*COLOURS, "%{facts.shade}"]),
        "motto": "%{lookup('word')}",
        "table": {chance.choice(COLOURS): 1},
        "blue": [1],
        "lib::base::motto": chance.choice(COLOURS),
        "lib::server::port": 7,
        "lookup_options": {"table": {"merge": "deep"}, "motto": {"convert_to": "Sensitive"}},
    }
    return json.dumps(dict(chance.sample(list(choices.items()), chance.randint(0, 3))))


def random_change(chance, snippets, levels):
    hiera = json.loads(FILES["hiera.yaml"])
    hiera["hierarchy"][1:1] = chance.sample(levels, chance.randint(0, 1))
    role, colour = chance.choice(ROLES), chance.choice(COLOURS)
    return chance.choice(
        [
            {f"modules/role/manifests/{role}.pp": random_role(chance, role, snippets)},
            {f"data/nodes/{random_node(chance).name}.json": random_data(chance) for _ in range(15)},
            {f"data/{chance.choice([colour, role])}.json": chance.choice([random_data(chance), None])},
            {f"modules/lib/files/{colour}": chance.choice([*COLOURS, None])},
            {"modules/lib/templates/page.epp": f"<%- | $word | -%>{colour} <%= $word %>"},
            {"modules/lib/templates/page.erb": f"{colour} <%= @shade %>"},
            {"modules/lib/functions/twice.pp": f'function lib::twice($text) {{ "{colour}${{text}}" }}'},
            {SHOUT: FILES[SHOUT].replace("text.upcase", f"text + '{colour}'")},
            {"hiera.yaml": json.dumps(hiera)},
        ]
    )


def run(folder, seed, count, with_ruby, anew_every):
    chance = random.Random(seed)
    snippets = SNIPPETS | RUBY_SNIPPETS if with_ruby else SNIPPETS
    levels = [*LEVELS, BACKEND, FILE_BACKEND, FILE_BACKEND] if with_ruby else LEVELS
    puppet = chance.choice([7, 7, 8])
    with Pair(folder) as pair:
        roles = {f"modules/role/manifests/{role}.pp": random_role(chance, role, snippets) for role in ROLES}
        pair.deploy(
            roles | {f"data/nodes/{random_node(chance).name}.json": random_data(chance) for _ in range(30)}, puppet
        )
        for number in range(1, count + 1):
            if chance.random() < 0.04:
                pair.deploy(random_change(chance, snippets, levels), puppet)
            if chance.random() < 0.03:
                pair.fleet.key = chance.choice(COLOURS)
                (pair.outside / chance.choice([*COLOURS, "plain"])).write_text(chance.choice(COLOURS))
            pair.compile(random_node(chance), anew=number % anew_every == 0)
        return pair.methods


@pytest.mark.parametrize("seed", range(6))
def test_random_nodes_get_what_a_plain_compile_gives(tmp_path, seed):
    methods = run(tmp_path, seed, 100, with_ruby=seed == 0, anew_every=50)
    assert methods[Method.SHARED] >= 10


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 130))
def test_thousands_of_random_nodes_get_what_a_plain_compile_gives(tmp_path, seed):
    methods = run(tmp_path, seed, 150, with_ruby=seed % 4 == 0, anew_every=50)
    assert methods[Method.SHARED] >= 10


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 10))])
def test_random_nodes_get_what_a_plain_compile_gives_when_ruby_reads_all_the_data(tmp_path, monkeypatch, seed):
    hiera = json.loads(FILES["hiera.yaml"]) | {"defaults": {"datadir": "data", "lookup_key": "lib::from_file"}}
    monkeypatch.setitem(FILES, "hiera.yaml", json.dumps(hiera))
    methods = run(tmp_path, seed, 100, with_ruby=seed % 3 == 0, anew_every=100)
    assert methods[Method.SHARED] >= 10
