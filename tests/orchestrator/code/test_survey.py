from dataclasses import replace

import pytest

from muster_language.compiler import Compiler
from muster_orchestrator.code.assignments import assign
from muster_orchestrator.code.survey import Survey
from tests.support.rollouts.repo import FIRST, files_of
from tests.support.rollouts.simulation import Simulation

ROLES = {"web1": "web", "web2": "web", "db1": "db", "lb1": "balancer", "mon1": "monitor"}
DB = "modules/db/manifests/init.pp"


@pytest.fixture
def fleet(context, tmp_path):
    with Compiler() as compiler:
        fleet = Simulation(context, compiler, tmp_path / "code", ROLES)
        fleet.upload(files_of(FIRST))
        fleet.deploy(files_of(FIRST))
        for node in fleet.nodes.values():
            fleet.run(node)
        yield fleet


def survey(fleet, files=None, only=None, **settings):
    version = fleet.upload(files_of(FIRST | settings) | (files or {}))
    findings = Survey(fleet.context, fleet, "production", version).run(only)
    return {each.impact.node.partition(".")[0]: each for each in findings if each.is_touched}


def test_a_change_is_followed_through_a_chain_of_collectors_each_a_stage_later(fleet):
    parts = [part for part, _ in assign(survey(fleet, port="v1").values()).values()]
    balancer, monitor, first, second = parts
    assert first == second
    assert first.stage < balancer.stage < monitor.stage
    assert list(survey(fleet, only=["mon1.example.com"], port="v1")) == ["mon1"]


def test_a_node_whose_query_would_be_answered_otherwise_is_touched(fleet):
    assert list(survey(fleet, buffers="v1")) == ["db1", "mon1"]


def test_a_classifiers_newer_answer_counts(fleet):
    fleet.nodes["web2.example.com"].classes = ("extra",)
    assert list(survey(fleet)) == ["web2"]


def test_two_secrets_that_look_alike_are_two_changes(fleet):
    web = "class web { file { '/key': content => Sensitive(md5($trusted[certname])) } }"
    found = survey(fleet, {"modules/web/manifests/init.pp": web})
    assert found["web1"].keys != found["web2"].keys


def test_an_older_workers_answer_about_a_collector_is_in_doubt(fleet):
    ask = fleet.ask
    fleet.ask = lambda questions, pool: (
        (question, replace(preview, classification=None))
        for question, preview in ask((replace(each, given={}, known_classification=None) for each in questions), pool)
    )
    assert "earlier release" in survey(fleet, port="v1")["lb1"].doubts[0]


def test_a_type_that_needs_puppets_library_is_warned_of(fleet):
    db = "class db ($buffers) { augeas { 'tune': changes => [] } }"
    files = {
        DB: db,
        "modules/db/lib/puppet/type/augeas.rb": "Puppet::Type.newtype(:augeas) { newparam(:name); newparam(:changes) }",
    }
    assert "can apply augeas only with the Puppet library" in survey(fleet, files)["db1"].notes[0]
