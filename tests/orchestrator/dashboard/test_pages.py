import html
import re
from collections import deque

import pytest

from benchmarks.dashboard.history import History
from muster_orchestrator.dashboard.pages.code import gather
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


def test_every_link_over_a_day_of_history_leads_to_a_page(visitor, ledger, context):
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
        ("/?by=uptime", 400, "grouped by environment"),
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
    common, rare = {"resource": "File[/a]"}, {"resource": "File[/b]"}
    results = [
        {"name": "a", "changes": [rare, common], "error": None, "note": None},
        {"name": "b", "changes": [common], "error": None, "note": None},
        {"name": "c", "changes": [], "error": "no such class", "note": None},
    ]
    assert gather(results) == {
        "changes": [(common, ["a", "b"]), (rare, ["a"])],
        "problems": [({"kind": "error", "text": "no such class"}, ["c"])],
    }
