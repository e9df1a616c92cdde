import time

import pytest
from sqlalchemy import select

from muster_model.actions import Command, Result, Task
from muster_model.states import JobState
from muster_orchestrator.actions.orders import claim_order
from muster_orchestrator.actions.output import read_output, store_progress
from muster_orchestrator.actions.results import read_groups, read_results, store_result
from muster_orchestrator.inventory.freezes import freeze
from muster_orchestrator.jobs.acting import NewAction, note_too_old, start_action
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import find_job, require_job, stop_job
from muster_orchestrator.store import tables
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import Forbidden, TooLarge

ACTOR = Caller("ada", "operator", may_act=True)
on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


class Job:
    """A job on web1 and web2, whose first commands have gone out."""

    def __init__(self, ledger, action=None, **fields):
        self.ledger, self.cipher = ledger, ledger.context.cipher
        new = NewAction("web*", ["web1", "web2"], action or Command("uptime"), **fields)
        self.number = ledger.write(start_action, self.cipher, ACTOR, new)
        self.key = ledger.read(require_job, self.number)["key"]
        self.first = self.step()

    def step(self, later=0):
        return step(self.ledger.context, self.number, time.time() + later, time.time() + later)

    def claim(self, node):
        return self.ledger.write(claim_order, self.cipher, self.key, node)

    def answer(self, node, **value):
        self.ledger.write(store_result, self.cipher, self.key, node, Result(value))

    def results(self):
        """Each node's value, or the kind of its error."""
        found = (each.result for each in self.ledger.read(read_results, self.cipher, self.number))
        return [result and (result.value if result.ok else result.value["_error"]["kind"]) for result in found]


@pytest.fixture(autouse=True)
def _nodes(ledger):
    ledger.enrol("web1", "web2", "db")


def test_a_node_gets_its_own_action_and_only_its_first_result_counts(ledger):
    job = Job(ledger, per_node={"web2": Command("hostname")})
    assert [job.claim(node).action.text for node in ("web1", "web2")] == ["uptime", "hostname"]
    assert job.claim("db") is None
    for node, text in (("web1", "same"), ("web1", "again"), ("web2", "same"), ("db", "stranger")):
        job.answer(node, stdout=text)
    assert job.claim("web1") is None
    assert (job.step().finished, job.results()) == (JobState.SUCCEEDED, [{"stdout": "same"}] * 2)
    groups, left_out = ledger.read(read_groups, job.cipher, job.number, 10)
    assert ([group.nodes for group in groups], left_out) == ([["web1", "web2"]], 0)
    assert ledger.read(find_job, job.number)["states"]["succeeded"] == 2


@on_sqlite
def test_a_node_that_was_given_up_on_gets_no_action_and_can_give_no_result(ledger):
    job = Job(ledger)
    assert job.step(later=11).finished == JobState.FAILED
    assert job.claim("web1") is None
    job.answer("web1", stdout="made up")
    assert job.results() == ["puppetlabs.tasks/connect-error"] * 2


@on_sqlite
def test_a_node_whose_batch_has_not_come_gets_no_action(ledger):
    job = Job(ledger, options=Options(batch="1"))
    assert [bool(job.claim(node)) for node in ("web1", "web2")] == [True, False]


def test_a_freeze_holds_even_if_it_came_after_the_start_unless_it_is_overridden(ledger):
    job = Job(ledger)
    ledger.write(freeze, ["web1"], "an incident", "tester")
    assert (job.claim("web1"), job.results()) == (None, ["muster/frozen", None])
    assert Job(ledger, override_freeze=True).claim("web1")
    assert (
        ledger.read(lambda connection: connection.scalars(select(tables.audit.c.action)).all()).count("override freeze")
        == 1
    )


@on_sqlite
def test_a_cancel_holds_back_those_that_have_not_asked_and_is_repeated_to_the_others_even_after_a_halt(ledger):
    job = Job(ledger)
    job.claim("web1")
    ledger.write(stop_job, job.number, JobState.HALTED, "Too many failed")
    assert ledger.write(stop_job, job.number, JobState.CANCELLED, "Cancelled")
    assert job.claim("web2") is None
    for later in (4, 8):
        assert [(call.node, call.cancel) for call in job.step(later).commands] == [("web1", True)]
    assert job.results() == [None, "muster/skipped"]


@on_sqlite
def test_an_agent_that_answers_only_the_probe_and_a_puppet_agent_are_too_old(ledger):
    ledger.write(lambda c: c.execute(tables.nodes.update().where(tables.nodes.c.name == "web2").values(pull_only=True)))
    job = Job(ledger)
    calls = [*job.first.commands, *job.step(later=4).commands]
    assert [(call.node, call.probe) for call in calls] == [("web1", False), ("web1", True)]
    ledger.write(note_too_old, job.cipher, job.key, "web1")
    assert job.results() == ["muster/agent-too-old"] * 2


@on_sqlite
def test_a_silent_node_is_given_up_on_unless_it_is_rebooting(ledger):
    plain, reboot = Job(ledger), Job(ledger, Task("reboot", builtin="reboot"))
    for job in (plain, reboot):
        job.claim("web1")
        job.step(later=600)
    assert [job.results()[0] for job in (plain, reboot)] == ["muster/no-result", None]
    assert reboot.step(later=1900).finished == JobState.FAILED
    plain.answer("web1", stdout="late")
    assert plain.results()[0] == {"stdout": "late"}


@on_sqlite
def test_when_its_window_closes_a_job_starts_no_more_nodes_and_lets_the_others_finish(ledger):
    job = Job(ledger, options=Options(batch="1", not_after=time.time() + 1000))
    job.claim("web1")
    job.answer("web1")
    assert (job.step(later=1001).finished, job.results()) == (JobState.HALTED, [{}, "muster/skipped"])


def test_live_output_is_kept_once_and_within_its_limits(ledger):
    job = Job(ledger)
    job.claim("web1")
    for node, sequence, text in (("web1", 0, "a\0"), ("web1", 0, "a\0"), ("web1", 1, "b"), ("web2", 0, "unasked")):
        ledger.write(store_progress, job.cipher, job.key, node, sequence, text)
    assert [piece["text"] for piece in ledger.read(read_output, job.cipher, job.number, 0, 10)] == ["a\0", "b"]
    with pytest.raises(TooLarge):
        ledger.write(store_progress, job.cipher, job.key, "web1", 10**6, "c")


def test_the_same_key_gives_the_same_job(ledger):
    assert Job(ledger, key="step 1").number == Job(ledger, key="step 1").number != Job(ledger, key="step 2").number


@on_sqlite
def test_no_job_is_made_for_someone_without_the_right(ledger):
    for caller in (Caller("old", "admin"), Caller("wall", "viewer", may_act=True)):
        with pytest.raises(Forbidden, match="right to run actions"):
            ledger.write(start_action, ledger.context.cipher, caller, NewAction("web1", ["web1"], Command("id")))
    assert not ledger.read(lambda connection: connection.execute(select(tables.jobs)).all())
