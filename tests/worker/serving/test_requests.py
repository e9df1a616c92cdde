import pytest

from muster_proto.messages import CatalogRequest, Failure, RunCommand
from muster_proto.pki.identity import Role
from muster_proto.wire.packing import compress, pack
from muster_proto.wire.sealing import Grants
from tests.support.worker import Asker

SITE = "manifests/site.pp"


def saying(text):
    return {SITE: f"notify {{ {text}: }}"}


@pytest.fixture
def classifier(tmp_path):
    def write(script):
        (tmp_path / "classifier").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "classifier").chmod(0o755)
        return tmp_path / "classifier"

    return write


def test_a_pinned_node_gets_its_version_and_the_others_keep_theirs(origin, worker, node):
    origin.deploy(saying("old"))
    origin.fleet.environments["production"].pins.add(version=origin.store(saying("new")), nodes=["web1.example.com"])
    other = Asker(origin, "web2.example.com")
    node.ask(worker), other.ask(worker)
    assert (node.notices, node.record.pinned, other.notices, other.record.pinned) == (["new"], True, ["old"], False)


def test_a_frozen_nodes_catalog_is_a_preview_and_carries_the_reason(origin, worker, node):
    origin.deploy({SITE: ""})
    origin.fleet.freezes.add(reason="an incident", everyone=True)
    node.ask(worker)
    assert (node.answer.state.freeze_reason, node.answer.preview, node.record.preview) == ("an incident", True, True)


def test_a_restarted_worker_serves_from_its_disk_but_never_from_a_state_older_than_the_nodes(origin, new_worker, node):
    origin.deploy(saying("kept"))
    node.ask(first := new_worker())
    origin.up, node.receipt = False, None
    assert node.ask(second := new_worker(first.folder)) == "compiled"
    origin.deploy(saying("missed"))
    assert (node.ask(second), node.answer.failure.cause) == ("failed", Failure.UNAVAILABLE)


def test_an_older_fleet_state_is_ignored(origin, worker):
    older = origin.state()
    origin.deploy({SITE: ""})
    worker.state.offer(origin.state())
    worker.state.offer(older)
    assert worker.state.fleet.state.number == origin.fleet.number


def test_a_node_revoked_in_a_state_that_the_worker_had_yet_to_fetch_gets_no_catalog(origin, worker, node):
    origin.deploy({SITE: ""})
    origin.fleet.revoked.append(node.codec.credentials.identity.serial)
    assert node.ask(worker) == "failed"
    assert "revoked" in node.answer.failure.message


def test_the_name_and_trusted_data_come_from_the_certificate_and_not_the_facts(origin, worker):
    origin.deploy(saying("\"${trusted['certname']} ${trusted['extensions']['pp_role']}\""))
    node = Asker(origin, extensions={"pp_role": "web"})
    node.facts = {"clientcert": "db", "trusted": {"certname": "db", "extensions": {"pp_role": "db"}}}
    node.ask(worker, node_certificate=Asker(origin, "db").codec.credentials.certificate)
    assert node.notices == ["web1.example.com web"]


def test_a_gateway_speaks_for_nodes_of_puppets_and_for_nobody_else(origin, worker, node):
    origin.deploy({SITE: ""})
    gateway, stock = origin.member(Role.GATEWAY, "one"), origin.member(Role.NODE, "old.example.com", for_puppet=True)

    def ask_for(codec):
        return worker.answer(gateway, CatalogRequest(facts=pack({}), node_certificate=codec.credentials.certificate))

    _, record = ask_for(stock)
    assert (record.node, record.result, record.through_gateway) == ("old.example.com", record.COMPILED, True)
    for other in (node.codec, origin.codec):
        assert "no gateway speaks for it" in ask_for(other)[0].failure.message


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"facts": compress(b"[]")}, "must be a JSON object"),
        ({"facts": compress(b"[" * 100 + b"]" * 100)}, "may not nest more than 32 deep"),
        ({"facts": compress(b" " * 2**23)}, "limit"),
        ({"environment": "../etc"}, "not a valid environment"),
        ({"environment": "absent"}, "No code is deployed to the environment absent"),
    ],
)
def test_a_bad_request_is_told_why(origin, worker, node, fields, message):
    origin.deploy({SITE: ""})
    assert node.ask(worker, **fields) == "failed"
    assert message in node.answer.failure.message


def test_a_flood_from_one_node_is_turned_away_and_others_are_served(origin, new_worker, node):
    origin.deploy({SITE: ""})
    worker = new_worker(requests_per_minute=1)
    assert [node.ask(worker), node.ask(worker)] == ["compiled", "failure"]
    assert Asker(origin, "web2.example.com").ask(worker) == "compiled"


def test_a_compile_past_its_deadline_is_ended(origin, new_worker, node):
    origin.deploy({SITE: "Integer[1, 99999].each |$a| { Integer[1, 99999].each |$b| { $c = $a + $b } }"})
    assert node.ask(new_worker(compile_seconds=1)) == "failed"
    assert "more than 1 seconds" in node.answer.failure.message


def test_a_compile_sees_none_of_the_workers_variables(origin, worker, node, monkeypatch):
    monkeypatch.setenv("MUSTER_TOKEN", "secret")
    origin.deploy(saying("generate('/bin/sh', '-c', 'printf x$MUSTER_TOKEN')"))
    node.ask(worker)
    assert node.notices == ["x"]


def test_a_node_with_other_plugins_is_sent_for_them_before_anything_is_compiled(origin, worker, node):
    origin.deploy(
        {SITE: "", "modules/a/lib/facter/x.rb": "", "modules/a/data/common.yaml": "", "modules/a/files/f": ""}
    )
    assert node.ask(worker, plugins="") == "plugins"
    [file] = node.answer.plugins.files
    assert file.path == "a/lib/facter/x.rb"
    assert Grants(origin.secret).allows("web1.example.com", file.digest, file.grant)
    assert not Grants(origin.secret).allows("web2.example.com", file.digest, file.grant)
    assert node.ask(worker, plugins=node.answer.plugins.digest) == "compiled"


def test_the_classifier_overrules_the_node_and_only_the_orchestrator_overrules_it(origin, new_worker, node, classifier):
    for environment in ("production", "staging", "feature"):
        origin.deploy({SITE: 'class web { notify { "${environment} ${asked}": } }'}, environment)
    worker = new_worker(classifier=classifier('echo "{classes: [web], parameters: {asked: $1}, environment: staging}"'))
    node.ask(worker, environment="feature")
    assert node.notices == ["staging web1.example.com"]
    command = RunCommand(environment="feature")
    assert node.ask(worker, command=node.codec.write(command, "web1.example.com")) == "failed"
    assert node.ask(worker, command=origin.codec.write(command, "web2.example.com")) == "failed"
    node.ask(worker, command=origin.codec.write(command, "web1.example.com"))
    assert (node.notices, node.record.preview) == (["feature web1.example.com"], True)


@pytest.mark.parametrize(
    ("script", "seconds", "message"),
    [
        ("exit 3", 60, "status 3"),
        ("true", 60, "must print a YAML hash"),
        ("echo 'classes: 7'", 60, "list of names"),
        ("sleep 300", 0.2, "took more than 0.2 seconds"),
    ],
)
def test_a_failing_classifier_fails_the_compile(origin, new_worker, node, classifier, script, seconds, message):
    origin.deploy({SITE: ""})
    assert node.ask(new_worker(classifier=classifier(script), classifier_seconds=seconds)) == "failed"
    assert message in node.answer.failure.message
