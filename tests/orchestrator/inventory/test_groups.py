import time

import pytest

from muster_model.groups import NEWER_RELEASE_NEEDED, NODE_GROUPS
from muster_model.puppetdb.errors import BadQuery
from muster_orchestrator.bus.sender import fleet_message
from muster_orchestrator.code.deploys import Change, deploy
from muster_orchestrator.code.group_edits import begin_history, edit_groups
from muster_orchestrator.inventory import branch_pins
from muster_orchestrator.inventory.groups import GroupMembers, group_members
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.retention import apply_retention
from muster_orchestrator.store.deploys import all_environments
from muster_orchestrator.store.groups import has_groups
from muster_proto.errors import Conflict
from muster_proto.fleet.state import Fleet

WEB = {"rule": "facts.role = web", "classes": {"web": {"key": {"$secret": "hunter2"}}}}


@pytest.fixture
def fleet(ledger):
    ledger.enrol("web1", "web2")
    ledger.enrol("db1", pp_role="db")
    ledger.deploy({"manifests/site.pp": ""})
    for name in ("web1", "web2", "db1"):
        ledger.compile(name, facts={"role": name[:-1]})
    return ledger


def change(fleet, run=None, based_on=None, **groups):
    fleet.write(begin_history, "tester")
    edited = fleet.write(edit_groups, fleet.context.cipher, groups)
    wanted = Change(NODE_GROUPS, edited.version, edited.summary, "tester", run, based_on=based_on)
    return fleet.write(deploy, fleet.context.cipher, fleet.context.snapshots, wanted)


def test_a_group_is_a_target_and_a_change_touches_only_its_nodes(fleet):
    made = change(fleet, web=WEB, db={"rule": "trusted.pp_role = db"}, first={"parent": "web", "pinned": ["web1"]})
    assert (made["touched"], made["source"]) == (["web1", "web2"], "added db, web, first")
    assert fleet.select("group = web and group != first") == ["web2"]
    assert fleet.select("group = *b") == ["db1", "web1", "web2"]
    with pytest.raises(BadQuery, match="There is no group 'webs'"):
        fleet.select("not group = webs")
    fleet.compile("db1", facts={"role": "web"})
    assert fleet.select("group = web") == ["db1", "web1", "web2"]
    assert [each["name"] for each in fleet.read(all_environments)] == ["production"]


def test_it_is_told_which_members_owe_their_place_to_their_own_facts(fleet):
    change(fleet, web=WEB | {"pinned": ["web1"]}, db={"rule": "trusted.pp_role = db"})
    assert fleet.read(group_members, "web") == GroupMembers({"web1", "web2"}, {"web1"}, rests_on_facts=True)
    assert fleet.read(group_members, "db") == GroupMembers({"db1"}, {"db1"}, rests_on_facts=False)


def test_a_worker_that_would_ignore_groups_is_told_of_no_code_while_there_are_any(fleet):
    code = fleet.state().environments["production"]
    change(fleet, web=WEB)
    message = fleet_message(fleet.state())
    assert message.environments["production"].version == NEWER_RELEASE_NEEDED
    assert Fleet(message).version("production", "web1") == code
    assert b"hunter2" not in message.SerializeToString()
    change(fleet, web=None)
    assert fleet_message(fleet.state()).environments["production"].version == code


def test_an_edit_of_groups_that_have_since_changed_is_refused(fleet):
    first = change(fleet, web=WEB)
    change(fleet, db={})
    with pytest.raises(Conflict, match="changed meanwhile"):
        change(fleet, based_on=first["version"], web={})


def test_groups_are_not_rolled_out_beside_code(fleet):
    change(fleet, Options(canary=1), web=WEB)
    fleet.compile("db1", files=["manifests/site.pp"])
    with pytest.raises(Conflict, match="node groups can't be rolled out beside code"):
        fleet.deploy({"manifests/site.pp": "#"}, Options(canary=1))


def test_retention_drops_groups_that_were_only_planned_and_a_pin_once_its_node_has_left(fleet):
    live = change(fleet, web=WEB)["version"]
    planned = fleet.write(edit_groups, fleet.context.cipher, {"db": {}}).version
    fleet.write(branch_pins.pin, ["web1", "web2"], "feature", None, "", "tester")
    fleet.compile("web1", environment="feature")
    fleet.compile("web2", environment="feature")
    assert fleet.write(branch_pins.unpin, ["db1", "web1", "web2"]) == ["web1", "web2"]
    fleet.compile("web2")
    list(apply_retention(fleet.context, time.time() + 2 * 86_400))
    assert [fleet.read(has_groups, version) for version in (live, planned)] == [True, False]
    assert fleet.state().branch_pins == {"web1": ["feature", 1, "production"]}
