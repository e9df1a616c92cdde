"""Two orchestrators on one PostgreSQL database."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import update
from sqlalchemy.exc import DBAPIError

from muster_orchestrator.bootstrap import bootstrap
from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, note_acknowledged
from muster_orchestrator.settings import Settings
from muster_orchestrator.store import database
from muster_orchestrator.store.database import DATABASE_DOWN
from muster_orchestrator.store.tables import jobs
from tests.support.fleet import eventually
from tests.support.relay import Relay
from tests.support.replicas import replicated_fleet

NODES = ["a.example.com", "b.example.com"]


@pytest.fixture(scope="module")
def fleet(broker, postgres, counting_code, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("fleet"), postgres.new_database()
    with (
        closing(Relay(broker.addresses[0])) as relay,
        replicated_fleet(folder, broker, url, counting_code, NODES, addresses=(relay.address,)) as up,
    ):
        up.relay = relay
        yield up
    broker.remove(up.context.settings.broker.virtual_host)


@pytest.fixture
def context(postgres, tmp_path):
    with closing(bootstrap(Settings(state_dir=tmp_path, database=postgres.new_database()))) as opened:
        yield opened


def runs(fleet):
    return [len(path.read_text()) if (path := fleet.sandbox(node) / "runs").exists() else 0 for node in NODES]


def ending(client, job):
    return list(client.follow(f"/jobs/{job}"))[-1]["state"]


def test_drivers_that_race_for_a_job_start_each_node_once(context):
    names, together = [f"node{number}" for number in range(20)], threading.Barrier(4)

    def drive(job, now):
        together.wait()
        return step(context, job, now, now).commands

    for _ in range(10):
        with context.database.write() as connection:
            job = create_job(connection, "*", names, Options(batch="5"), "test")
        with ThreadPoolExecutor(4) as drivers:
            sent = [command.node for made in drivers.map(drive, [job] * 4, [time.time()] * 4) for command in made]
        assert sorted(sent) == names[:5]


def test_a_driver_passes_over_a_node_whose_answer_is_being_stored(context):
    with context.database.write() as connection:
        job = create_job(connection, "*", ["heard", "silent"], Options(), "test")
    now = time.time()
    key = step(context, job, now, now).commands[0].job
    with context.database.write() as inbox:
        note_acknowledged(inbox, "heard", key)
        assert [command.node for command in step(context, job, now + 5, now + 5).commands] == ["silent"]


def test_a_replica_that_hangs_loses_its_hold_on_a_job(context, monkeypatch):
    with context.database.write() as connection:
        job = create_job(connection, "*", ["node"], Options(), "test")

    def hang_until_another_has_driven():
        with monkeypatch.context() as patch:
            patch.setattr(database, "SILENT_SECONDS", 1)
            with context.database.write() as hung:
                patch.undo()
                hung.execute(update(jobs).values(reason="never committed"))
                eventually(lambda: step(context, job, time.time(), 0).commands)

    with pytest.raises(DBAPIError) as ended:
        hang_until_another_has_driven()
    assert isinstance(ended.value, DATABASE_DOWN)


def test_a_job_outlives_the_replica_that_took_it_and_runs_each_node_once(fleet):
    before = runs(fleet)
    job = fleet.post("/jobs", {"target": "*", "batch": "1", "wait": 120})["id"]
    fleet.kill("orchestrator")
    with closing(fleet.client_of("orchestrator2")) as other:
        assert ending(other, job) == "succeeded"
    assert runs(fleet) == [count + 1 for count in before]
    fleet.add_agent("late.example.com")
    fleet.stop("late.example.com")
    fleet.add_replicas("orchestrator")
    assert fleet.get(f"/jobs/{job}")["counts"]["changed"] == 2


@pytest.mark.slow
def test_reports_outlast_a_database_that_takes_no_writes_and_a_dozen_lost_connections(fleet, postgres):
    name = fleet.context.settings.database.rpartition("/")[2]

    def set_read_only(value):
        with psycopg.connect(postgres.url(), autocommit=True) as server:
            server.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")
            server.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])

    def events(service, event):
        return sum(line["event"] == event for line in fleet.logged(service))

    fleet.stop("orchestrator2", NODES[0])
    stored, finished = len(fleet.get("/reports")["items"]), events(NODES[0], "run_finished")
    set_read_only("on")
    fleet.add_agent(NODES[0], run_at_start=True, splay=0)
    eventually(lambda: events(NODES[0], "run_finished") > finished and events("orchestrator", "database_unavailable"))
    for _ in range(12):
        wanted = events("orchestrator", "broker_connected") + 2
        fleet.relay.cut()
        eventually(lambda: events("orchestrator", "broker_connected") >= wanted)  # noqa: B023
    set_read_only("off")
    eventually(lambda: len(fleet.get("/reports")["items"]) == stored + 1)
    assert fleet.get("/status")["queues"]["dead-letters"] == 0
