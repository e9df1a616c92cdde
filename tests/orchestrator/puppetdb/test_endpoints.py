import json

import pytest

from muster_orchestrator.puppetdb import answers
from muster_orchestrator.puppetdb.endpoints import answer_call
from muster_orchestrator.puppetdb.relations import View
from muster_proto.errors import NotFound, Refused
from tests.support.ledger import resource

DAY = 86_400
COUNT = ["function", "count"]
NEWEST_FIRST = json.dumps([{"field": "end_time", "order": "desc"}])


def outcome(reference, status, **fields):
    events = [] if status == "skipped" else [{"property": "ensure", "previous": "a", "desired": "b", "status": status}]
    return {"ref": reference, "status": status, "cause": None, "events": events, "path": ["Class[Web]"], **fields}


@pytest.fixture
def call(ledger):
    ledger.enrol("web", "db")
    service = resource("Service", "web", require=["File[/etc/web]"], password="hunter2")
    files = [resource("File", "conf", path="/etc/web"), service]
    ledger.compile("web", files, exports=[resource("Member", "web")], secrets=["hunter2"], facts={"cpus": 2})
    ledger.compile("db", [resource("File", "conf")], facts={"cpus": 8, "disk": "ssd"}, environment="testing")
    ledger.report("web", "changed", [outcome("File[conf]", "changed", cause="drift")], at=DAY)
    ledger.report("web", "failed", [outcome("File[conf]", "failed"), outcome("Service[web]", "skipped")], at=2 * DAY)
    ledger.report("db", "failed", at=3 * DAY, error="no catalog")

    def ask(path, query=None, **parameters):
        parameters |= {"query": query} if query else {}
        rows, total = ledger.read(lambda open: answer_call(View(open, ledger.context.cipher), path, parameters))
        return rows if total is None else (rows, total)

    return ask


def test_paths_narrow_their_entity(call):
    assert call("nodes/web")["latest_report_status"] == "failed"
    assert [(row["name"], row["value"]) for row in call("nodes/db/facts/cpus")] == [("cpus", 8)]
    assert [row["certname"] for row in call("facts/disk/ssd")] == ["db"]
    assert [row["certname"] for row in call("resources/File/conf", ["=", "environment", "testing"])] == ["db"]
    assert call("environments") == [{"name": "production"}, {"name": "testing"}]
    assert call("fact-names") == ["cpus", "disk", "trusted"]
    assert call("", "nodes[certname] { latest_report_noop = false }", limit="1") == [{"certname": "db"}]
    with pytest.raises(NotFound):
        call("nodes/absent")


def test_reports_are_ordered_paged_and_counted(call, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ROWS", 2)
    rows, total = call("reports", order_by=NEWEST_FIRST, limit="1", include_total="true")
    assert ([row["certname"] for row in rows], total) == (["db"], 3)
    assert [log["message"] for log in rows[0]["logs"]["data"]] == ["no catalog"]
    with pytest.raises(Refused, match="more than 2 rows"):
        call("reports")
    within = ["and", [">=", "end_time", "1970-01-02T00:00:00"], ["<", "end_time", "1970-01-04T00:00:00Z"]]
    assert call("reports", ["extract", [COUNT, "status"], within, ["group_by", "status"]]) == [
        {"count": 1, "status": "changed"},
        {"count": 1, "status": "failed"},
    ]
    assert call("reports", ["=", "hash", "f" * 40]) == []


def test_events_belong_to_their_report(call):
    events = call("events", ["=", "report", call("nodes/web")["latest_report_hash"]])
    assert [(each["resource_type"], each["status"], each["containing_class"]) for each in events] == [
        ("File", "failure", "Web"),
        ("Service", "skipped", "Web"),
    ]
    counts = {"successes": 0, "failures": 1, "noops": 0, "skips": 1}
    assert call("event-counts", ["=", "latest_report?", True], summarize_by="certname") == [
        {"subject_type": "certname", "subject": {"title": "web"}, **counts}
    ]
    first = call("event-counts", summarize_by="resource")[0]
    assert (first["subject"], first["successes"], first["failures"]) == ({"type": "File", "title": "conf"}, 1, 1)


def test_a_catalog_has_its_relationships_and_no_secrets(call):
    catalog = call("catalogs/web")
    assert "hunter2" not in str(catalog)
    assert [list(edge.values()) for edge in catalog["edges"]["data"]] == [
        ["File", "conf", "Service", "web", "required-by"]
    ]


def test_the_count_of_resources_agrees_with_the_list(call):
    both = ["and", ["=", "certname", "web"], ["=", "certname", "db"]]
    for conditions in ([], [["=", "environment", "production"]], [["=", "type", "File"]], [both]):
        assert call("resources", ["extract", [COUNT], *conditions]) == [{"count": len(call("resources", *conditions))}]


def test_what_cannot_be_answered_is_refused(call):
    for path, query, parameters in (
        ("aggregate-event-counts", None, {}),
        ("nodes/web/colour/red", None, {}),
        ("events", None, {"distinct_resources": "true"}),
        ("event-counts", None, {"summarize_by": "certname", "counts_filter": "[]"}),
        ("event-counts", None, {}),
        ("reports", ["=", "logs", "x"], {}),
        ("reports", [">", "end_time", "yesterday"], {}),
        ("nodes", ["=", "node_state", "asleep"], {}),
        ("nodes", "nodes {}", {}),
        ("nodes", {"a": 1}, {}),
        ("nodes", None, {"order_by": "certname"}),
        ("nodes", None, {"limit": "-1"}),
        ("", None, {}),
    ):
        with pytest.raises(Refused) as refused:
            call(path, query, **parameters)
        assert refused.value.status == 400
