import time

import pytest

from muster_orchestrator.inventory.activity import count_request, read_activity
from muster_orchestrator.inventory.causes import failure_causes
from muster_orchestrator.inventory.convergence import node_states, tally_groups, usual_grouping
from muster_orchestrator.inventory.drift import drifting_resources
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.store import tables
from muster_orchestrator.store.database import upsert
from muster_orchestrator.trust.members import retire_node
from muster_proto.messages import CompileRecord
from tests.support.ledger import changed


def states(ledger):
    return ledger.read(node_states, ledger.context.stale_before())


def test_each_node_is_in_the_gravest_state_that_fits(ledger):
    version = ledger.deploy({"site.pp": "1"})["version"]
    runs = {
        "failed": {"status": "failed", "catalog": "last_good", "error": "no such class"},
        "stale": {"status": "failed", "at": time.time() - 86_400},
        "pending": {"resources": [changed("File[/a]", "drift", "pending")]},
        "flapping": {"status": "changed", "body": {"counts": {"flapping": 1, "changed": 1}}},
        "behind": {"version": "older"},
        "disabled": {"status": "skipped"},
        "drifted": {"status": "changed", "resources": [changed("File[/a]", "drift")]},
        "changed": {"status": "changed", "resources": [changed("File[/a]")]},
        "unchanged": {},
    }
    ledger.enrol("new", "retired", *runs)
    ledger.write(retire_node, ledger.context.cipher, "retired")
    for name, run in runs.items():
        ledger.compile(name)
        ledger.report(name, **{"version": version, **run})
    assert states(ledger) == {name: name for name in ("new", *runs)}


def test_a_canary_is_judged_by_its_pin_and_a_noop_node_by_the_code_it_tried(ledger):
    old = ledger.deploy({"site.pp": "1"})["version"]
    ledger.enrol("canary", "noop")
    for name in ("canary", "noop"):
        ledger.compile(name, files=["site.pp"])
    ledger.report("canary", version=old)
    ledger.report("noop", version=old, body={"noop": True})
    new = ledger.deploy({"site.pp": "2"}, Options(canary=1))
    pin = {"node": "canary", "environment": "production", "version": new["version"], "deploy": new["id"]}
    ledger.write(upsert, tables.pins, [pin])
    assert states(ledger) == {"canary": "behind", "noop": "unchanged"}
    ledger.report("canary", version=new["version"])
    assert states(ledger)["canary"] == "unchanged"


def test_failures_that_differ_only_in_incidentals_are_one_cause(ledger):
    errors = {
        "web1.example.com": "web1.example.com cannot reach 10.0.0.1 (pid 40123)\nfirst",
        "web12.example.com": "web12 cannot reach 10.0.7.9 (pid 51234)\nsecond",
        "nginx": "Service[nginx] exited with 1",
        "other": "Service[nginx] exited with 1",
        "third": "Service[nginx] exited with 2",
    }
    ledger.enrol(*errors, "compile")
    for name, error in errors.items():
        ledger.report(name, "failed", error=error)
    ledger.report("compile", "failed", catalog="last_good", error="site.pp:1: no such class")
    assert [(cause.text, cause.compiling, len(cause.nodes)) for cause in ledger.read(failure_causes, 0)] == [
        ("Service[nginx] exited with 1", False, 2),
        ("(node) cannot reach … (pid …)", False, 2),
        ("site.pp:1: no such class", True, 1),
        ("Service[nginx] exited with 2", False, 1),
    ]


def test_nodes_are_grouped_by_a_field_that_divides_them_with_the_worst_group_first(ledger):
    ledger.enrol("a", "b", pp_role="web")
    ledger.enrol("c", pp_role="db")
    ledger.enrol("d")
    by, values = ledger.read(usual_grouping)
    states = {"a": "unchanged", "b": "drifted", "c": "stale", "d": "changed"}
    groups = tally_groups(states, {name: [value] for name, value in values.items()})
    assert by == "trusted.pp_role"
    assert [(value, tally.converged, tally.total) for value, tally in groups] == [
        ("db", 0, 1),
        ("web", 2, 2),
        (None, 1, 1),
    ]


def test_activity_counts_a_run_once_in_the_period_that_it_ended_in(ledger):
    ledger.enrol("web")
    for _ in range(2):
        ledger.report("web", "changed", [changed("File[/a]", "drift")], at=3700.0, run="twice")
    ledger.report("web", "failed", [changed("File[/a]", "drift")], at=5399.0)
    ledger.report("web", at=7200.0)
    for result in (CompileRecord.COMPILED, CompileRecord.CACHED, CompileRecord.UNCHANGED, CompileRecord.FAILED):
        ledger.write(count_request, CompileRecord(result=result, requested=7300, compile_seconds=0.5, queue_seconds=1))
    first, empty, last = ledger.read(read_activity, 7400, 30, 3)
    assert {name: value for name, value in first.items() if value} == {"at": 3600, "drifted": 1, "failed": 1}
    assert {name for name, value in empty.items() if value} == {"at"}
    measured = ("unchanged", "requests", "hits", "compiles", "compile_seconds", "wait_seconds")
    assert [last[name] for name in measured] == pytest.approx([1, 4, 2, 1, 0.5, 4])


def test_drift_is_counted_by_resource_apart_from_flapping_and_intended_changes(ledger):
    ledger.enrol("a", "b", "old")
    ledger.report("old", "changed", [changed("File[/x]", "drift")], at=1.0)
    for _ in range(2):
        ledger.report(
            "a", "changed", [changed("File[/x]", "drift"), changed("Exec[y]", "flapping"), changed("User[z]")]
        )
    ledger.report("b", resources=[changed("File[/x]", "drift", "pending")])
    found = {
        cause: [
            (row["ref"], row["nodes"], row["left"], row["runs"]) for row in ledger.read(drifting_resources, cause, 2, 9)
        ]
        for cause in ("drift", "flapping")
    }
    assert found == {"drift": [("File[/x]", 2, 1, 3)], "flapping": [("Exec[y]", 1, 0, 2)]}
