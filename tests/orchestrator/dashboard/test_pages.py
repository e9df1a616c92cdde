import html
import re
from collections import deque

import pytest

from benchmarks.dashboard.history import History
from muster_model.reads import ReadSet
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.dashboard.pages.code import gather
from muster_orchestrator.store.plans import Comparison, add_comparison, add_plan, finish_plan
from tests.support.ledger import changed, resource

on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)
MARKUP = "<b x=\"'>{{ 7 * 7 }}</b>"


def crawl(visitor):
    """Follows one link of each shape from the overview, and gives the pages by shape."""
    pages, waiting = {}, deque(["/"])
    while waiting:
        path = waiting.popleft()
        shape = re.sub(r"(?<=/nodes/)[^/?]+|(?<=/)\d+|(?<==)[^&]*", "", path)
        if shape not in pages and not path.startswith("/static"):
            answer = visitor.get(path)
            assert answer.status_code == 200, path
            pages[shape] = answer.text
            links = [html.unescape(link) for link in re.findall(r'(?:href|src)="([^"#]+)"', answer.text)]
            assert all(re.match("/(?!/)", link) for link in links), path
            waiting += links
    return pages


def test_every_link_over_a_day_of_history_leads_to_a_page(visitor, ledger, context, monkeypatch):
    monkeypatch.setattr(Sender, "module_folders", lambda *_: [])
    ledger.deploy({"site.pp": ""})
    History(context, 90).write(270)
    visitor.sign_in("admin")
    shapes = {shape.partition("?")[0] for shape in crawl(visitor)}
    assert {"/nodes//graph", "/nodes//why", "/reports/", "/drift/resource", "/jobs/new", "/jobs/", "/plans/"} <= shapes


@on_sqlite
def test_a_fleet_with_nothing_in_it_has_pages_that_say_so(visitor, ledger):
    visitor.sign_in("admin")
    assert "No node has joined yet" in visitor.words("/")
    ledger.enrol("web")
    assert "sent no facts yet" in crawl(visitor)["/nodes//facts"]


@on_sqlite
def test_text_from_nodes_is_escaped_and_secrets_are_hidden_on_every_page(visitor, ledger):
    ledger.enrol("web", pp_role=MARKUP)
    ledger.enrol("worker", pp_role="db")
    resources = [
        resource("Class", "Web"),
        resource("File", MARKUP, content="password=hunter2-secret", owner=MARKUP, require="Class[Web]"),
    ]
    ledger.compile("web", resources, secrets=["hunter2-secret"], facts={MARKUP: MARKUP}, files=[MARKUP], why=MARKUP)
    event = dict.fromkeys(("property", "previous", "desired", "diff"), MARKUP)
    entry = changed(f"File[{MARKUP}]", "drift") | {"events": [event], "message": MARKUP, "file": MARKUP}
    logs = [dict.fromkeys(("level", "source", "message"), MARKUP)]
    body = {"resources": [entry], "logs": logs, "timings": {MARKUP: 1}}
    ledger.report("web", "failed", body=body, error=MARKUP)
    visitor.sign_in("admin")
    pages = crawl(visitor)
    for shape, text in pages.items():
        assert "<b x=" not in text, shape
        assert "hunter2" not in text, shape
    tabs = (f"/nodes/{tab}" for tab in ("/facts", "/catalog", "/graph", "/why"))
    for shape in ("/", "/reports/", "/drift", *tabs):
        assert MARKUP in html.unescape(pages[shape]), shape


@on_sqlite
def test_a_report_keeps_drift_intended_and_pending_changes_apart(visitor, ledger):
    ledger.enrol("web")
    resources = [
        changed("File[/e]", "intended", "pending"),
        changed("File[/d]"),
        changed("File[/c]", "drift", "pending"),
        changed("File[/b]", "drift"),
        changed("File[/a]", "drift", "failed"),
    ]
    ledger.report("web", "failed", resources)
    visitor.sign_in("viewer")
    sections = re.findall(r'<section class="card" id="([\w-]+)">.*?<b>(.*?)</b>', visitor.get("/reports/1").text, re.S)
    assert [name for name, _ in sections] == ["failed", "drift", "pending-drift", "intended", "pending"]
    assert [ref for _, ref in sections] == [f"File[/{letter}]" for letter in "abcde"]


@on_sqlite
def test_a_job_for_a_state_runs_exactly_the_nodes_in_it(visitor, ledger):
    ledger.enrol("facts.example.com", "not", "fine")
    ledger.report("fine")
    visitor.sign_in("operator")
    target = html.unescape(
        re.search(r'name="target" value="(.*?)"', visitor.get("/jobs/new?state=unconverged").text)[1]
    )
    visitor.submit("/jobs", target=target)
    assert re.findall(r'id="node-(.*?)"', visitor.get("/jobs/1").text) == ["facts.example.com", "not"]


@on_sqlite
def test_a_bad_address_gets_a_page_that_names_the_fault(visitor, ledger):
    ledger.enrol("web")
    ledger.compile("web")
    visitor.sign_in("viewer")
    for path, status, words in (
        ("/nodes?q=stats = failed", 400, "position 1: there is no field"),
        ("/nodes?state=odd", 400, "A state is"),
        ("/nodes?page=0", 400, "page: "),
        ("/?range=1y", 400, "range: "),
        ("/reports?after=x", 400, "earlier page"),
        (f"/reports/{10**30}", 400, "number: "),
        ("/jobs/7", 404, "no job 7"),
        ("/nodes/db", 404, "No node is named"),
        ("/nodes/web/graph?ref=Class[Gone]", 404, "has no Class[Gone]"),
    ):
        assert words in visitor.words(path, status)
    assert "no page at this address" in visitor.get("/gone", headers={"Accept": "text/html"}).text
    assert visitor.get("/api/v1/gone").json() == {"detail": "Not Found"}


def test_a_plan_shows_each_change_once_with_the_nodes_that_share_it():
    common, rare = ({"resource": ref, "parameters": []} for ref in ("File[/common]", "File[/rare]"))
    results = [
        {"name": "a", "changes": [rare, common], "error": None, "note": None},
        {"name": "b", "changes": [common], "error": None, "note": None},
        {"name": "c", "changes": [], "error": "no such class", "note": None},
    ]
    assert gather(results) == {
        "changes": [(common, ["a", "b"]), (rare, ["a"])],
        "problems": [({"kind": "error", "text": "no such class"}, ["c"])],
    }


def run_of(*resources, **more):
    counts = {name: sum(each["status"] == name for each in resources) for name in ("changed", "pending", "failed")}
    return {"resources": list(resources), "counts": {"total": 9, **counts}, **more}


def test_each_failed_resource_is_a_cause_with_its_place(visitor, ledger):
    def failed(ref, line):
        return {"ref": ref, "status": "failed", "message": "It broke\nbadly", "file": "site.pp", "line": line}

    ledger.enrol("db", "web")
    ledger.report("db", "failed", body=run_of(failed("Exec[b]", 7)), error="Exec[b]: It broke")
    ledger.report("web", "failed", body=run_of(failed("Exec[a]", 3), failed("Exec[b]", 7)), error="Exec[a]: It broke")
    visitor.sign_in("viewer")
    words = visitor.words("/failures")
    assert "2 nodes Exec[b]: It broke apply db , web site.pp:7 1 node Exec[a]: It broke apply web site.pp:3" in words


def test_drift_counts_as_not_repaired_until_a_whole_run_finds_it_right(visitor, ledger):
    def left():
        return re.search(r'"Not repaired">(\d+)', visitor.get("/drift").text)[1]

    ledger.enrol("web")
    visitor.sign_in("viewer")
    ledger.report("web", body=run_of(changed("File[/a]", "drift", "pending")))
    ledger.report("web", "failed", catalog="none")
    ledger.report("web", body=run_of(), partial=True)
    assert left() == "1"
    ledger.report("web", body=run_of())
    assert left() == "0"


@on_sqlite
def test_a_hand_edit_under_an_intended_change_is_listed_as_drift(visitor, ledger):
    ledger.enrol("web")
    ledger.report("web", "changed", [changed("File[/a]") | {"edited": True}])
    visitor.sign_in("viewer")
    assert "File[/a]" in visitor.words("/drift")
    assert "edited on the node" in visitor.words("/reports/1")


def test_a_node_that_a_noop_found_converged_is_on_current_code(visitor, ledger):
    ledger.enrol("web")
    version = ledger.deploy({"site.pp": ""})["version"]
    ledger.report("web", body=run_of(noop=True), version=version, preview=True)
    visitor.sign_in("viewer")
    words = visitor.words("/")
    assert ("The only node is converged" in words, "On current code 100%" in words) == (True, True)


@on_sqlite
def test_a_plan_in_which_nodes_would_fail_says_so(visitor, ledger, context):
    plan = ledger.write(add_plan, "production", "b", "a", source="", actor="tester", total=1, untouched=0)["id"]
    failure = Comparison(changes=[], error="No such class", note=None, compiled=True)
    ledger.write(add_comparison, context.cipher, plan, "web", failure, differs=True)
    ledger.write(finish_plan, plan, None)
    visitor.sign_in("viewer")
    assert "Would fail" in visitor.words("/plans")
    assert "0 of 1 node would change, and 1 would fail to compile" in visitor.words(f"/plans/{plan}")


@on_sqlite
def test_the_group_box_takes_a_bare_fact_and_keeps_the_page_when_it_is_wrong(visitor, ledger):
    ledger.enrol("web")
    ledger.compile("web", facts={"role": "shop"})
    visitor.sign_in("viewer")
    assert 'value="facts.role"' in visitor.get("/?by=role").text
    assert "Did you mean facts.role?" in visitor.words("/?by=facts.rolle")
    assert "grouped by environment" in visitor.words("/?by=uptime")


@on_sqlite
def test_the_last_compile_keeps_what_it_did_not_find_apart(visitor, ledger):
    ledger.enrol("web")
    ledger.deploy({"site.pp": ""})
    reads = ReadSet(facts=frozenset({("os",), ("root",)}), files=frozenset({("file", "site.pp"), ("file", "no.yaml")}))
    ledger.compile("web", facts={"os": "Debian"}, reads=reads)
    visitor.sign_in("viewer")
    words = visitor.words("/nodes/web/why")
    assert "Facts that it read 1 os 1 name that" in words
    assert "Code that it read 1 site.pp 1 path that it looked for and did not find no.yaml" in words
