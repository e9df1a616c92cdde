import threading

import pytest
from structlog.testing import capture_logs

from muster_proto.errors import Unavailable
from muster_proto.runtime.loops import MAX_CRASHES, Supervisor
from tests.support.fleet import eventually


@pytest.fixture
def tasks():
    supervisor = Supervisor(crash_pause=0.001)
    yield supervisor
    supervisor.stop(5)


def test_a_task_that_dies_is_named(tasks):
    tasks.start("done", lambda: None).join()
    assert tasks.problem() is None
    tasks.start("renewal", lambda: 1 / 0).join()
    assert tasks.problem().endswith(": renewal")


def test_a_task_that_keeps_crashing_is_a_problem_until_it_recovers(tasks):
    mended, rounds = threading.Event(), []

    def task():
        rounds.append(tasks.problem())
        assert mended.is_set()

    tasks.repeat("reports", task, 3600)
    eventually(lambda: len(rounds) > MAX_CRASHES)
    assert rounds[:MAX_CRASHES] == [None] * MAX_CRASHES
    assert "reports" in rounds[MAX_CRASHES]
    mended.set()
    eventually(lambda: tasks.problem() is None)


def test_an_expected_fault_is_logged_once_and_is_no_problem(tasks):
    rounds = []

    def task():
        rounds.append(1)
        raise Unavailable("The broker is away")

    with capture_logs() as events:
        tasks.repeat("jobs", task, 0.001)
        eventually(lambda: len(rounds) > 2 * MAX_CRASHES)
    assert tasks.problem() is None
    assert [event["event"] for event in events if event.get("chore") == "jobs"] == ["chore_delayed"]


def test_an_event_starts_the_next_round_early(tasks):
    alarm, rounds = threading.Event(), []
    tasks.repeat("spool", lambda: rounds.append(1), 3600, woken_by=alarm)
    eventually(lambda: len(rounds) == 1)
    alarm.set()
    eventually(lambda: len(rounds) == 2)
