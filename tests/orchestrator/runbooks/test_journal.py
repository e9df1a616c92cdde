import hashlib

import pytest
from sqlalchemy import func, select, update

from muster_model.actions import ActionFile, Command, Script
from muster_model.runbooks import Act, FindNodes, Finish, Invocation, Message, Question, Remember, Run, Sleep, Wait
from muster_orchestrator.confinement import store_patterns
from muster_orchestrator.jobs.aborting import abort_job
from muster_orchestrator.jobs.store import require_job, running_jobs
from muster_orchestrator.runbooks import entries, runs
from muster_orchestrator.runbooks.journal import Journal
from muster_orchestrator.store import tables
from muster_orchestrator.trust.tokens import authenticate, create_token
from muster_proto.errors import Conflict

STEP = Act("restart", ["web1", "ghost"], action=Command("restart"))


class Desk:
    def __init__(self, ledger):
        self.ledger, self.cipher = ledger, ledger.context.cipher
        ledger.enrol("web1")
        token = ledger.write(create_token, "api", "starter", "operator", "tester", may_act=True)
        self.caller = ledger.read(authenticate, token["token"])
        self.number = self.start()

    def start(self):
        given = {"timeout": 60, "wait": 10, "override_freeze": False}
        about = {"target": "*", "environment": "production", "version": "v", "options": given, "key": None}
        return self.ledger.write(runs.add_run, self.cipher, self.caller, Invocation("m"), **about)

    def take(self):
        run = self.ledger.write(runs.begin_turn, "worker")
        return run and Journal(self.ledger.context, run["id"], run["turn"])

    def take_over(self):
        self.ledger.write(runs.end_lease, self.number)
        return self.take()

    def change(self, table, **values):
        self.ledger.write(lambda connection: connection.execute(update(table).values(**values)))

    @property
    def run(self):
        return self.ledger.read(runs.find_run, self.number)

    @property
    def job_count(self):
        return self.ledger.read(lambda connection: connection.scalar(select(func.count()).select_from(tables.jobs)))


@pytest.fixture
def desk(ledger):
    return Desk(ledger)


def test_a_request_that_comes_again_gets_its_first_answer_and_starts_nothing(desk, ledger):
    questions = [Question(0, FindNodes("*"), [Message("message", "hello")]), Question(1, STEP), Question(2, Wait([1]))]
    first = desk.take()
    assert [first.answer(each).pending for each in questions] == [False, False, True]
    (job,) = ledger.read(running_jobs)
    ledger.write(abort_job, job, "It broke")
    ledger.enrol("web2")
    second = desk.take_over()
    found, _, ended = [second.answer(each).value for each in questions]
    assert (found, desk.job_count) == (["web1"], 1)
    kinds = {node: value["_error"]["kind"] for node, value in ended[0].values.items()}
    assert kinds == {"ghost": "puppetlabs.tasks/connect-error", "web1": "muster/skipped"}
    shown = ledger.read(entries.list_entries, desk.cipher, desk.number, -1, 10, with_messages=True)
    assert [(len(each["messages"]), each["step"] and each["step"]["state"]) for each in shown] == [
        (1, None),
        (0, "failed"),
    ]
    assert len(ledger.read(entries.list_entries, desk.cipher, desk.number, -1, 10, with_messages=False)) == 1


def test_a_leased_run_goes_to_nobody_else_and_an_earlier_turn_is_not_heard(desk):
    first = desk.take()
    assert desk.take() is None
    desk.take_over()
    with pytest.raises(Conflict):
        first.answer(Question(0, STEP))
    assert (desk.job_count, desk.run["state"]) == (0, "running")


@pytest.mark.parametrize("other", [Act("restart", ["web1"], action=Command("restart")), Finish(True)])
def test_a_replay_that_goes_another_way_is_stopped(desk, other):
    desk.take().answer(Question(0, STEP))
    with pytest.raises(Conflict):
        desk.take_over().answer(Question(0, other))
    assert (desk.job_count, desk.run["state"]) == (1, "failed")
    assert "was 'restart'" in desk.run["reason"]


@pytest.mark.parametrize("step", [STEP, Run("run", ["web1"])])
@pytest.mark.parametrize("loss", [{"may_act": False}, {"expires_at": 1.0}])
def test_each_step_needs_the_starter_s_present_rights(desk, step, loss):
    journal = desk.take()
    desk.change(tables.tokens, **loss)
    with pytest.raises(Conflict):
        journal.answer(Question(0, step))
    assert (desk.job_count, desk.run["state"]) == (0, "failed")


def test_a_cancel_stops_the_steps_under_way_and_starts_no_more(desk, ledger):
    journal = desk.take()
    journal.answer(Question(0, STEP))
    (job,) = ledger.write(runs.cancel_run, desk.number, "Cancelled by a test")
    assert ledger.read(require_job, job)["stop"] == "cancelled"
    with pytest.raises(Conflict):
        journal.answer(Question(1, STEP))
    assert ledger.read(runs.read_result, desk.cipher, desk.run)["kind"] == "muster/cancelled"


def test_a_sleep_counts_from_its_first_request_and_remembered_calls_go_to_the_next_turn(desk, ledger):
    journal, kept = desk.take(), Remember(1, "new", {"a": 1})
    for position, request in enumerate([kept, Sleep("long", seconds=3600), Sleep("none", seconds=0)]):
        journal.answer(Question(position, request))
    assert [each.step for each in journal.answer(Question(3, Wait([1, 2]))).value] == [2]
    assert ledger.read(entries.read_remembered, desk.cipher, desk.number) == {0: kept}


def test_a_run_ends_when_turns_keep_dying_short_of_the_journal_s_end(desk):
    waiting = [Question(0, Sleep("long", seconds=3600)), Question(1, Wait([0]))]
    for _ in range(2 * runs.MOST_FRUITLESS_TURNS):
        list(map(desk.take_over().answer, waiting))
    turns = [desk.take_over() for _ in range(runs.MOST_FRUITLESS_TURNS + 1)]
    assert (all(turns[:-1]), turns[-1], desk.run["state"]) == (True, None, "failed")


def test_a_run_that_no_worker_took_in_time_never_starts(desk):
    desk.change(tables.runbook_runs, created_at=1.0)
    assert (desk.take(), desk.run["state"]) == (None, "failed")


def test_a_confined_runbook_can_send_its_nodes_only_files_of_its_own_code(desk, ledger):
    def script(text):
        return Script("m/s", ActionFile("s", hashlib.sha256(text).hexdigest()))

    ledger.write(store_patterns, ["production"])
    desk.change(tables.runbook_runs, version=ledger.snapshot({"modules/m/scripts/s": "own"}))
    journal = desk.take()
    journal.answer(Question(0, Act("own", ["web1"], action=script(b"own"))))
    with pytest.raises(Conflict, match="may send only its own files"):
        journal.answer(Question(1, Act("other", ["web1"], action=script(b"own"), per_node={"web1": script(b"other")})))
    assert desk.job_count == 1
