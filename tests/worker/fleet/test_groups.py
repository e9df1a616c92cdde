import hashlib
import time

import orjson

from muster_model.groups import NODE_GROUPS
from muster_model.groups.hierarchy import Hierarchy
from muster_proto.messages import Failure
from muster_proto.wire.packing import unpack
from tests.support.worker import Asker

CODE = {
    "manifests/site.pp": """
        class web ($word = 'web') { notify { 'web': message => "${word}!" } }
        class broken ($word) { fail("I don't like ${word}") }
        notify { "site of ${environment}": }
    """
}
WEB = {"rule": "facts.role = web", "classes": ["web"]}


def store(origin, **groups):
    document = orjson.dumps(Hierarchy.read(groups).to_json())
    origin.groups[version := hashlib.sha256(document).hexdigest()] = document
    return version


def deploy(origin, **groups):
    for environment in ("production", "feature"):
        origin.fleet.grouped_environments[environment].version = origin.store(CODE)
    origin.fleet.grouped_environments[NODE_GROUPS].version = store(origin, **groups)
    origin.fleet.number += 1


def test_a_node_moves_in_with_its_fact_and_a_change_recompiles_only_the_groups_nodes(origin, worker, node):
    deploy(origin, web=WEB)
    other = Asker(origin, "db1.example.com")
    assert (node.ask(worker), other.ask(worker), node.notices) == ("compiled", "compiled", ["site of production"])
    node.facts["role"] = "web"
    assert (node.ask(worker), node.notices) == ("compiled", ["site of production", "web"])
    assert (node.ask(worker), worker.was_at_once) == ("unchanged", True)
    deploy(origin, web=WEB | {"classes": {"web": {"word": "new"}}}, idle={"rule": "*"})
    assert (other.ask(worker), node.ask(worker)) == ("unchanged", "compiled")
    assert orjson.loads(other.record.origins) == {"groups": ["idle"]}


def test_a_rollout_gives_its_groups_to_the_pinned_nodes_alone(origin, worker, node):
    deploy(origin)
    version = store(origin, web=WEB | {"rule": "*"})
    origin.fleet.grouped_environments[NODE_GROUPS].pins.add(version=version, nodes=["web1.example.com"])
    other = Asker(origin, "web2.example.com")
    node.ask(worker), other.ask(worker)
    assert ("web" in node.notices, node.record.groups, "web" in other.notices) == (True, version, False)


def test_without_the_orchestrator_a_worker_classifies_from_its_disk_or_not_at_all(origin, new_worker, node):
    deploy(origin, web=WEB)
    node.ask(first := new_worker())
    assert [path.stat().st_mode & 0o777 for path in (first.folder / "groups").iterdir()] == [0o600]
    origin.up, node.facts["role"] = False, "web"
    second = new_worker(first.folder)
    assert (node.ask(second), node.notices[-1]) == ("compiled", "web")

    origin.up = True
    deploy(origin, other=WEB)
    second.state.offer(origin.state())
    origin.up = False
    assert (node.ask(second), node.answer.failure.cause) == ("failed", Failure.UNAVAILABLE)


def test_a_pin_to_a_branch_ends_by_the_workers_clock_and_sends_a_puppet_agent_home(origin, worker, node, monkeypatch):
    deploy(origin)
    until = time.time() + 600
    origin.fleet.branch_pins.add(environment="feature", until=until, home="production", nodes=["web1.example.com"])
    node.ask(worker)
    assert node.notices == ["site of feature"]
    monkeypatch.setattr(time, "time", lambda: until + 1)
    node.ask(worker, environment="feature")
    assert node.notices == ["site of production"]


def test_a_conflict_fails_a_node_that_has_a_receipt_too(origin, worker, node):
    deploy(origin, a={"rule": "*", "variables": {"x": 1}}, b={"rule": "facts.role", "variables": {"x": 2}})
    node.ask(worker)
    node.facts["role"] = "web"
    assert (node.ask(worker), node.answer.failure.cause) == ("failed", Failure.CODE)
    assert "the group 'a' and the group 'b'" in node.answer.failure.message


def test_a_secret_is_hidden_as_a_decrypted_one_is(origin, worker, node):
    secret = {"word": {"$secret": "correct horse"}}
    deploy(origin, web={"rule": "*", "classes": {"web": secret}})
    node.ask(worker)
    assert "correct horse" in unpack(node.record.compilation.secrets)
    deploy(origin, web={"rule": "*", "classes": {"broken": secret}})
    assert node.ask(worker) == "failed"
    assert "I don't like [redacted]" in node.answer.failure.message


def test_a_value_is_hidden_once_it_is_marked_although_like_nodes_were_compiled_before(origin, worker):
    nodes = [Asker(origin, f"web{number}.example.com") for number in range(4)]
    for value, hidden in (("correct horse", False), ({"$secret": "correct horse"}, True)):
        deploy(origin, web={"rule": "*", "classes": {"web": {"word": value}}})
        for node in nodes:
            node.ask(worker)
            assert ("correct horse" in unpack(node.record.compilation.secrets)) == hidden


def test_like_nodes_each_get_their_own_groups_variable(origin, worker):
    names = [f"web{number}.example.com" for number in range(4)]
    deploy(origin, **{name: {"pinned": [name], "variables": {"tier": f"tier {name}"}} for name in names})
    origin.fleet.grouped_environments["production"].version = origin.store({"manifests/site.pp": "notify { $tier: }"})
    for name in names:
        node = Asker(origin, name)
        node.ask(worker)
        assert node.notices == [f"tier {name}"]
