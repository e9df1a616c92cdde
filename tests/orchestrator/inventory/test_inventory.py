import time

import pytest
from sqlalchemy import func, select, update

from muster_orchestrator.catalogs.records import read_content
from muster_orchestrator.inventory.exports import read_exports, take_outdated_collectors
from muster_orchestrator.inventory.freezes import freeze, thaw
from muster_orchestrator.inventory.history import resource_history
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.retention import DAY, apply_retention
from muster_orchestrator.store import tables
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.trust.members import retire_node
from tests.support.ledger import changed, resource

MEMBER = [resource("Member", "web", port=80)]


@pytest.fixture(autouse=True)
def _nodes(ledger):
    ledger.enrol("lb", "web")


def exported(ledger):
    return [
        (each["certname"], each["parameters"]["port"])
        for each in ledger.read(read_exports, ledger.context.cipher, "Member")
    ]


def outdated(ledger):
    return ledger.write(take_outdated_collectors, time.time())


def rows(ledger, table):
    return ledger.read(lambda connection: connection.scalar(select(func.count()).select_from(table)))


def test_a_report_that_comes_twice_is_stored_once(ledger):
    assert ledger.report("web", run="r1") is not None
    assert ledger.report("web", run="r1") is None
    assert ledger.report("lb", run="r1") is not None


def test_a_late_report_or_one_of_another_environment_leaves_the_status_alone(ledger):
    ledger.compile("web")
    ledger.report("web", "failed", error="no\0good")
    ledger.report("web", "unchanged", at=time.time() - 60)
    ledger.report("web", "unchanged", environment="testing", preview=True, jobs=("j",))
    node = ledger.read(describe_node, "web", 0)
    assert (node["status"], node["error"], node["environment"]) == ("failed", "no\ufffdgood", "production")


def test_a_node_that_only_runs_noops_still_has_an_environment(ledger):
    ledger.report("web", environment="testing", preview=True)
    assert ledger.select("environment = testing") == ["web"]


def test_drift_that_a_noop_leaves_in_place_is_new_only_once(ledger):
    left = [changed("File[/a]", "drift", "pending")]
    assert ledger.report("web", resources=left).new_drift == ["File[/a]"]
    assert ledger.report("web", resources=[*left, changed("File[/b]", "drift", "pending")]).new_drift == ["File[/b]"]


def test_history_says_who_has_a_resource_and_when_it_last_changed(ledger):
    for name in ("lb", "web"):
        ledger.compile(name, [resource("File", "/etc/motd")])
    ledger.report("web", "changed", [changed("File[/etc/motd]", "drift")], at=1000.0)
    ledger.report("web", "changed", [changed("File[/etc/motd]")], at=2000.0)
    found = ledger.read(resource_history, "File['/etc/motd']", PageRequest())["items"]
    assert [(row["node"], row["changed_at"], row["cause"], row["drifts"]) for row in found] == [
        ("lb", None, None, None),
        ("web", 2000.0, "intended", 1),
    ]
    ledger.compile("lb", [])
    assert ledger.select("resource = File[/etc/motd]") == ["web"]


def test_a_preview_or_a_late_record_replaces_neither_catalog_nor_exports(ledger):
    ledger.compile("web", MEMBER, exports=MEMBER)
    ledger.compile("web", preview=True)
    ledger.compile("web", at=time.time() - 60)
    assert ledger.read(read_content, ledger.context.cipher, "web").resources == MEMBER
    assert exported(ledger) == [("web", 80)]


def test_a_changed_export_outdates_its_collectors_once(ledger):
    ledger.compile("lb", collects=["Member"])
    ledger.compile("web", exports=MEMBER)
    assert [outdated(ledger), outdated(ledger)] == [["lb"], []]
    revision = ledger.state().exports_revision
    ledger.compile("web", exports=[{**MEMBER[0], "line": 7}])
    assert (outdated(ledger), ledger.state().exports_revision) == ([], revision)


def test_a_collector_whose_record_comes_after_the_export_that_it_missed_is_outdated(ledger):
    before = ledger.state().number
    ledger.compile("web", exports=MEMBER)
    ledger.compile("lb", collects=["Member"], state_number=before)
    assert outdated(ledger) == ["lb"]
    ledger.compile("lb", collects=["Member"])
    assert outdated(ledger) == []


def test_a_collected_secret_is_hidden_in_the_catalog_of_the_collector(ledger):
    member = [resource("Member", "web", port="a-secret")]
    ledger.compile("web", exports=member, secrets=["a-secret", "another"])
    ledger.compile("lb", member, collects=["Member"])
    assert ledger.read(read_content, ledger.context.cipher, "lb").secrets == ["a-secret"]


def test_a_retired_node_leaves_nothing_to_the_next_of_its_name(ledger):
    ledger.compile("web", MEMBER, exports=MEMBER, facts={"role": "web"})
    ledger.write(retire_node, ledger.context.cipher, "web")
    ledger.compile("web", exports=MEMBER)
    assert (ledger.select("*"), exported(ledger), len(ledger.state().revoked)) == (["lb"], [], 1)
    ledger.enrol("web")
    assert (ledger.select("facts.role or resource = Member[web]"), ledger.select("status = new")) == ([], ["lb", "web"])


def test_the_exports_of_an_expired_node_vanish_until_it_returns(ledger):
    ledger.compile("web", exports=MEMBER)
    ledger.write(lambda connection: connection.execute(update(tables.nodes).values(seen_at=time.time() - 30 * DAY)))
    list(apply_retention(ledger.context, time.time()))
    assert exported(ledger) == [("web", 80)]
    ledger.compile("lb")
    list(apply_retention(ledger.context, time.time()))
    assert exported(ledger) == []
    ledger.compile("web", content=None, reads=None)
    assert exported(ledger) == [("web", 80)]


def test_thawing_part_of_a_frozen_fleet_leaves_the_rest_frozen(ledger):
    ledger.write(freeze, ["*"], "why", "tester")
    ledger.enrol("late")
    assert ledger.select("frozen = true") == ["late", "lb", "web"]
    assert ledger.write(thaw, ["web"]) == ["web"]
    assert ledger.state().frozen == {"late": "why", "lb": "why"}


def test_retention_drops_old_reports_in_steps_and_keeps_the_last_of_each_node(ledger, monkeypatch):
    monkeypatch.setattr("muster_orchestrator.retention.ROWS_A_STEP", 2)
    for at in range(1, 8):
        ledger.report("web", at=float(at))
    assert [rows(ledger, tables.reports) for _ in apply_retention(ledger.context, time.time())][:3] == [5, 3, 1]
    assert ledger.read(describe_node, "web", 0)["reported_at"] == 7


def test_retention_drops_code_that_was_never_deployed(ledger):
    ledger.deploy({"kept": "kept", "shared": "shared"})
    ledger.snapshot({"planned": "planned", "shared": "shared"})
    list(apply_retention(ledger.context, time.time()))
    assert (rows(ledger, tables.snapshots), rows(ledger, tables.blobs)) == (2, 3)
    list(apply_retention(ledger.context, time.time() + 2 * DAY))
    assert (rows(ledger, tables.snapshots), rows(ledger, tables.blobs)) == (1, 2)


def test_an_export_whose_value_becomes_secret_is_published_again(ledger):
    member = [resource("Member", "web", password="Zq81topsecret")]
    ledger.compile("web", exports=member)
    ledger.compile("web", exports=member, secrets=["Zq81topsecret", "unrelated"])
    assert ledger.read(read_exports, ledger.context.cipher, "Member")[0]["secrets"] == ["Zq81topsecret"]
