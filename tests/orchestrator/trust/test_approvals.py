"""Which changes need a second person, and who counts as one. Deploys themselves are tried on a fleet."""

import tomllib

import pytest
from sqlalchemy import update

from muster_orchestrator.inventory import branch_pins
from muster_orchestrator.store.plans import finish_plan
from muster_orchestrator.store.tables import tokens
from muster_orchestrator.trust.approvals import NeedsApproval
from tests.support.teams import GROUPS, Holder, teams_in


@pytest.fixture
def teams(context):
    with teams_in(context) as made:
        made.write(branch_pins.unpin, ["web1", "rival1"])
        made.deploy_to("web", "second")
        made.ada, made.bob = made.holder("admin", "ada"), made.holder("admin", "bob")
        made.ada.api("POST", "/environments/web/protect")
        yield made


on_sqlite = pytest.mark.parametrize("context", ["sqlite"], indirect=True)


def ask(holder, path, body=None):
    return holder.api("POST", path, body or {}, 409)["approval"]


def finish(teams, number, error=None):
    teams.write(finish_plan, teams.bob.api("GET", f"/approvals/{number}")["plan"], error)


@pytest.mark.slow
def test_a_rollback_to_code_never_approved_waits_for_its_plan_and_another_person(teams):
    ada, bob, second = teams.ada, teams.bob, teams.state().environments["web"]
    number = ask(ada, "/environments/web/rollback")
    assert "is running" in bob.api("POST", f"/approvals/{number}/approve", status=409)["detail"]
    finish(teams, number)
    ada.api("POST", f"/approvals/{number}/approve", status=403)
    assert teams.state().environments["web"] == second
    done = bob.api("POST", f"/approvals/{number}/approve")
    assert (done["state"], done["approvers"], done["version"]) == ("done", ["bob"], teams.versions["web"])
    assert teams.state().environments["web"] == teams.versions["web"]
    bob.api("POST", f"/approvals/{number}/approve", status=409)
    logged = [(each["actor"], each["action"]) for each in ada.api("GET", "/audit")["items"]]
    assert logged[:4] == [("ada", "rollback"), ("bob", "approve change"), ("ada", "denied"), ("ada", "ask approval")]

    live_when_protected = ada.api("GET", "/deploys?environment=web")["items"][1]["id"]
    assert ada.api("POST", "/environments/web/rollback", {"to": live_when_protected})["version"] == second
    with pytest.raises(NeedsApproval):
        teams.deploy_to("web", "web")
    teams.deploy_to("rival", "not protected")


@on_sqlite
def test_no_token_that_one_person_made_or_made_the_maker_of_is_a_second_person(teams, tmp_path):
    def made_by(maker, name):
        teams.holders.append(Holder(teams, maker.api("POST", "/tokens", {"name": name, "role": "admin"})["token"]))
        return teams.holders[-1]

    carol, dave = made_by(teams.ada, "carol"), made_by(teams.ada, "dave")
    erin, older = made_by(dave, "erin"), teams.holder("admin", "older")
    teams.write(
        lambda connection: connection.execute(update(tokens).where(tokens.c.name == "older").values(makers=None))
    )
    number = ask(carol, "/environments/web/unprotect")
    for same in (carol, teams.ada, dave, erin, teams.holder("admin", "ADA"), made_by(carol, "bob")):
        assert "second person" in same.api("POST", f"/approvals/{number}/approve", status=403)["detail"]
    teams.holder("admin").api("POST", f"/approvals/{ask(older, '/environments/web/unprotect')}/approve", status=403)
    teams.holder("operator").api("POST", f"/approvals/{number}/approve", status=403)
    assert len(carol.api("GET", "/protections")["items"]) == 1

    teams.context.write_operator_config(tmp_path / "operator.toml", holder="frank")
    teams.holders.append(Holder(teams, tomllib.loads((tmp_path / "operator.toml").read_text())["token"]))
    assert teams.holders[-1].api("POST", f"/approvals/{number}/approve")["state"] == "done"
    assert carol.api("GET", "/protections")["items"] == []


@on_sqlite
@pytest.mark.slow
def test_an_approval_is_for_the_change_as_it_was_asked_for_by_someone_who_still_may(teams):
    ada, bob, pin = teams.ada, teams.bob, {"target": "name = web*", "environment": "rival", "seconds": 60}
    number = ask(ada, "/pin", pin)
    teams.deploy_to("rival", "slipped in")
    assert "has changed since" in bob.api("POST", f"/approvals/{number}/approve", status=409)["detail"]
    assert teams.read(branch_pins.pinned_environments) == {}

    teams.enrol("web2")
    bob.api("POST", f"/approvals/{number + 1}/approve")
    assert teams.read(branch_pins.pinned_environments) == {"web1": "rival"}
    rejected = ask(ada, "/pin", {**pin, "target": "web1"})
    bob.api("POST", f"/approvals/{rejected}/reject")
    bob.api("POST", f"/approvals/{rejected}/approve", status=409)
    assert ada.api("POST", "/unpin", {"target": "web1"})["nodes"] == ["web1"]

    number = ask(ada, "/pin", {"target": "rival1", "environment": "web"})
    bob.api("DELETE", f"/tokens/{ada.headers['Authorization'].split('_')[1]}")
    assert "revoked" in bob.api("POST", f"/approvals/{number}/approve", status=409)["detail"]
    assert bob.api("GET", f"/approvals/{number}")["state"] == "failed"


@on_sqlite
@pytest.mark.slow
def test_no_other_way_gives_a_protected_node_other_code(teams):
    ada = teams.ada
    assert (
        "muster pin" in ada.api("POST", "/jobs", {"target": "*", "environment": "rival", "noop": True}, 409)["detail"]
    )
    ada.api("POST", "/schedules", {"cron": "* * * * *", "run": {"target": "web1", "environment": "rival"}}, 409)
    assert "protected" in ada.api("DELETE", "/environments/web", status=409)["detail"]
    ask(ada, "/environments/node-groups/rollback")
    for edit in (
        {"web": None},
        {"web": {"rule": "name = web*", "environment": "rival"}},
        {"more": {"rule": "facts.someday = true", "classes": ["extra"]}},
        {"more": {"pinned": ["not-yet-enrolled"], "environment": "web"}},
    ):
        number = ask(ada, "/groups", {"groups": edit})
    for edit in (
        {"web": GROUPS["web"] | {"description": "words"}},
        {"rivals": GROUPS["rivals"] | {"classes": ["extra"]}},
        {"targets": {"rule": "*"}},
    ):
        ada.api("POST", "/groups", {"groups": edit})
    finish(teams, number)
    assert "changed meanwhile" in teams.bob.api("POST", f"/approvals/{number}/approve", status=409)["detail"]

    number = ask(ada, "/groups", {"groups": {"web": GROUPS["web"] | {"classes": ["extra"]}}})
    finish(teams, number)
    teams.holder("lead").api("POST", f"/approvals/{number}/approve", status=404)
    teams.bob.api("POST", f"/approvals/{number}/approve")
    assert ada.api("GET", "/groups/web")["definition"]["classes"] == {"extra": {}}


@on_sqlite
@pytest.mark.slow
def test_the_dashboard_asks_and_approves(teams):
    ada, bob = teams.ada, teams.holder("coder", "bob")
    asked = ada.post("/pin", data={"form_key": ada.form_key, "page_key": "1", "target": "web1", "environment": "rival"})
    assert asked.headers["location"] == "/approvals#approval-3"
    assert "Pin web1 to rival" in ada.get("/approvals").text
    assert "Pin web1" not in bob.get("/approvals").text

    number = ask(ada, "/environments/web/rollback")
    finish(teams, number)
    plan = bob.api("GET", f"/approvals/{number}")["plan"]
    assert f'action="/approvals/{number}/approve"' in bob.get(f"/plans/{plan}").text
    assert ada.post(f"/approvals/{number}/approve", data={"form_key": ada.form_key}).status_code == 403
    assert bob.post(f"/approvals/{number}/approve", data={"form_key": bob.form_key}).status_code == 303
    assert teams.state().environments["web"] == teams.versions["web"]
