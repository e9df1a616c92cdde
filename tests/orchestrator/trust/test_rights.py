"""Which nodes a role has, and what it may do to them."""

import hashlib
import time
from contextlib import closing
from dataclasses import replace

import pytest

from muster_model.snapshot import Entry, SnapshotIndex
from muster_orchestrator.code.impact import assess
from muster_orchestrator.inventory import branch_pins, freezes
from muster_orchestrator.jobs.aborting import abort_job
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.usecases.schedules import start_due
from tests.support.ledger import resource
from tests.support.teams import GROUPS, two_teams

OWN, OTHER = {"target": "web1"}, {"target": "rival1"}
LATER = {"at": "2999-01-01T00:00"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with two_teams(tmp_path_factory.mktemp("teams")) as made:
        yield made


@pytest.fixture
def teams(tmp_path):
    with two_teams(tmp_path) as made:
        made.write(branch_pins.unpin, ["web1", "rival1"])
        yield made


def names(holder):
    return [node["name"] for node in holder.api("GET", "/nodes")["items"]]


@pytest.mark.parametrize(
    ("role", "route", "body", "status"),
    [
        ("lead", "POST /jobs", OWN, 201),
        ("lead", "POST /jobs", OTHER, 400),
        ("lead", "POST /jobs", {"target": "nodes { certname = 'rival1' }"}, 404),
        ("lead", "POST /jobs", {**OWN, "canaries": "rival1"}, 400),
        ("lead", "POST /jobs", {**OWN, "environment": "web"}, 201),
        ("lead", "POST /jobs", {**OWN, "environment": "rival"}, 403),
        ("helper", "POST /jobs", {**OWN, "environment": "web"}, 403),
        ("coder,viewer", "POST /jobs", {"target": "*"}, 403),
        ("coder,rival", "POST /jobs", {"target": "*"}, 201),
        ("coder,rival", "POST /jobs", {**OTHER, "environment": "web"}, 403),
        ("lead", "POST /jobs/2/cancel", {}, 404),
        ("lead", "POST /jobs/3/retry", {}, 404),
        ("lead,viewer", "POST /jobs/3/resume", {}, 404),
        ("lead", "POST /actions/command", {**OWN, "command": "id"}, 201),
        ("lead,viewer", "POST /actions/command", {**OTHER, "command": "id"}, 403),
        ("helper", "POST /actions/command", {**OWN, "command": "id"}, 403),
        ("helper,rival", "POST /actions/command", {**OWN, "command": "id"}, 403),
        ("helper", "POST /actions/script", {**OWN, "script": "facts", "content": "aWQ="}, 403),
        ("helper", "POST /actions/task", {**OWN, "task": "facts"}, 201),
        ("lead", "POST /actions/task", {**OWN, "task": "muster::facts"}, 201),
        ("helper", "POST /actions/task", {**OWN, "task": "reboot"}, 403),
        ("helper,coder", "POST /actions/task", {**OWN, "task": "facts", "environment": "web"}, 403),
        ("lead", "POST /actions/task", {**OWN, "task": "facts", "environment": "rival"}, 403),
        ("helper", "POST /runbook-runs", {**OWN, "runbook": "any"}, 403),
        ("lead", "POST /runbook-runs", {**OWN, "runbook": "any", "environment": "rival"}, 403),
        ("lead", "POST /runbook-runs/2/cancel", {}, 404),
        ("lead,viewer", "GET /runbook-runs/2/result", None, 404),
        ("lead,viewer", "GET /jobs/2/results", None, 404),
        ("lead", "POST /schedules", {**LATER, "run": OWN}, 201),
        ("lead,viewer", "POST /schedules", {**LATER, "run": OTHER}, 403),
        ("lead", "POST /schedules", {**LATER, "run": {**OWN, "environment": "rival"}}, 403),
        ("helper", "POST /schedules", {**LATER, "command": {**OWN, "command": "id"}}, 403),
        ("lead,viewer", "DELETE /schedules/2", None, 404),
        ("lead,viewer", "POST /freeze", {**OTHER, "reason": "x"}, 403),
        ("lead,viewer", "POST /thaw", OTHER, 403),
        ("lead", "POST /pin", {**OWN, "environment": "web"}, 200),
        ("lead", "POST /pin", {**OWN, "environment": "rival"}, 403),
        ("lead,viewer", "POST /pin", {**OTHER, "environment": "web"}, 403),
        ("lead,viewer", "POST /unpin", OTHER, 403),
        ("lead,viewer", "DELETE /nodes/rival1", None, 404),
        ("lead,operator", "DELETE /filebucket/2", None, 404),
        ("lead", "POST /deploys", {"version": "0" * 64, "environment": "rival"}, 403),
        ("lead", "POST /plans", {"version": "0" * 64}, 403),
        ("helper", "POST /plans", {"version": "0" * 64, "environment": "web"}, 403),
        ("lead", "POST /environments/rival/rollback", {}, 403),
        ("lead", "POST /environments/node-groups/rollback", {}, 403),
        ("lead", "DELETE /environments/rival", None, 403),
        ("lead,viewer", "POST /approvals/2/approve", {}, 403),
        ("lead,viewer", "POST /approvals/2/reject", {}, 403),
        ("admin", "POST /tokens", {"name": "me", "role": "helper"}, 403),
        ("admin,helper", "POST /tokens", {"name": "me", "role": "admin", "may_act": True}, 403),
        ("admin", "PUT /roles/more", {"level": "admin", "commands": True}, 403),
        ("root", "POST /tokens", {"name": "me", "role": "coder", "may_act": True}, 400),
        ("root", "POST /tokens", {"name": "me", "role": "absent"}, 404),
        ("root", "PUT /roles/admin", {"level": "viewer"}, 400),
        ("root", "PUT /roles/a,b", {"level": "viewer"}, 400),
        ("root", "PUT /roles/more", {"level": "viewer", "groups": ["absent"]}, 400),
        ("root", "PUT /roles/more", {"level": "viewer", "tasks": ["facts"]}, 400),
    ],
)
def test_each_role_holds_within_its_own_limits(shared, role, route, body, status):
    shared.holder(role).api(*route.split(), body, status)


def test_nothing_that_a_node_says_brings_it_into_a_role(teams):
    teams.enrol("stray")
    teams.compile("stray", facts={"role": "web"}, environment="web", version=teams.versions["web"])
    teams.report("stray", environment="web")
    root, coder, watcher = teams.holder("root"), teams.holder("coder"), teams.holder("watcher")
    assert names(coder) == names(watcher) == ["web1"]

    claimed = {
        "web": {"rule": "name = web* or facts.role = web", "environment": "web"},
        "child": {"parent": "web", "rule": "*"},
    }
    teams.set_groups(GROUPS | claimed)
    assert root.api("GET", "/groups/web")["nodes"] == ["stray", "web1"]
    assert names(coder) == names(watcher) == ["web1"]
    refusal = root.api("PUT", "/roles/more", {"level": "viewer", "groups": ["child"]}, 400)
    assert "an ancestor's tests a fact" in refusal["detail"]
    assert "outside the roles" in coder.api("POST", "/environments/web/rollback", {}, 403)["detail"]

    away = {"rule": "facts.role = db", "environment": "rival", "environment_trumps": True}
    teams.set_groups(GROUPS | {"away": away})
    assert (names(coder), names(watcher)) == ([], ["web1"])


@pytest.mark.slow
def test_a_node_that_is_lent_by_a_pin_cannot_be_kept(teams):
    coder = teams.holder("coder")
    teams.write(branch_pins.pin, ["rival1"], "web", time.time() + 3600, "", "tester")
    assert names(coder) == ["rival1", "web1"]
    assert "Only a pin" in coder.api("POST", "/pin", {**OTHER, "environment": "web"}, 403)["detail"]
    teams.holder("lead").api("POST", "/environments/web/rollback", {}, 403)


@pytest.mark.slow
def test_a_limited_freeze_is_of_its_own_nodes_and_a_whole_fleets_freeze_stays(teams):
    coder = teams.holder("coder")
    teams.write(freezes.thaw, ["web1", "rival1"])
    coder.api("POST", "/freeze", {"target": "*", "reason": "ours"})
    assert teams.state().frozen == {"web1": "ours"}
    teams.write(freezes.freeze, ["*"], "theirs", "tester")
    coder.api("POST", "/thaw", OWN, 403)


@pytest.mark.slow
def test_code_is_only_what_the_role_has_uploaded_for_a_confined_environment_and_meets_only_its_nodes(teams):
    coder, content = teams.holder("coder"), b"# rival"
    digest = hashlib.sha256(content).hexdigest()
    index = SnapshotIndex({"stolen": Entry(digest, len(content))})
    coder.api("POST", "/plans", {"environment": "web", "version": teams.versions["rival"]}, 404)
    assert coder.api("POST", "/code/missing", {"digests": [digest]}) == {"digests": [digest]}
    assert coder.post("/api/v1/code/snapshots", content=index.encode()).status_code == 409
    coder.post("/api/v1/code/files", content=len(content).to_bytes(8) + content)
    assert coder.post("/api/v1/code/snapshots", content=index.encode()).status_code == 201
    coder.api("POST", "/plans", {"environment": "web", "version": index.version})

    teams.compile("rival1", collects=["Host"], environment="rival", version=teams.versions["rival"])
    impacts = teams.read(assess, teams.context.cipher, teams.context.snapshots, "web", index.version)
    assert [impact.node for impact in impacts] == ["web1"]

    teams.holder("root").api("PUT", "/roles/coder", {"level": "operator", "environments": ["*"]})
    assert "confined" in coder.api("POST", "/plans", {"version": index.version}, 403)["detail"]
    coder.api("POST", "/environments/node-groups/rollback", {}, 403)


@pytest.mark.slow
def test_a_schedule_has_the_limits_of_the_moment_at_which_it_starts(teams):
    root, helper = teams.holder("root"), teams.holder("helper")
    number = helper.api("POST", "/schedules", {"cron": "* * * * *", "task": {"target": "*", "task": "facts"}})["id"]

    settings = replace(teams.context.settings, broker_admin=teams.url)

    def turn():
        with closing(Orchestrator(replace(teams.context, settings=settings))) as service:
            start_due(service, helper.api("GET", "/schedules")["items"][0]["next_at"])
        return next(each for each in root.api("GET", "/schedules")["items"] if each["id"] == number)

    job = turn()["last_started"]
    assert [node["name"] for node in root.api("GET", f"/jobs/{job}/nodes")["items"]] == ["web1"]
    teams.write(abort_job, job, "It is over")
    root.api("PUT", "/roles/helper", {"level": "operator", "groups": ["web"], "tasks": ["reboot"]})
    assert "allows the task facts" in turn()["last_error"]
    root.api("DELETE", "/roles/helper")
    helper.api("GET", "/nodes", status=403)
    actions = [each["action"] for each in root.api("GET", "/audit")["items"]]
    assert {"define role", "remove role", "denied"} <= set(actions)


@pytest.mark.slow
def test_a_guess_at_a_secret_in_another_teams_exports_is_not_confirmed_by_being_hidden(teams):
    def compile_in(team, node, **parts):
        teams.compile(node, environment=team, version=teams.versions[team], **parts)

    teams.enrol("web2")
    for team, node in (("rival", "rival1"), ("web", "web2")):
        secret = f"the word of {team}"
        compile_in(team, node, exports=[resource("Host", node, comment=secret)], secrets=[secret])
    compile_in(
        "web", "web1", resources=[resource("File", "/a", a="the word of rival", b="the word of web")], collects=["Host"]
    )
    [shown] = teams.holder("coder").api("GET", "/nodes/web1/catalog")["resources"]
    assert shown["parameters"] == {"a": "the word of rival", "b": "[hidden]"}
