import html
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from muster_orchestrator.jobs.driver import step
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import create_job, list_jobs, require_job
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.paging import PageRequest
from tests.support.ledger import changed

on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


def fields_of(page):
    inputs = re.findall(r'<input [^>]*?name="(\w+)" value="(.*?)"', page.text)
    return {name: html.unescape(value) for name, value in inputs}


def jobs(ledger):
    return ledger.read(list_jobs, PageRequest())["items"]


def drive(ledger, job):
    step(ledger.context, job, time.time(), time.time())


def answer(ledger, job, node, *arguments, **fields):
    drive(ledger, job)
    ledger.report(node, *arguments, jobs=(ledger.read(require_job, job)["key"],), **fields)
    drive(ledger, job)


def test_a_form_starts_the_nodes_that_it_listed_once_on_whichever_replica(visitor, visit_replica, ledger):
    ledger.enrol("web1", "web2")
    visitor.sign_in("operator")
    form = fields_of(visitor.get("/jobs/new?q=web*"))
    ledger.enrol("web3")
    other = visit_replica()
    other.cookies = visitor.cookies
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda client: client.post("/jobs", data=form), (visitor, other, visitor)))
    assert {each.headers["location"] for each in answers} == {"/jobs/1"}
    assert [(job["target"], job["counts"]["waiting"]) for job in jobs(ledger)] == [("web*", 2)]
    assert visitor.post("/jobs", data=fields_of(visitor.get("/jobs/new?q=web*"))).headers["location"] == "/jobs/2"


@on_sqlite
@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"batch": "150%"}, "A batch must be"),
        ({"tags": "a;b"}, "A tag has letters"),
        ({"canaries": "db"}, "A canary must be one of the nodes"),
        ({"canaries": "wbe1"}, "Did you mean web1?"),
        ({"q": "*"}, "The target was changed"),
    ],
)
def test_a_wrong_form_comes_back_with_advice_and_all_that_was_typed(visitor, ledger, change, words):
    ledger.enrol("web1", "db")
    visitor.sign_in("operator")
    page = visitor.post(
        "/jobs", data=fields_of(visitor.get("/jobs/new?q=web*")) | {"pause": "7", "noop": "on"} | change
    )
    assert (page.is_client_error, jobs(ledger)) == (True, [])
    assert words in page.text
    assert {"pause": "7", **change}.items() <= fields_of(page).items()
    assert 'name="noop" checked' in page.text


@pytest.mark.parametrize(
    ("frozen", "state", "words"), [(False, "pending", "Changes pending"), (True, "frozen", "1 frozen")]
)
def test_a_job_that_left_changes_unmade_is_not_green(visitor, ledger, frozen, state, words):
    ledger.enrol("web")
    job = ledger.write(create_job, "web", ["web"], Options(noop=not frozen), "tester")
    answer(ledger, job, "web", resources=[changed("File[/a]", status="pending")], frozen=frozen)
    visitor.sign_in("viewer")
    for path in ("/jobs", f"/jobs/{job}"):
        assert words in visitor.words(path)
        assert not re.search(r'class="[^"]*(unchanged|succeeded)', visitor.get(path).text)
    assert 'id="node-web"' in visitor.get(f"/jobs/{job}?status={state}").text


@on_sqlite
def test_a_halted_rollout_says_what_is_live_and_can_be_forced(visitor, ledger):
    ledger.enrol("db", "web")
    ledger.deploy({"site.pp": "one"})
    for node in ("db", "web"):
        ledger.compile(node, files=["site.pp"])
    rollout = ledger.deploy({"site.pp": "two"}, Options(canary=1))
    answer(ledger, rollout["job"], "db", "failed", error="It broke")
    visitor.sign_in("operator")
    for path in ("/", "/deploys", "/jobs/1"):
        assert "Deploy 2 is not live: production stays at" in visitor.words(path)
    assert "1 failed" in visitor.words("/deploys")
    assert "Resume the rollout" in visitor.words("/jobs/1")
    assert visitor.submit("/jobs/1/resume", force="on").headers["location"] == "/jobs/2"
    assert ledger.read(deployed_version, "production") == rollout["version"]
    assert "Resume" not in visitor.words("/jobs/1")
    assert "has taken the place of job 1" in visitor.submit("/jobs/1/resume").text
