import json
import os
import subprocess
import sys

import pytest

from tests.support.fleet import eventually, scrape
from tests.support.postgres import running_postgres
from tests.support.shop import ask, statuses, write_shop

ONE, TWO, DB = (f"node{number}.example.com" for number in (1, 2, 3))
PATIENT = ("--wait", "2m")
GATED = {
    "manifests/site.pp": """
$here = $facts['sandbox']
exec { 'count and wait':
  command => "/bin/sh -c 'echo ran >> ${here}/runs; while [ -e ${here}/gate ]; do sleep 0.1; done'",
}
"""
}


@pytest.fixture(scope="module")
def orchestrator_settings():
    """This module's fleet is on PostgreSQL, and the others are on SQLite."""
    with running_postgres() as server:
        yield {"database": server.new_database()}


@pytest.fixture
def gated(fleet, tmp_path):
    """Each run leaves a mark, and then waits for as long as its node has a gate."""
    fleet.deploy(write_shop(tmp_path, GATED))
    for node in fleet.nodes:
        (fleet.sandbox(node) / "runs").write_text("")
    yield fleet
    for node in fleet.nodes:
        (fleet.sandbox(node) / "gate").unlink(missing_ok=True)


def runs(fleet):
    return [len((fleet.sandbox(node) / "runs").read_text().split()) for node in fleet.nodes]


def test_a_job_outlives_its_orchestrator_and_no_node_runs_it_twice(gated):
    gate = gated.sandbox(TWO) / "gate"
    gate.touch()
    command = [sys.executable, "-m", "muster", "run", "*", "--batch", "1", *PATIENT, "--json"]
    with subprocess.Popen(
        command, env={**os.environ, "MUSTER_CONFIG": str(gated.operator_config)}, stdout=subprocess.PIPE
    ) as client:
        try:
            eventually(lambda: runs(gated) == [1, 1, 0])
            gated.kill("orchestrator")
            gate.unlink()
            gated.add_orchestrator()
            job = json.loads(client.communicate(timeout=200)[0])
        finally:
            client.kill()
    assert (job["state"], set(statuses(job).values()), runs(gated)) == ("succeeded", {"changed"}, [1, 1, 1])


def test_runs_asked_of_a_busy_node_are_merged_and_a_cancelled_one_is_dropped(gated):
    def start(target, **options):
        job = gated.api.post("/jobs", {"target": target, "wait": 120, **options})["id"]
        eventually(lambda: gated.api.get(f"/jobs/{job}")["counts"]["running"])
        return job

    (gated.sandbox(ONE) / "gate").touch()
    busy = start(ONE)
    eventually(lambda: runs(gated)[0])
    merged, cancelled = [start(ONE), start(ONE)], start(f"{ONE}, {TWO}", batch=1)
    gated.muster("jobs", "cancel", cancelled)
    assert statuses(ask(gated, "jobs", "watch", cancelled, status=1)) == {"node1": "skipped", "node2": "skipped"}
    (gated.sandbox(ONE) / "gate").unlink()
    assert [list(gated.api.follow(f"/jobs/{job}"))[-1]["state"] for job in (busy, *merged)] == ["succeeded"] * 3
    assert runs(gated) == [2, 0, 0]


def test_an_offline_node_is_unreachable_and_can_be_retried_or_waited_for(fleet):
    fleet.stop(TWO)
    try:
        job = ask(fleet, "run", TWO, "--wait", "1", status=1)
        waiting = fleet.api.post("/jobs", {"target": TWO, "wait": 600})["id"]
    finally:
        fleet.add_agent(TWO, interval=0)
    assert statuses(job) == {"node2": "unreachable"}
    assert statuses(ask(fleet, "jobs", "watch", waiting)) == {"node2": "unchanged"}
    assert fleet.api.get(f"/jobs/{job['id']}")["counts"]["unreachable"] == 1
    assert list(statuses(ask(fleet, "jobs", "retry", job["id"], "--detach"))) == ["node2"]
    eventually(lambda: not fleet.get("/status")["running_jobs"])


def test_a_frozen_node_reports_drift_and_leaves_it_until_it_thaws(fleet):
    config, metrics = fleet.sandbox(ONE) / "web.conf", fleet.get("/status")["metrics"][0]
    drifted = scrape(metrics, "muster_drifted_resources_total")
    fleet.muster("freeze", "class = web", "--reason", "an incident")
    config.write_text("mended by hand\n")
    summary = fleet.muster("run", ONE, TWO, *PATIENT).stdout
    assert f"1 node frozen (noop): {ONE}\n  File[{config}] would change content (drift)\n" in summary
    assert (config.read_text(), "frozen: an incident" in fleet.muster("nodes", "drift > 0").stdout) == (
        "mended by hand\n",
        True,
    )
    fleet.muster("thaw", "*")
    node = fleet.run(ONE, *PATIENT)[ONE]
    assert (node["status"], node["drift"], node["cached"]) == ("changed", 1, True)
    assert "-mended by hand" in fleet.muster("reports", "show", ONE).stdout
    (row,) = ask(fleet, "history", f"File[{config}]")["nodes"]
    assert (row["cause"], row["report"]) == ("drift", node["report"])
    assert scrape(metrics, "muster_drifted_resources_total") == drifted + 1


def test_tags_and_another_environment_apply_to_one_run_only(fleet, tmp_path):
    changes = {"site/db/manifests/init.pp": ("buffers ${", "cache ${"), "data/roles/db.yaml": ("first", "second")}
    fleet.deploy(write_shop(tmp_path, changes), "testing")
    catalog = fleet.get(f"/nodes/{DB}/catalog")
    assert fleet.run(DB, "--environment", "testing", "--tags", "tuning", *PATIENT)[DB]["changed"] == 1
    assert [(fleet.sandbox(DB) / name).read_text() for name in ("db.conf", "db.key")] == [
        "cache 128\n",
        "first-password",
    ]
    assert (fleet.get(f"/nodes/{DB}/catalog"), fleet.get(f"/nodes/{DB}")["environment"]) == (catalog, "production")
    assert fleet.run(DB, *PATIENT)[DB]["changed"] == 1
