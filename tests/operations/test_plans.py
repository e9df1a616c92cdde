import json

import pytest

from muster import Compiler
from muster_orchestrator.code.plan_tasks import PLANS_AT_ONCE
from tests.support.repos import write_files
from tests.support.shop import ask, write_shop

WEB, DB = ["node1.example.com", "node2.example.com"], ["node3.example.com"]
PREVIEWS = 'muster_queue_wait_seconds_count{queue="previews"}'
BUFFERS = "site/db/lib/puppet/functions/db/buffers.rb"
TEMPLATE = "site/web/templates/web.conf.epp"


def fresh_catalogs(fleet, code):
    with Compiler(code) as compiler:
        facts = {node: fleet.get(f"/nodes/{node}/facts")["facts"] for node in fleet.nodes}
        return {
            node: json.loads(compiler.compile(node, facts=facts[node]).to_json())["resources"] for node in fleet.nodes
        }


@pytest.mark.parametrize(
    ("change", "differing", "compiled"),
    [
        ({"data/roles/web.yaml": ("80", "8080")}, WEB, WEB),
        ({TEMPLATE: ("workers 4", "workers 8")}, WEB, WEB),
        ({BUFFERS: ("128", "256")}, DB, DB),
        ({"data/roles/db.yaml": ("db::", "# A remark.\ndb::")}, [], DB),
        ({"README.md": "Nothing reads this."}, [], []),
    ],
    ids=["data", "template", "ruby", "no effect", "unread"],
)
def test_a_plan_names_the_nodes_that_fresh_compiles_show_to_differ(fleet, tmp_path, change, differing, compiled):
    code = write_shop(tmp_path, change)
    before, after = fresh_catalogs(fleet, fleet.code), fresh_catalogs(fleet, code)
    assert [node for node in fleet.nodes if before[node] != after[node]] == differing
    asked = fleet.worker_metric(PREVIEWS)
    plan = ask(fleet, "plan", code)
    assert ([node["name"] for node in plan["nodes"]], plan["compiled"]) == (differing, compiled)
    assert fleet.worker_metric(PREVIEWS) - asked == len(compiled)
    assert fleet.get("/environments")["items"][0]["version"] == plan["baseline"]


def test_a_plan_groups_changes_shows_diffs_and_hides_secrets(fleet, tmp_path):
    # The same file on each web node, since a path in the sandbox would make their changes differ.
    notice = ("  file {", '  notify { "banner": message => "```\\nport ${port}\\n" }\n  file {')
    code = write_shop(tmp_path, {"site/web/manifests/init.pp": notice, "data/roles/db.yaml": ("first", "second")})
    text = fleet.muster("plan", code, "--markdown", "--detailed-exitcodes", status=2).stdout
    assert "#### 2 nodes\n\n`node1.example.com, node2.example.com`\n\n````diff\n+ Notify[banner]" in text
    assert "+     port 80\n" in text
    assert 'content: "[hidden]" -> "[hidden]"' in text
    assert "-password" not in text + fleet.muster("node", "catalog", DB[0]).stdout


def test_a_plan_tells_of_a_node_that_would_fail(fleet, tmp_path):
    plan = ask(
        fleet, "plan", write_shop(tmp_path, {"data/roles/web.yaml": ("80", "eighty")}), "--target", "node1*", status=1
    )
    (node,) = plan["nodes"]
    assert (node["name"], "Integer" in node["error"]) == (WEB[0], True)


def test_why_names_the_read_that_caused_the_last_compile(fleet, tmp_path):
    result = ask(fleet, "deploy", write_shop(tmp_path, {TEMPLATE: ("workers 4", "workers 6")}), "--run", "--wait", "2m")
    assert [node["name"] for node in result["nodes"]] == WEB
    why = ask(fleet, "why", WEB[0])
    assert TEMPLATE in " ".join(why["why"])
    assert {"role", "sandbox"} <= set(why["facts"])
    assert "site/web/ (" in fleet.muster("why", WEB[0]).stdout


def test_code_that_does_not_validate_is_not_deployed(fleet, tmp_path):
    before = fleet.get("/environments")
    refusal = fleet.muster("deploy", write_shop(tmp_path, {"manifests/site.pp": "\nfile { 'a' ensure }"}), status=1)
    assert "manifests/site.pp:2" in refusal.stderr
    assert fleet.get("/environments") == before


def test_broken_files_that_nothing_uses_need_not_block_a_deploy(fleet, tmp_path):
    code = write_shop(tmp_path / "code", {"site/old/templates/zip.erb": "<%= ) %>", "site/old/manifests/a.pp": "{"})
    shared = write_files(tmp_path / "shared", {"older/manifests/init.pp": "class {"})
    deploy = ("deploy", code, "--modulepath", shared, "--environment", "old", "--ignore", "older/manifests")
    refusal = fleet.muster(*deploy, status=1).stderr
    assert [name for name in ("a.pp", "zip.erb", "init.pp") if name in refusal] == ["a.pp"]
    assert ".muster-validate-ignore or give --ignore" in refusal
    (code / ".muster-validate-ignore").write_text("site/old/manifests/a.pp")
    assert "Deployed old" in fleet.muster(*deploy).stdout


@pytest.mark.parametrize("end", ["stop", pytest.param("kill", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_more_plans_than_there_are_threads_all_finish_after_a_restart(fleet, tmp_path, end):
    version = ask(fleet, "plan", write_shop(tmp_path, {"data/roles/web.yaml": ("80", "8080")}))["version"]
    worker = fleet.processes.find("worker1")
    worker.suspend()
    try:
        numbers = [fleet.post("/plans", {"version": version})["id"] for _ in range(PLANS_AT_ONCE + 1)]
        getattr(fleet, end)("orchestrator")
    finally:
        worker.resume()
    fleet.add_orchestrator()
    for number in numbers:
        *_, plan = fleet.api.follow(f"/plans/{number}")
        assert (plan["state"], plan["done"], plan["differing"]) == ("finished", 2, 2)
