import threading

import pytest
from sqlalchemy import select, update

from muster_orchestrator.store.tables import tasks
from muster_orchestrator.store.tasks import add_task, lease_task
from muster_orchestrator.task_runner import TaskKind, TaskRunner
from muster_proto.errors import Refused, Unavailable


class Work:
    """Tasks that raise what `faults` holds for their name."""

    def __init__(self, ledger):
        self.ledger, self.done, self.failures, self.faults = ledger, [], [], {}
        self.kind = TaskKind("test", self.perform, self.note, 3, lambda error: not isinstance(error, Refused))
        self.able = True
        self.runner = TaskRunner(ledger.context.database, lambda: self.able)

    def add(self, *names):
        for name in names:
            self.ledger.write(add_task, "test", {"name": name})

    def perform(self, task):
        if fault := self.faults.get(task["content"]["name"]):
            raise fault() if callable(fault) else fault
        self.done.append(task["content"]["name"])

    def note(self, task, reason, final):
        self.failures.append((task["content"]["name"], reason, final))

    def let_time_pass(self):
        self.ledger.write(lambda connection: connection.execute(update(tasks).values(due_at=0)))

    def left(self):
        return self.ledger.read(lambda connection: connection.scalars(select(tasks.c.attempts)).all())


@pytest.fixture
def work(ledger, logged):
    return Work(ledger)


def test_a_task_that_fails_holds_up_no_other_and_is_given_up_with_its_cause(work):
    work.add("bug", "refused", "away", "good")
    work.faults = {"bug": KeyError("hunter2"), "refused": Refused("No good"), "away": Unavailable("Away")}
    work.runner.work(work.kind)
    assert work.done == ["good"]
    del work.faults["away"]
    for _ in range(3):
        work.let_time_pass()
        work.runner.work(work.kind)
    assert (work.done, work.left()) == (["good", "away"], [])
    assert [(name, reason) for name, reason, final in work.failures if final] == [
        ("refused", "No good"),
        ("bug", "The orchestrator met an unexpected KeyError, and its log has the place"),
    ]


def test_a_renewed_lease_keeps_a_task_from_other_replicas_and_a_returned_one_hands_it_over(work, context):
    begun, release = threading.Event(), threading.Event()
    slow = TaskKind("test", lambda _: begun.set() or release.wait(), work.note, 3, bool)
    first = TaskRunner(context.database, lambda: True)
    work.add("long")
    thread = threading.Thread(target=first.work, args=(slow,))
    thread.start()
    try:
        assert begun.wait(120)
        work.let_time_pass()
        first.renew_leases()
        work.runner.work(work.kind)
        assert work.done == []
        first.return_leases()
        work.runner.work(work.kind)
        assert work.done == ["long"]
    finally:
        release.set()
        thread.join()


def test_a_task_that_kills_each_replica_that_takes_it_is_given_up(work, context):
    work.add("deadly")
    for _ in range(3):
        assert lease_task(context.database, "test", 0)
    work.runner.work(work.kind)
    assert (work.done, work.left(), [final for *_, final in work.failures]) == ([], [], [True])


def test_a_failure_while_the_replica_is_cut_off_does_not_count(work):
    def lose_broker():
        work.able = False
        return Refused("There is no connection")

    work.add("plan")
    work.faults = {"plan": lose_broker}
    work.runner.work(work.kind)
    assert (work.failures, work.left()) == ([], [0])
