"""The gateway's routes, on a real fleet."""

import hashlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from muster_orchestrator.puppet.handover import hold_collecting
from muster_proto.pki.certificates import make_csr
from muster_proto.pki.keys import make_key
from tests.support.fleet import eventually, running_fleet
from tests.support.gateway import GATEWAY_NAMES, Caller, resource_status, running_gateway
from tests.support.repos import write_files

CODE = {
    "environment.conf": "modulepath = site:modules",
    "data/common.yaml": "password: private",
    "manifests/site.pp": """
        if $facts['broken'] { fail('on purpose') }
        notify { "for ${trusted['certname']}": }
        file { '/motd': source => 'puppet:///modules/base/motd' }
        """,
    "site/base/files/motd": "first",
    "site/base/manifests/init.pp": "class base {}",
    "site/base/lib/facter/shared.rb": "# of base",
    "modules/base/files/shadowed": "never served",
    "modules/other/lib/facter/shared.rb": "# of other",
    "modules/other/lib/facter/own.rb": "# own",
}
CLASSIFIER = '#!/bin/sh\necho "classes: []"\n[ "$1" != classified ] || echo "environment: testing"\n'


@pytest.fixture(scope="module")
def gateway(broker, tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("gateway"), {"classifier": CLASSIFIER})
    (folder / "classifier").chmod(0o755)
    code, worker = write_files(folder / "code", CODE), {"classifier": str(folder / "classifier"), "compile_user": ""}
    with (
        running_fleet(
            broker, tmp_path_factory.mktemp("fleet"), code, agents=0, orchestrator=GATEWAY_NAMES, worker=worker
        ) as fleet,
        running_gateway(fleet, max_waiting=2, retry_seconds=7) as running,
    ):
        fleet.deploy(code, "testing")
        yield running


@pytest.fixture(scope="module")
def web(gateway):
    return gateway.enrol("web")


def titles(answer):
    return [each["title"] for each in answer.raise_for_status().json()["resources"] if each["type"] == "Notify"]


def test_a_node_gets_its_own_catalog_and_then_a_cache_hit(gateway):
    node, series = gateway.enrol("repeat"), 'muster_catalog_requests_total{result="unchanged"}'
    before = gateway.fleet.worker_metric(series)
    first, second = node.catalog(uptime=1, clientcert="web"), node.catalog(uptime=2)
    assert titles(first) == ["for repeat"]
    assert second.json() | {"catalog_uuid": ""} == first.json() | {"catalog_uuid": ""}
    assert gateway.fleet.worker_metric(series) == before + 1


def test_no_node_acts_for_another(gateway, web):
    catalog = gateway.enrol("other").catalog().json()
    answers = [
        web.catalog(of="other"),
        web.get("node/other"),
        web.call("PUT", "facts/other", json.dumps({"name": "other", "values": {}})),
        web.call("PUT", "facts/web", json.dumps({"name": "other", "values": {}})),
        web.call("PUT", "report/other", "{}"),
        web.report(catalog, host="other"),
    ]
    assert [(each.status_code, each.json()["issue_kind"]) for each in answers] == [(403, "FAILED_AUTHORIZATION")] * 6


def test_only_a_certificate_made_for_puppets_agent_is_served(gateway, tmp_path):
    gateway.fleet.context.issue("native", "node", tmp_path)
    for caller in (
        Caller(gateway, "web", None),
        Caller(gateway, "native", tmp_path),
        Caller(gateway, "gateway:gateway1", gateway.folder / "identity"),
    ):
        assert [caller.catalog().status_code, caller.get("file_content/modules/base/motd").status_code] == [403, 403]


def test_a_retired_node_is_refused(gateway):
    node = gateway.enrol("leaving")
    assert node.get("node/leaving").is_success
    with closing(gateway.fleet.client()) as client:
        client.delete("/nodes/leaving")
    eventually(lambda: node.get("file_content/modules/base/motd").status_code == 403)
    assert "revoked" in node.catalog().json()["message"]


@pytest.mark.parametrize(
    "path",
    [
        "modules/base/manifests/init.pp",
        "modules/base/%2e%2e/manifests/init.pp",
        "modules/base/..%2f..%2f..%2fdata/common.yaml",
        "plugins/%2e%2e/files/motd",
        "modules/base/shadowed",
        "modules",
        "",
    ],
)
def test_nothing_outside_the_mounts_is_served(web, path):
    version = web.gateway.fleet.get("/environments")["items"][0]["version"]
    routes = ("file_content", "file_metadata", "file_metadatas", "static_file_content")
    assert [web.get(f"{route}/{path}", code_id=version, recurse="true").status_code for route in routes] == [404] * 4


@pytest.mark.parametrize("path", ["data/common.yaml", "manifests/site.pp"])
def test_a_folder_of_the_code_is_no_mount(web, path):
    answers = [web.get(f"{route}/{path}") for route in ("file_content", "file_metadata", "file_metadatas")]
    assert [(each.status_code, "There is no mount" in each.text) for each in answers] == [(500, True)] * 3


def test_plugins_are_merged_in_the_module_paths_order(web):
    listed = web.get("file_metadatas/plugins", recurse="true", checksum_type="md5").json()
    assert {each["relative_path"] for each in listed} == {".", "facter", "facter/shared.rb", "facter/own.rb"}
    assert f"{{md5}}{hashlib.md5(b'# of base').hexdigest()}" in [each["checksum"]["value"] for each in listed]
    assert web.get("file_content/plugins/facter/shared.rb").text == "# of base"
    assert [each["relative_path"] for each in web.get("file_metadatas/pluginfacts", recurse="true").json()] == ["."]
    assert web.get("file_metadatas/plugins", environment="absent").json()["issue_kind"] == "ENVIRONMENT_NOT_FOUND"


def test_a_deploy_during_a_run_does_not_change_its_files(gateway, web, tmp_path):
    gateway.fleet.deploy(write_files(tmp_path, CODE), "moving")
    catalog = web.catalog(environment="moving").json()
    gateway.fleet.deploy(write_files(tmp_path, {"site/base/files/motd": "second"}), "moving")
    eventually(lambda: web.get("file_content/modules/base/motd", environment="moving").text == "second")
    path = catalog["metadata"]["/motd"]["content_uri"].removeprefix("puppet:///")
    assert web.get(f"static_file_content/{path}", environment="moving", code_id=catalog["code_id"]).text == "first"


def test_the_classifiers_environment_is_named_before_anything_is_compiled(gateway):
    node = gateway.enrol("classified")
    assert node.get("node/classified").json()["environment"] == "testing"
    elsewhere = node.catalog(broken=True).json()
    assert (elsewhere["environment"], elsewhere["resources"]) == ("testing", [])
    assert titles(node.catalog(environment="testing")) == ["for classified"]


def test_faults_are_told_in_puppets_form(web):
    broken = web.catalog(broken=True)
    assert broken.status_code == 500
    assert "on purpose" in broken.json()["message"]
    deep = json.loads("[" * 40 + "]" * 40)
    answers = {
        "must hold the node's facts": web.call("POST", "catalog/web", "environment=production"),
        "must be JSON": web.call("POST", "catalog/web", "facts=%ff{"),
        "nest": web.catalog(deep=deep),
        "not a valid environment": web.catalog(environment="../x"),
        "lacks 'report_format'": web.call("PUT", "report/web", '{"host": "web"}'),
        "not a SHA-256": web.get("static_file_content/modules/base/motd", code_id="x"),
    }
    assert {words: (each.status_code, words in each.text) for words, each in answers.items()} == dict.fromkeys(
        answers, (400, True)
    )
    assert web.call("PUT", "facts/web", b" " * (8 * 2**20 + 1)).status_code == 413
    assert web.get("environments").status_code == 404


def test_uploaded_facts_reach_the_inventory(gateway):
    node = gateway.enrol("uploader")
    node.catalog(kernel="old").raise_for_status()
    node.call("PUT", "facts/uploader", json.dumps({"name": "uploader", "values": {"kernel": "new"}})).raise_for_status()
    eventually(lambda: gateway.fleet.get("/nodes", target="facts.kernel = new")["items"])


def test_a_request_waits_for_approval_and_only_a_nodes_token_signs_it(gateway):
    key, context = make_key(), gateway.fleet.context
    with gateway.web() as stranger:
        assert stranger.get("/status/v1/simple/server").text == "running"
        assert stranger.get("/puppet-ca/v1/certificate/ca").content == context.authority.ca
        assert stranger.get("/puppet-ca/v1/certificate/worker:worker1").status_code == 404
        path = "/puppet-ca/v1/certificate_request/patient"
        as_worker = make_csr(key, "patient", attributes={"challengePassword": context.join_token(role="worker")})
        for csr in (as_worker, make_csr(key, "another"), b"junk"):
            assert stranger.put(path, content=csr).status_code == 400
        stranger.put(path, content=make_csr(key, "patient")).raise_for_status()
        assert stranger.get("/puppet-ca/v1/certificate/patient").status_code == 404
        with closing(gateway.fleet.client()) as client:
            client.post("/enrolments/patient/approve", {})
        assert "BEGIN CERTIFICATE" in stranger.get("/puppet-ca/v1/certificate/patient").text
    assert gateway.fleet.get("/nodes/patient")["pull_only"]


def test_a_node_cannot_pass_for_a_server_of_its_name(gateway, web):
    program = "p OpenSSL::SSL.verify_certificate_identity(OpenSSL::X509::Certificate.new(File.read(ARGV[0])), ARGV[1])"
    for folder, host, answer in ((web.identity, "web", "false"), (gateway.folder / "identity", "localhost", "true")):
        command = ["ruby", "-ropenssl", "-e", program, folder / "certificate.pem", host]
        assert subprocess.check_output(command, text=True).strip() == answer


def test_a_renewed_certificate_is_served_too(gateway):
    node = gateway.enrol("renewing")
    with gateway.web(node.identity) as client:
        renewed = client.post("/puppet-ca/v1/certificate_renewal").raise_for_status().content
    assert renewed != (node.identity / "certificate.pem").read_bytes()
    (node.identity / "certificate.pem").write_bytes(renewed)
    assert titles(node.catalog()) == ["for renewing"]


def test_a_job_waits_for_a_pull_only_nodes_next_run_or_skips_it(gateway):
    node, fleet = gateway.enrol("puller"), gateway.fleet
    earlier = node.catalog().json()

    def start(**options):
        with closing(fleet.client()) as client:
            job = client.post("/jobs", {"target": "puller", **options})["id"]
        return lambda: fleet.get(f"/jobs/{job}/nodes")["items"][0]

    for member in (start(wait=1), start(wait=600, noop=True)):
        eventually(lambda member=member: member()["status"] == "skipped")
        assert member()["pull_only"]
        assert member()["error"].startswith("Pull-only")
    member = start(wait=600)
    eventually(lambda: member()["status"] == "sent")
    node.report(earlier, metrics={"time": {"values": [["total", "Total", 500]]}}).raise_for_status()
    eventually(lambda: fleet.get("/reports", node="puller")["items"])
    assert member()["status"] == "sent"
    catalog = node.catalog().json()
    eventually(lambda: member()["status"] == "running")
    node.report(catalog, resource_status("File[/motd]", {"corrective_change": True})).raise_for_status()
    eventually(lambda: member()["status"] == "changed")
    assert (member()["drift"], member()["cached"]) == (1, True)


def test_the_query_api_needs_a_token(gateway, web):
    web.catalog().raise_for_status()
    url = f"http://127.0.0.1:{gateway.fleet.ports['operator_port']}"
    with closing(gateway.fleet.client()) as operator, httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        token = operator.post("/tokens", {"name": "board", "role": "viewer"})["token"]
        for path in ("/pdb/query/v4/nodes", "/pdb/meta/v1/version", "/metrics/v2/list"):
            assert [client.get(path).status_code, client.get(path, auth=("board", "wrong")).status_code] == [401, 401]
            assert client.get(path, auth=("board", token)).is_success
        client.headers["X-Authentication"] = token
        eventually(lambda: client.get("/pdb/query/v4/nodes/web").is_success)
        answer = client.post("/pdb/query/v4/nodes", json={"query": ["=", "certname", "web"], "include_total": True})
        assert ([row["certname"] for row in answer.json()], answer.headers["X-Records"]) == (["web"], "1")
        assert client.get("/pdb/query/v4/packages").status_code == 400


def test_a_collector_gets_the_exports_that_were_imported(gateway, web, tmp_path):
    export = {"type": "Notify", "title": "saved", "tags": ["notify"], "parameters": {}, "exported": True}
    saved = {
        "facts.json": json.dumps([{"certname": "unmoved", "name": "kernel", "value": "Plan9"}]),
        "exports.json": json.dumps([{"certname": "unmoved", **export}]),
    }
    write_files(tmp_path, {**saved, "code/manifests/site.pp": "Notify <<| |>>"})
    gateway.fleet.deploy(tmp_path / "code", "collecting")
    with gateway.fleet.context.database.write() as connection:
        hold_collecting(connection)
    assert "muster migrate import" in web.catalog(environment="collecting").json()["message"]
    done = gateway.fleet.muster(
        "migrate", "import", "--facts", tmp_path / "facts.json", "--exports", tmp_path / "exports.json"
    )
    assert done.stdout == "Imported 1 node and 1 exported resource.\n"
    assert titles(web.catalog(environment="collecting")) == ["saved"]
    gateway.fleet.muster("migrate", "import", "--waive")
    assert titles(web.catalog(environment="collecting")) == ["saved"]
    assert gateway.fleet.get("/nodes/unmoved/facts")["facts"] == {"kernel": "Plan9"}


def test_runs_go_on_while_the_orchestrator_is_down(gateway):
    node, unseen = gateway.enrol("steady"), gateway.enrol("unseen")
    node.get("file_content/modules/base/motd").raise_for_status()
    gateway.fleet.kill("orchestrator")
    try:
        assert titles(unseen.catalog()) == ["for unseen"]
        assert node.get("file_content/modules/base/motd").text == "first"
        node.report(node.catalog().json()).raise_for_status()
    finally:
        gateway.fleet.add_orchestrator()
    eventually(lambda: gateway.fleet.get("/reports", node="steady")["items"])


def test_overload_is_answered_at_once_and_the_waiting_are_served_later(gateway, web):
    web.get("file_content/modules/base/motd").raise_for_status()
    gateway.fleet.stop("worker1")
    with ThreadPoolExecutor(2) as threads:
        waiting = [threads.submit(web.catalog) for _ in range(2)]
        eventually(lambda: gateway.metric("muster_gateway_waiting_requests") == 2)
        refused = web.catalog()
        assert refused.status_code == 503
        assert 1 <= int(refused.headers["Retry-After"]) <= 7
        assert web.get("file_content/modules/base/motd").text == "first"
        gateway.fleet.add_worker("worker1")
        assert [titles(each.result()) for each in waiting] == [["for web"]] * 2
