import time
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import update

from muster_orchestrator.job_runner import MOST_FAULTS, JobRunner
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, find_job
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import deployed_version, find_deploy
from muster_orchestrator.store.tables import jobs


@pytest.fixture
def step_all(context, logged):
    settings = replace(context.settings, broker_admin="http://127.0.0.1:1")
    with closing(Orchestrator(replace(context, settings=settings))) as service:
        runner = JobRunner(context, service.sender, service.metrics)
        yield lambda: runner.step_all(time.monotonic())


def damage(ledger, job):
    ledger.write(lambda connection: connection.execute(update(jobs).where(jobs.c.id == job).values(options={})))


def test_a_job_that_raises_stops_no_later_job_and_fails_with_its_cause(ledger, step_all):
    ledger.enrol("web", "db")
    bad, good = (ledger.write(create_job, name, [name], Options(), "tester") for name in ("web", "db"))
    damage(ledger, bad)
    step_all()
    assert (ledger.read(find_job, bad)["state"], ledger.read(find_job, good)["counts"]["sent"]) == ("running", 1)
    for _ in range(MOST_FAULTS):
        step_all()
    ended = ledger.read(find_job, bad)
    assert (ended["state"], ended["counts"]["skipped"]) == ("failed", 1)
    assert "unexpected" in ended["reason"]


def test_a_rollout_whose_job_cannot_be_driven_halts_and_its_environment_keeps_its_code(ledger, step_all):
    ledger.enrol("web", "db")
    first = ledger.deploy({"site.pp": "one"})
    rollout = ledger.deploy({"site.pp": "two"}, Options(canary=1))
    damage(ledger, rollout["job"])
    for _ in range(MOST_FAULTS):
        step_all()
    assert ledger.read(find_deploy, rollout["id"])["state"] == "halted"
    assert ledger.read(deployed_version, "production") == first["version"]
