"""Reports that are stored together."""

import time

from muster_model.report import RunReport
from muster_orchestrator.inventory.activity import read_activity
from muster_orchestrator.inventory.nodes import describe_node
from muster_orchestrator.inventory.reports import store_reports
from muster_orchestrator.inventory.standing import Run
from muster_orchestrator.trust.members import list_node


def test_a_batch_keeps_one_of_each_run_and_leaves_each_node_as_its_newest_says(context):
    now = time.time()

    def run(node, name, age, status):
        return Run(node, name, now - age, "production", "v1", "cached", RunReport(), status)

    first, newest, late = run("a", "1", 9, "changed"), run("a", "3", 1, "failed"), run("a", "2", 5, "unchanged")
    with context.database.write() as connection:
        for name in "ab":
            list_node(connection, name, {}, pull_only=False)
        store_reports(connection, context.cipher, [first])
        batch = [first, newest, run("unknown", "1", 1, "changed"), late, newest, run("b", "1", 1, "changed")]
        stored = store_reports(connection, context.cipher, batch)
        assert list(map(bool, stored)) == [False, True, False, True, False, True]
        nodes = [describe_node(connection, name, 0) for name in "ab"]
        periods = read_activity(connection, now, 1, 2)
    assert [(node["status"], node["report"]) for node in nodes] == [
        ("failed", stored[1].report),
        ("changed", stored[5].report),
    ]
    assert [sum(period[name] for period in periods) for name in ("changed", "failed", "unchanged")] == [2, 1, 1]
