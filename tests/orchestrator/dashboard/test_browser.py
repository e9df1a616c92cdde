"""A real browser against a real fleet."""

import json
import re
import shutil
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from muster_orchestrator.enrolment import enrol, read_csr
from muster_proto.pki.certificates import make_csr
from muster_proto.pki.keys import make_key
from tests.support.catalogs import write_files
from tests.support.fleet import eventually, running_fleet

ONE, TWO = "node1.example.com", "node2.example.com"
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 120_000
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
AGENT = {"last_good_on_error": True}
SITE = """
$root = $facts['sandbox']
if $facts['broken'] { fail('The role has no owner') }
file { "${root}/motd": content => "Welcome\\nto the fleet\\n" }
if $facts['banner'] { notify { $facts['banner']: require => File["${root}/motd"] } }
if $facts['gated'] { exec { 'wait': command => "/bin/sh -c 'until test -e ${root}/gate; do sleep 0.2; done'" } }
"""
TASK = r"""
printf '%s\033[31m\n' "$PT_text"
until test -e "$PT_gate"; do sleep 0.2; done
echo "$PT_size $PT_count ${#PT_password}"
"""
PARAMETERS = {
    "text": {"type": "String"},
    "gate": {"type": "String"},
    "size": {"type": "Enum[small, 'very large']", "description": MARKUP},
    "count": {"type": "Integer", "default": 1},
    "password": {"type": "String", "sensitive": True},
}
TASKS = {"modules/shop/tasks/say.sh": TASK, "modules/shop/tasks/say.json": json.dumps({"parameters": PARAMETERS})}
RUNBOOK = """
plan shop::tour(TargetSpec $targets, String $word, Enum[done, held] $ending = done) {
  out::message($word)
  run_command('true', $targets, "Greet ${word}")
  if $ending == held { ctrl::sleep(3600) }
  return $word
}
"""


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code = tmp_path_factory.mktemp("code")
    write_files(code, {"manifests/site.pp": SITE, **TASKS, "modules/shop/plans/tour.pp": RUNBOOK})
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, agents=2, agent=AGENT) as running:
        running.run()
        yield running


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "These tests need chromium on the PATH"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=QUIET) as opened:
        yield opened


@pytest.fixture
def page(browser, fleet):
    """Signed in by keyboard. A script error, a breach of the content policy or a load from elsewhere fails the test."""
    config, faults = tomllib.loads(fleet.operator_config.read_text()), []
    with browser.new_context(base_url=config["url"]) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(config["url"]) or faults.append(request.url))
        page.goto("/")
        expect(page.get_by_label("API token")).to_be_focused()
        page.keyboard.insert_text(config["token"])
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        page.wait_for_load_state()
        yield page
    assert not faults


@pytest.fixture
def facts(fleet):
    yield partial(fleet.set_facts, ONE)
    fleet.set_facts(ONE)


def test_an_operator_finds_a_drifted_node_reads_the_diff_starts_a_run_and_watches_it_end(page, fleet, facts):
    (fleet.sandbox(ONE) / "motd").write_text("Welcome\nand keep out\n")
    fleet.run(ONE, "--noop")
    page.get_by_role("link", name="1 of 2 nodes is not converged").click()
    page.get_by_role("link", name=ONE).click()
    page.locator("tbody tr").first.get_by_role("link").click()
    expect(page.locator("#pending-drift .diff .removed")).to_have_text("-and keep out")
    expect(page.locator("#pending-drift .diff .added")).to_have_text("+to the fleet")

    facts(gated=True)
    page.get_by_role("link", name=ONE, exact=True).click()
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#members .pill")).to_have_text("Running")
    (fleet.sandbox(ONE) / "gate").touch()
    expect(page.locator("h1 .pill")).to_have_text("Succeeded")
    page.locator("#members").get_by_role("link", name="Report").click()
    expect(page.locator("#drift")).to_contain_text("motd")
    expect(page.locator("#intended")).to_contain_text("Exec[wait]")
    assert (fleet.sandbox(ONE) / "motd").read_text() == "Welcome\nto the fleet\n"
    page.get_by_role("link", name="Drift", exact=True).click()
    expect(page.locator("tbody tr")).to_contain_text("motd")


def test_a_task_is_run_from_its_form_and_its_markup_and_escapes_show_as_text(page, tmp_path):
    page.get_by_role("link", name="Tasks", exact=True).click()
    page.get_by_role("link", name="shop::say").click()
    page.get_by_label("Target").fill("node*")
    page.get_by_role("button", name="Continue").click()
    for name, text in (("text", MARKUP), ("gate", str(tmp_path / "gate")), ("count", "two"), ("password", "made-up")):
        page.locator(f"[name='parameter.{name}']").fill(text)
    page.locator("[name='parameter.size']").select_option("very large")
    page.get_by_role("button", name="Run the task").click()
    expect(page.locator("#refusal")).to_contain_text("parameter 'count' expects an Integer")
    assert "made-up" not in page.content()

    for name, text in (("count", "2"), ("password", "made-up")):
        page.locator(f"[name='parameter.{name}']").fill(text)
    page.get_by_role("button", name="Run the task").click()
    expect(page.locator(".output.tail")).to_have_text([rf"{MARKUP}\x1b[31m"] * 2)
    (tmp_path / "gate").touch()
    expect(page.locator("h1 .pill")).to_have_text("Succeeded")
    expect(page.locator(".result b")).to_have_text("2 nodes")
    expect(page.locator(".output")).to_have_text(rf"{MARKUP}\x1b[31m very large 2 7")
    assert page.locator("main img").count() == 0
    assert "made-up" not in page.content()


@pytest.mark.parametrize("ending", ["done", pytest.param("held", marks=pytest.mark.slow)])
def test_a_runbook_is_started_from_its_form_and_followed_step_by_step(page, ending):
    page.get_by_role("link", name="Runbooks").click()
    page.locator("#runbooks").get_by_role("link", name="shop::tour").click()
    page.get_by_label("Target").fill(ONE)
    page.get_by_label("word").fill(MARKUP)
    page.get_by_label("ending").select_option(ending)
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Start the runbook").click()
    expect(page.locator("#steps .said")).to_have_text(MARKUP)
    expect(page.locator("#step-0")).to_contain_text(re.compile(rf"Succeeded\s+Greet {re.escape(MARKUP)}\s+{ONE}"))
    if ending == "held":
        page.get_by_role("button", name="Cancel the runbook").click()
        expect(page.locator("h1 .pill")).to_have_text("Cancelled")
    else:
        expect(page.locator("#result pre")).to_have_text(MARKUP)
    page.set_viewport_size({"width": 375, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_job_can_be_started_for_a_query_and_cancelled(page, fleet):
    page.goto("/jobs/new")
    page.get_by_label("Target").fill("node*")
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Batch, in nodes").fill("1")
    page.get_by_label("Seconds between batches").fill("3600")
    page.get_by_role("button", name="Start the job").click()
    expect(page.get_by_role("status")).to_have_text("1 of 2 nodes done")
    page.get_by_role("button", name="Cancel the job").click()
    expect(page.locator("h1 .pill")).to_have_text("Cancelled")
    expect(page.locator("#members .pill").last).to_have_text("Skipped")


def test_markup_in_a_fact_a_title_or_a_log_shows_as_text(page, fleet, facts):
    facts(banner=MARKUP)
    report = fleet.run(ONE)[ONE]["report"]
    for path, place in (
        (f"/nodes/{ONE}/facts?q=banner", "tbody"),
        (f"/nodes/{ONE}/catalog?q=notify", "summary"),
        (f"/nodes/{ONE}/graph?ref=Class[main]", ".graph"),
        (f"/reports/{report}", "#intended"),
        (f"/reports/{report}", "#log"),
    ):
        page.goto(path)
        expect(page.locator(place)).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0


def test_a_node_whose_compile_fails_shows_as_failed_though_its_last_catalog_applied(page, fleet, facts):
    facts(broken=True)
    fleet.run(ONE, status=1)
    expect(page.locator("#causes")).to_contain_text("The role has no owner")
    expect(page.locator(".states .failed b")).to_have_text("1")
    page.get_by_role("link", name=re.compile("The role has no owner")).click()
    expect(page.locator("h1 .pill")).to_have_text("Failed")
    expect(page.locator("main")).to_contain_text("it applied its last good one")


def test_a_form_on_another_site_cannot_start_a_job(page, fleet, tmp_path):
    # Another port of this host is the hard case: the browser sends the session's cookie from there.
    target = f'<input name="target" value="{ONE}">'
    (tmp_path / "index.html").write_text(f'<form method="post" action="{page.url}jobs">{target}<button>Go</button>')
    before = fleet.get("/jobs")["items"]
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other_site:
        threading.Thread(target=other_site.serve_forever, daemon=True).start()
        tab = page.context.new_page()
        tab.goto(f"http://127.0.0.1:{other_site.server_port}/")
        tab.get_by_role("button").click()
        expect(tab.get_by_role("alert")).to_contain_text("sent from another site")
        other_site.shutdown()
    assert len(fleet.get("/jobs")["items"]) == len(before)


def test_an_update_keeps_what_is_being_typed_and_a_lost_connection_is_announced(page, fleet):
    page.clock.install()
    page.keyboard.type("gn")
    page.wait_for_url("/nodes")
    page.keyboard.type("/half a que")
    report = fleet.run(TWO)[TWO]["report"]

    def after_updates(locator):
        eventually(lambda: page.clock.fast_forward(10_000) or locator.is_visible())

    after_updates(page.locator(f'a[href="/reports/{report}"]'))
    expect(page.get_by_label("Query")).to_be_focused()
    expect(page.get_by_label("Query")).to_have_value("half a que")
    page.context.set_offline(True)
    after_updates(page.get_by_text("Not updated since"))
    page.context.set_offline(False)
    page.context.clear_cookies()
    after_updates(page.get_by_label("API token"))


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    dark, light = "rgb(12, 16, 23)", "rgb(244, 246, 249)"
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_role("button", name="Theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    tabs = (f"/nodes/{TWO}{tab}" for tab in ("", "/facts", "/groups", "/catalog", "/graph", "/why"))
    others = ("/jobs/new?q=*", "/groups/edit", "/deploys", "/workers", "/dead-letters")
    for path in ("/", "/nodes", *tabs, "/reports", "/reports/1", "/drift", "/jobs", "/jobs/1", *others):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_an_admin_approves_a_node_that_waits(page, fleet):
    node = "late.example.com"
    fleet.start_agent(node, token="", ca_fingerprint=fleet.context.authority.fingerprint)
    page.get_by_role("link", name="Enrolments").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("main")).to_contain_text("No node is waiting")
    page.goto("/nodes?state=new")
    expect(page.get_by_role("link", name=node)).to_be_visible()
    fleet.muster("node", "retire", node)


def prepare_job(page, target, **fields):
    page.goto("/jobs/new")
    page.get_by_label("Target").fill(target)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("button", name="Start the job")).to_be_visible()
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)


def test_a_double_click_starts_one_job_with_the_options_that_outlasted_a_change_of_target(page, fleet):
    before = len(fleet.get("/jobs")["items"])
    prepare_job(page, "node*", canary="1")
    page.get_by_label("Noop").check()
    page.get_by_label("Target").fill(TWO)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Run 1 node")).to_be_visible()
    # With no content in the first answer the page stays, as it does while an answer is slow.
    page.route("**/jobs", lambda route: route.fetch(max_redirects=0) and route.fulfill(status=204), times=1)
    with page.expect_response("**/jobs"):
        page.get_by_role("button", name="Start the job").click()
    page.get_by_role("button", name="Start the job").dblclick()
    expect(page.locator("h1 .pill")).to_have_text("Succeeded")
    jobs = fleet.get("/jobs")["items"]
    assert (len(jobs), jobs[0]["options"]["noop"], jobs[0]["options"]["canary"]) == (before + 1, True, 1)


def test_a_halted_job_says_what_it_skipped_and_resumes_with_those_nodes(page, fleet, facts):
    facts(broken=True)
    prepare_job(page, "node*", canaries=ONE)
    page.get_by_role("button", name="Start the job").click()
    expect(page.locator("h1 .pill")).to_have_text("Halted")
    expect(page.get_by_role("status")).to_have_text("0 of 2 nodes done, 1 failed, 1 skipped")
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.get_by_text("The job was halted")).to_be_visible()
    facts()
    page.get_by_role("button", name="Resume the job").click()
    expect(page.locator("h1 .pill")).to_have_text("Succeeded")
    expect(page.get_by_role("status")).to_have_text("2 of 2 nodes done")


def ask_to_join(fleet, name):
    enrol(fleet.context, read_csr(make_csr(make_key(), name)), "")


def test_a_stale_enrolments_page_cannot_approve_what_was_rejected_and_a_live_one_keeps_up(page, fleet):
    ask_to_join(fleet, "first.example.com")
    page.goto("/enrolments")
    ask_to_join(fleet, "second.example.com")
    expect(page.get_by_role("button", name="Approve")).to_have_count(2)
    page.get_by_role("button", name="Live").click()
    for name in ("first", "second"):
        fleet.post(f"/enrolments/{name}.example.com/reject")
    page.get_by_role("button", name="Approve").first.click()
    expect(page.locator("#refusal")).to_contain_text("has been rejected meanwhile")
    expect(page.locator("main")).to_contain_text("No node is waiting")
    expect(page).to_have_url("/enrolments")
    assert fleet.get("/nodes", target="first*")["total"] == 0


def test_an_open_fold_stays_with_its_resource_through_an_update(page, fleet, facts):
    facts(gated=True)
    (fleet.sandbox(ONE) / "gate").touch()
    fleet.run(ONE)
    page.clock.install()
    page.goto(f"/nodes/{ONE}/catalog")
    page.get_by_text("Exec[wait]").click()
    facts(gated=True, banner="Earlier")
    fleet.run(ONE)
    eventually(lambda: page.clock.fast_forward(30_000) or page.get_by_text("Notify[Earlier]").is_visible())
    expect(page.locator("details[open] summary code")).to_have_text("Exec[wait]")


@pytest.mark.slow
def test_a_lost_worker_is_announced_and_a_job_says_that_it_waits_for_one(page, fleet):
    fleet.kill("worker1")
    try:
        expect(page.locator("#lost-workers")).to_contain_text("worker1")
        page.goto("/workers")
        expect(page.locator("tbody .pill")).to_have_text("Lost")
        page.goto(f"/nodes/{TWO}")
        page.get_by_role("button", name="Run now").click()
        expect(page.locator("#members .pill")).to_have_text("No worker")
    finally:
        fleet.add_worker("worker1")
    expect(page.locator("h1 .pill")).to_have_text("Succeeded")
    page.goto("/workers")
    expect(page.locator("tbody .pill")).to_have_text("Present")
