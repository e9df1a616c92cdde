import pytest

from muster_orchestrator.bus.decoding import run_of
from muster_orchestrator.inventory.convergence import describe_with_states
from muster_orchestrator.inventory.facts import read_published_facts
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.store.deploys import environment_reach
from muster_proto.messages import Report
from muster_proto.wire.packing import pack
from tests.support.ledger import changed


@pytest.fixture
def fleet(ledger):
    ledger.enrol("web")
    ledger.version = ledger.deploy({"site.pp": "1"})["version"]
    ledger.compile("web", files=["site.pp"], digest="first", facts={"tier": "old"})
    ledger.report("web", version=ledger.version, digest="first")
    return ledger


def shown(fleet):
    return fleet.read(describe_with_states, ["web"], 0)[0]


@pytest.mark.parametrize(
    "later",
    [
        {"partial": True},
        {"environment": "try", "preview": True, "jobs": ("job",)},
        {"body": {"noop": True, "counts": {"pending": 1}}},
    ],
    ids=["some tags", "a branch", "a noop"],
)
def test_only_a_full_run_clears_a_failure(fleet, later):
    fleet.report("web", "failed", error="It broke", version=fleet.version)
    fleet.report("web", **later)
    assert (shown(fleet)["status"], shown(fleet)["error"]) == ("failed", "It broke")
    assert [(each["current"], each["failed"]) for each in fleet.read(environment_reach)] == [(0, 1)]
    fleet.report("web", version=fleet.version, digest="first")
    assert shown(fleet)["state"] == "unchanged"


def test_a_node_that_only_runs_noops_recovers_by_one(fleet):
    fleet.report("web", "failed", body={"noop": True}, catalog="none")
    fleet.report("web", body={"noop": True, "counts": {"pending": 1}})
    assert shown(fleet)["state"] == "pending"


def test_a_partial_run_unsettles_a_node_only_if_its_catalog_is_new(fleet):
    fleet.report("web", partial=True, digest="first")
    assert shown(fleet)["state"] == "unchanged"
    fleet.report("web", partial=True, digest="second")
    assert (shown(fleet)["state"], shown(fleet)["version"]) == ("partial", fleet.version)


def test_a_noop_of_some_tags_does_not_bring_a_node_in_line_with_new_code(fleet):
    fleet.report("web", partial=True, version=fleet.deploy({"site.pp": "2"})["version"], body={"noop": True})
    assert shown(fleet)["state"] == "behind"


def test_a_frozen_node_is_not_shown_as_unchanged(fleet):
    fleet.write(freeze, ["*"], "an incident", "tester")
    assert (shown(fleet)["status"], shown(fleet)["state"]) == ("unchanged", "frozen")


def test_a_failed_refresh_is_remembered_until_one_succeeds(fleet):
    fleet.report("web", "failed", [{**changed("Service[web]", None, "failed"), "message": "refresh: it exited"}])
    fleet.report("web")
    assert shown(fleet)["unrefreshed"] == ["Service[web]"]
    fleet.report("web", "changed", [{**changed("Service[web]", None), "refreshed": True}])
    assert shown(fleet)["unrefreshed"] == []


def test_other_nodes_do_not_see_the_facts_of_code_that_is_not_live(fleet):
    version = fleet.deploy({"site.pp": "2"}, Options(canary=1))["version"]
    fleet.compile("web", version=version, facts={"tier": "new"})
    assert fleet.read(read_published_facts, fleet.context.cipher, "web") == {"tier": "old"}
    fleet.write(freeze, ["web"], "so that nothing runs", "tester")
    fleet.rollback()
    fleet.deploy({"site.pp": "2"})
    assert fleet.read(read_published_facts, fleet.context.cipher, "web") == {"tier": "new"}


@pytest.mark.parametrize(
    ("message", "fields", "partial"),
    [
        ("it has none of the tags asked for", {"job_ids": ["job"]}, True),
        ("it has a tag that is skipped", {"job_ids": ["job"]}, True),
        ("its schedule, nightly, is not due", {"job_ids": ["job"]}, False),
        (None, {"started": 9}, True),
        (None, {"started": 9, "partial": False}, False),
    ],
    ids=["tags", "skipped tags", "a schedule", "a repair", "an agent that says"],
)
def test_a_partial_run_of_the_first_releases_agent_is_recognised(message, fields, partial):
    outcome = {"ref": "File[/a]", "status": "skipped" if message else "changed", "message": message}
    report = Report(run_id="run", finished=9, details=pack({"resources": [outcome]}), **fields)
    assert run_of("web", report).partial == partial
