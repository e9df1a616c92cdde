import pytest

from muster_agent.service.journal import JobJournal
from muster_agent.service.last_good import CachedCatalog, LastGood
from muster_agent.service.owner import Owner
from muster_agent.service.spool import Spool
from muster_proto.messages import Catalog, NodeState, Report
from muster_proto.wire.packing import pack
from tests.agent.service.test_state import give

OWNER = Owner("web1", "this fleet")
STRANGERS = [Owner("web2", "this fleet"), Owner("web1", "that fleet")]
HELD = CachedCatalog(Catalog(document=pack({"catalog": {"name": "web1"}})), "canary", "v", "", requested="production")


@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_catalog_is_its_owners_alone(tmp_path, stranger):
    LastGood(tmp_path / "catalog.json", OWNER).save(HELD)
    assert LastGood(tmp_path / "catalog.json", OWNER).load() == HELD
    assert LastGood(tmp_path / "catalog.json", stranger).load() is None


def test_a_catalog_with_no_stamp_is_known_by_its_name(tmp_path):
    LastGood(tmp_path / "catalog.json").save(HELD)
    assert LastGood(tmp_path / "catalog.json", OWNER).load() == HELD
    assert LastGood(tmp_path / "catalog.json", STRANGERS[0]).load() is None


def test_a_classifiers_choice_serves_until_the_setting_changes():
    assert [HELD.serves(setting) for setting in ("production", "canary", "other")] == [True, True, False]


@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_strangers_jobs_freeze_and_state_number_do_not_hold(tmp_path, stranger):
    theirs = JobJournal(tmp_path / "orders.json", stranger)
    give(theirs, "a")
    theirs.learn(NodeState(number=900, frozen=True, revoked=["ab"]), from_orchestrator=True)
    ours = JobJournal(tmp_path / "orders.json", OWNER)
    assert (ours.next_run(), ours.state) == (None, NodeState(revoked=["ab"]))


@pytest.mark.parametrize("stranger", STRANGERS)
def test_a_strangers_reports_are_set_aside(tmp_path, stranger):
    Spool(tmp_path, stranger).add(Report(run_id="theirs"))
    spool, sent = Spool(tmp_path, OWNER), []
    spool.add(Report(run_id="ours"))
    spool.empty(sent.append)
    assert [report.run_id for report in sent] == ["ours"]
    assert [path.suffix for path in tmp_path.iterdir()] == [".foreign"]
