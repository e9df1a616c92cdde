import time

import pytest

from muster_agent.service import timer
from muster_agent.service.csr_attributes import read_csr_attributes
from muster_agent.service.journal import JobJournal
from muster_agent.service.last_good import LastGood
from muster_agent.service.plugins import PluginStore
from muster_agent.service.settings import Settings
from muster_agent.service.spool import Spool
from muster_proto.errors import Refused, Unavailable
from muster_proto.messages import CommandAck, NodeState, PluginFile, Plugins, Report, RunCommand
from muster_proto.schema.envelope_pb2 import Header
from muster_proto.wire.envelope import VerifiedMessage


def give(journal, job_id, lifetime=600, **fields):
    return journal.accept(
        VerifiedMessage(None, Header(expires=time.time() + lifetime), RunCommand(job_id=job_id, **fields)), b""
    )


@pytest.fixture
def journal(tmp_path):
    return JobJournal(tmp_path / "orders.json")


def test_only_jobs_that_ask_the_same_are_merged(journal):
    give(journal, "a"), give(journal, "b", noop=True), give(journal, "c"), give(journal, "d", tags=["x"])
    runs = []
    while run := journal.next_run():
        runs.append(run.job_ids)
        journal.finish(run.job_ids)
    assert runs == [["a", "c"], ["b"], ["d"]]


def test_a_cancel_holds_before_the_command_and_until_the_run_starts_and_not_after(journal):
    journal.cancel("early", time.time() + 600)
    assert give(journal, "early") == CommandAck.CANCELLED
    give(journal, "a"), give(journal, "b")
    run = journal.next_run()
    journal.cancel("a", 0)
    assert journal.start(run).job_ids == ["b"]
    assert journal.cancel("b", 0) == CommandAck.STARTED


def test_after_a_restart_waiting_jobs_run_unless_they_have_expired(journal, tmp_path):
    give(journal, "late", lifetime=-1), give(journal, "fresh")
    assert JobJournal(tmp_path / "orders.json").next_run().job_ids == ["fresh"]


def test_a_freeze_survives_a_restart_and_an_older_state(journal, tmp_path):
    journal.learn(NodeState(number=5, frozen=True), from_orchestrator=True)
    restarted = JobJournal(tmp_path / "orders.json")
    assert not restarted.learn(NodeState(number=4), from_orchestrator=True)
    assert restarted.state.frozen


def test_only_the_orchestrator_revokes(journal):
    journal.learn(NodeState(number=1, revoked=["a"]), from_orchestrator=True)
    journal.learn(NodeState(number=2, revoked=["b"]), from_orchestrator=False)
    assert journal.state.revoked == ["a"]


def test_reports_stay_in_order_until_they_are_sent_and_a_damaged_one_blocks_none(tmp_path):
    def fail(report):
        raise Unavailable("down")

    spool, sent = Spool(tmp_path), []
    (tmp_path / "0-damaged.json").write_text("{")
    for run_id in ("b", "../a"):
        spool.add(Report(run_id=run_id))
    with pytest.raises(Unavailable):
        spool.empty(fail)
    Spool(tmp_path).empty(sent.append)
    assert ([report.run_id for report in sent], len(spool)) == (["b", "../a"], 0)


def test_a_damaged_last_good_catalog_counts_as_none(tmp_path):
    (tmp_path / "catalog.json").write_text('{"format": 1}')
    assert LastGood(tmp_path / "catalog.json").load() is None


def test_a_plugin_cannot_be_written_outside_its_folder(tmp_path):
    with pytest.raises(Refused):
        PluginStore(tmp_path, None).install(Plugins(digest="0" * 64, files=[PluginFile(path="../../x")]))


def test_the_timer_splays_all_but_a_new_node():
    settings = Settings(interval=100, splay=20)
    assert timer.first_delay(settings, has_catalog=False) == 0
    delays = {timer.first_delay(settings, has_catalog=True) for _ in range(50)}
    assert len(delays) > 1
    assert max(delays) <= 20
    assert all(90 <= timer.next_delay(settings) <= 110 for _ in range(50))
    assert timer.first_delay(Settings(interval=0), has_catalog=False) == float("inf")


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (b"", ({}, {})),
        (b"---\nextension_requests:\n", ({}, {})),
        (b"\xef\xbb\xbfcustom_attributes:\r\n  challengePassword: no\r\n", ({}, {"challengePassword": "no"})),
    ],
)
def test_csr_attributes_are_read_as_people_save_them(tmp_path, content, wanted):
    (tmp_path / "a.yaml").write_bytes(content)
    assert read_csr_attributes(tmp_path / "a.yaml") == wanted


@pytest.mark.parametrize("content", [b"a: [", b"other: {}", b"- a", b"extension_requests: {pp_role: [a]}", b"\xff"])
def test_bad_csr_attributes_name_their_file(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(Refused, match=r"a\.yaml"):
        read_csr_attributes(tmp_path / "a.yaml")
