from contextlib import closing
from dataclasses import replace

import pytest

from muster_model.states import JobState
from muster_orchestrator.jobs.store import list_jobs
from muster_orchestrator.schedules.store import find_schedule
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import PageRequest
from muster_orchestrator.store.transitions import require_transition
from muster_orchestrator.trust.tokens import create_token, holder_of, revoke_token
from muster_orchestrator.usecases import schedules
from muster_proto.errors import Forbidden

HOUR = 3600
COMMAND = {"target": "web*", "command": "uptime"}
on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


@pytest.fixture
def service(context, ledger):
    """It is never started, and so asks nothing of a broker."""
    ledger.enrol("web1")
    settings = replace(context.settings, broker_admin="http://127.0.0.1")
    with closing(Orchestrator(replace(context, settings=settings))) as made:
        yield made


@pytest.fixture
def make(service, ledger):
    def make(may_act=True, **body):
        token = ledger.write(create_token, "api", "ada", "operator", "tester", may_act=may_act)
        request = schedules.NewSchedule.model_validate({"cron": "0 * * * *", **body})
        return schedules.create_schedule(service, ledger.read(holder_of, token["id"]), request) | {"token": token["id"]}

    return make


def jobs(ledger):
    return ledger.read(list_jobs, PageRequest())["items"]


def test_each_time_starts_one_job_on_the_nodes_that_the_target_has_then(service, ledger, make):
    due = make(command=COMMAND, window=600)["next_at"]
    schedules.start_due(service, due - 1)
    ledger.enrol("web2")
    for _ in range(2):
        schedules.start_due(service, due + 5)
    (job,) = jobs(ledger)
    assert (job["actor"], job["counts"]["waiting"], job["options"]["not_after"]) == ("ada", 2, due + 600)
    ledger.write(require_transition, job["id"], JobState.SUCCEEDED)
    schedules.start_due(service, due + HOUR)
    assert len(jobs(ledger)) == 2


@on_sqlite
def test_a_replica_that_dies_after_starting_the_job_does_not_have_it_started_twice(service, ledger, make, monkeypatch):
    made = make(run={"target": "*"}, may_act=False)
    with monkeypatch.context() as dying:
        dying.setattr(schedules.store, "note_turn", lambda *_: False)
        schedules.start_due(service, made["next_at"])
    schedules.start_due(service, made["next_at"] + 1)
    assert [job["id"] for job in jobs(ledger)] == [ledger.read(find_schedule, made["id"])["last_started"]]


@on_sqlite
def test_a_time_is_passed_over_if_its_window_has_closed_or_the_last_job_still_runs(service, ledger, make):
    made = make(command=COMMAND, window=600)
    errors = []
    for later in (601, HOUR, 2 * HOUR):
        schedules.start_due(service, made["next_at"] + later)
        errors.append(ledger.read(find_schedule, made["id"])["last_error"])
    assert errors == ["It could not be started in time", None, "What it started last was still running"]
    assert len(jobs(ledger)) == 1


@on_sqlite
def test_a_schedule_has_no_more_rights_than_its_maker_has_at_the_time(service, ledger, make):
    with pytest.raises(Forbidden):
        make(command=COMMAND, may_act=False)
    made = make(command=COMMAND)
    ledger.write(revoke_token, made["token"])
    schedules.start_due(service, made["next_at"])
    assert "revoked" in ledger.read(find_schedule, made["id"])["last_error"]
    assert not jobs(ledger)


@on_sqlite
def test_a_single_time_starts_once_with_the_script_that_was_sent(service, ledger, make):
    script = {"target": "*", "script": "./a.sh", "content": "/w=="}
    made = make(script=script, cron=None, at="2099-01-01 02:00", timezone="Asia/Tokyo")
    assert made["next_at"] % 86_400 == 17 * HOUR
    schedules.start_due(service, made["next_at"])
    assert ledger.read(find_schedule, made["id"])["next_at"] is None
    assert [job["action"]["name"] for job in jobs(ledger)] == ["./a.sh"]
