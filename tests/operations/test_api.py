import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from muster_proto.errors import Refused
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.fleet.enrolment import Application, join
from muster_proto.wire.envelope import EnvelopeCodec
from tests.support.fleet import eventually, scrape
from tests.support.git_server import SECRET, git, new_repository, signed
from tests.support.shop import ask, write_shop

ONE, TWO, DB = (f"node{number}.example.com" for number in (1, 2, 3))
READ_ONLY_POSTS = ("/api/v1/nodes/search", "/api/v1/facts/search", "/api/v1/query")


@pytest.fixture(scope="module")
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["X-Muster-Signature"] == signed(body):
                server.events.append(json.loads(body))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return new_repository(write_shop(tmp_path_factory.mktemp("repository")))


@pytest.fixture(scope="module")
def orchestrator_settings(receiver, repository):
    hooks = {"webhooks": [f"http://127.0.0.1:{receiver.server_port}/hook"], "webhook_secret": SECRET}
    return {**hooks, "git": {"url": str(repository), "secret": SECRET}}


@pytest.fixture
def web(fleet):
    with httpx.Client(base_url=fleet.api.config.url, trust_env=False, timeout=120) as client:
        yield client


def holding(fleet, role):
    return {"Authorization": f"Bearer {fleet.api.post('/tokens', {'name': role, 'role': role})['token']}"}


def routes(web):
    paths = web.get("/api/v1/openapi.json").json()["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods]


def test_a_viewer_can_start_nothing_and_a_stranger_can_see_nothing(fleet, web):
    viewer, jobs = holding(fleet, "viewer"), fleet.get("/jobs")
    guarded = [(method, path) for method, path in routes(web) if re.match("/api/v1/(?!hooks|sign-in)", path)]
    assert len(guarded) > 40
    for method, path in guarded:
        url = re.sub(r"\{\w+\}", "1", path)
        assert web.request(method, url, json={"target": "*"}).status_code == 401, path
        if method != "GET" and path not in READ_ONLY_POSTS:
            assert web.request(method, url, json={"target": "*"}, headers=viewer).status_code == 403, path
    assert web.get("/api/v1/nodes", headers=viewer).json()["total"] == 3
    assert fleet.get("/jobs") == jobs
    assert ask(fleet, "audit", "--actor", "viewer")["entries"][0]["action"] == "denied"


def test_an_operator_acts_under_their_name_but_cannot_administer(fleet, web):
    operator = holding(fleet, "operator")
    assert web.post("/api/v1/thaw", json={"target": ONE}, headers=operator).status_code == 200
    assert [(entry["actor"], entry["action"]) for entry in fleet.get("/audit", limit=1)["items"]] == [
        ("operator", "thaw")
    ]
    assert web.post("/api/v1/tokens", json={"name": "me", "role": "admin"}, headers=operator).status_code == 403
    fleet.muster("tokens", "revoke", operator["Authorization"].split("_")[1])
    assert web.get("/api/v1/nodes", headers=operator).status_code == 401


def test_a_bad_query_names_the_position_of_its_error(fleet):
    error = fleet.muster("run", "class = web and and", status=1).stderr
    assert "position 17" in error
    assert "  class = web and and\n                  ^" in error
    assert "No node matches" in ask(fleet, "run", "class = absent", status=1)["error"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "/jobs", b"{", 400),
        ("POST", "/jobs", b'{"target": "*", "batch": "0%"}', 400),
        ("POST", "/jobs", b'{"target": "*", "nop": true}', 400),
        ("POST", "/jobs", b'{"target": "\\ud800"}', 400),
        ("POST", "/jobs", b'{"target": "*", "environment": "absent"}', 404),
        ("POST", "/jobs", b" " * 6_000_000, 413),
        ("POST", "/jobs", b"[" * 100_000, 400),
        ("POST", "/code/files", b"\0\0\0\0\0\0\0\x09short", 400),
        ("POST", "/code/snapshots", b'{"format": 1, "basemodulepath": [], "files": {"../a": ["", 0, 0]}}', 400),
        ("GET", "/jobs/99999999999999999999999", b"", 400),
        ("GET", "/nodes/a%00", b"", 400),
        ("GET", "/reports?after=x", b"", 400),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_gets_a_reason(fleet, web, method, path, body, status):
    headers = {"Authorization": f"Bearer {fleet.api.config.token}", "Content-Type": "application/json"}
    response = web.request(method, f"/api/v1{path}", content=body, headers=headers)
    assert (response.status_code, type(response.json()["detail"])) == (status, str)


def test_listings_come_in_pages(fleet):
    first = fleet.get("/nodes", limit=2)
    second = fleet.get("/nodes", limit=2, after=first["next"])
    assert ([node["name"] for node in first["items"] + second["items"]], second["next"]) == (fleet.nodes, None)
    newest = fleet.get("/reports", limit=1)
    assert fleet.get("/reports", after=newest["next"])["items"] == fleet.get("/reports")["items"][1:]


def test_nodes_are_found_by_a_file_of_names_and_show_their_facts(fleet, tmp_path):
    (tmp_path / "names").write_bytes(f"\ufeff# Tonight\r\n{ONE}\r\n\r\n{DB}  # the database\r\n".encode())
    nodes = ask(fleet, "nodes", f"@{tmp_path / 'names'}", "--fact", "role")["nodes"]
    assert [(node["name"], node["facts"]) for node in nodes] == [(ONE, {"role": "web"}), (DB, {"role": "db"})]


def test_metrics_and_discovery_describe_the_fleet(fleet, web):
    (target,) = eventually(lambda: web.get("/discovery/workers").json())
    assert target["targets"] == [f"127.0.0.1:{fleet.worker_ports['worker1']}"]
    url, text = f"{web.base_url}/metrics", web.get("/metrics").text
    assert sum(scrape(url, f'muster_nodes{{status="{status}"}}') for status in ("changed", "unchanged")) == 3
    assert (scrape(url, "muster_workers"), scrape(url, "muster_convergence_seconds_count") >= 3) == (1, True)
    assert 'muster_queue_depth{queue="compile.scheduled"} 0' in text
    assert "example.com" not in text


def test_webhooks_tell_of_new_drift_and_of_a_failed_job(fleet, receiver, tmp_path):
    (fleet.sandbox(ONE) / "web.conf").write_text("drifted")
    fleet.run(ONE, "--wait", "2m")
    fleet.deploy(write_shop(tmp_path, {"manifests/site.pp": "fail('on purpose')"}))
    assert "on purpose" in fleet.run(ONE, "--wait", "2m", status=1)[ONE]["error"]
    drift, failure = eventually(lambda: len(receiver.events) == 2 and receiver.events)
    assert (drift["event"], drift["node"], drift["resources"]) == (
        "drift",
        ONE,
        [f"File[{fleet.sandbox(ONE)}/web.conf]"],
    )
    assert (failure["event"], failure["job"]["counts"]["failed"]) == ("job_failed", 1)


def test_branches_become_environments_by_command_and_by_signed_webhook(fleet, web, repository):
    def environments():
        return {row["name"]: row["version"] for row in fleet.get("/environments")["items"]}

    def push(signature=None):
        body = b'{"ref": "refs/heads/feature/x-1"}'
        return web.post(
            "/api/v1/hooks/git", content=body, headers={"X-Hub-Signature-256": signature or signed(body)}
        ).status_code

    git(repository, "checkout", "-b", "feature/x-1")
    (repository / "uncommitted").write_text("")
    before = environments()["production"]
    fleet.muster("deploy", repository, "--all-branches")
    assert environments() == {"production": before, "feature_x_1": before}
    fleet.muster("deploy", repository, "--ref", "feature/x-1", "--puppet", "8")
    switched = environments()["feature_x_1"]
    git(repository, "add", ".")
    git(repository, "commit", "-m", "Second")
    assert (push("sha256=0"), push()) == (401, 202)
    eventually(lambda: environments()["feature_x_1"] != switched)
    assert [row["puppet"] for row in fleet.get("/environments")["items"]] == [8, None]
    git(repository, "checkout", "production")
    git(repository, "branch", "-D", "feature/x-1")
    assert push() == 202
    eventually(lambda: environments() == {"production": before})


def test_a_node_joins_by_approval_and_may_fetch_no_code(fleet, tmp_path):
    urls, stop, joined = [f"https://127.0.0.1:{fleet.ports['port']}"], threading.Event(), []
    application = Application(urls, "guest", "", fleet.get("/status")["ca_fingerprint"], {"pp_role": "visitor"})
    threading.Thread(target=lambda: joined.append(join(tmp_path, application, stop)), daemon=True).start()
    try:
        (request,) = eventually(lambda: fleet.get("/enrolments")["items"])
        fleet.muster("node", "approve", "guest", "--fingerprint", request["key_fingerprint"])
        (member,) = eventually(lambda: joined)
    finally:
        stop.set()
    assert (fleet.get("/nodes", target="trusted.pp_role = visitor")["total"], member.pool_secret) == (1, b"")
    client = OrchestratorClient(urls, EnvelopeCodec(member.credentials), member.orchestrator_key)
    with pytest.raises(Refused, match="may fetch only"):
        list(client.blobs([hashlib.sha256((fleet.code / "hiera.yaml").read_bytes()).hexdigest()], {}))
    with pytest.raises(Refused, match="may not send"):
        client.index(fleet.get("/environments")["items"][0]["version"])
    fleet.api.delete("/nodes/guest")
    with pytest.raises(Refused, match="revoked"):
        client.renew(b"")


def test_the_manual_lists_every_route(web):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    assert [route for route in routes(web) if f"`{route[0]} {route[1].removeprefix('/api/v1')}" not in manual] == []


@pytest.mark.slow
def test_a_push_outlasts_a_failure_of_git_and_one_that_is_refused_shows_why(fleet, web, repository):
    def push_ends(state):
        return eventually(lambda: [row for row in fleet.get("/pushes")["items"][:1] if row["state"] == state])[0]

    def push():
        body = b'{"changes": [{"ref": {"id": "refs/heads/shaky"}}]}'
        answer = web.post("/api/v1/hooks/git", content=body, headers={"X-Hub-Signature": signed(body)})
        assert answer.json()["branch"] == "shaky"

    git(repository, "checkout", "-b", "shaky")
    (repository / ".git").rename(repository / "away")
    try:
        push()
        assert "git failed" in push_ends("retrying")["reason"]
    finally:
        (repository / "away").rename(repository / ".git")
    assert push_ends("deployed")["deploy"]
    assert fleet.get("/status")["undeployed_pushes"] == []
    (repository / "manifests/site.pp").write_text("class {")
    git(repository, "commit", "-am", "Broken")
    push()
    assert "site.pp" in push_ends("refused")["reason"]
    for command in ("status", "pushes"):
        assert "site.pp" in fleet.muster(command).stdout
    git(repository, "checkout", "production")
    git(repository, "branch", "-D", "shaky")
    push()
    push_ends("removed")
    assert fleet.get("/status")["undeployed_pushes"] == []
