"""On a real fleet, a protected environment gets only code that two people stand behind."""

import json
import re

import httpx
import pytest

from tests.support.fleet import eventually, muster, running_fleet
from tests.support.git_server import SECRET, git, new_repository, signed
from tests.support.repos import write_files

pytestmark = pytest.mark.slow

NODE = "node1.example.com"


def site(word, more=""):
    return {"manifests/site.pp": f"""file {{ "${{facts['sandbox']}}/word": content => '{word}' }}\n{more}"""}


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    repository = new_repository(write_files(tmp_path_factory.mktemp("repository"), site("first")))
    settings = {"git": {"url": str(repository), "secret": SECRET}}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), repository, orchestrator=settings) as fleet:
        fleet.repository = repository
        fleet.run()
        fleet.muster("environments", "protect", "production")
        config = fleet.folder / "bob.toml"
        fleet.context.write_operator_config(config, holder="bob")
        fleet.bob = lambda *arguments, status=0: muster(*arguments, config=config, status=status)
        yield fleet


def asked(fleet, *arguments):
    return re.search(r"awaits approval (\d+)", fleet.muster(*arguments, status=1).stderr)[1]


def word(fleet):
    fleet.run(status=None)
    return (fleet.sandbox(NODE) / "word").read_text()


def test_a_deploy_waits_for_another_persons_approval_of_its_plan_and_its_rollback_does_not(fleet, tmp_path):
    number = asked(fleet, "deploy", write_files(tmp_path / "a", site("second")))
    rival = asked(fleet, "deploy", write_files(tmp_path / "b", site("third")))
    assert word(fleet) == "first"
    shown = fleet.bob("approvals", "show", number).stdout
    assert "second" in shown
    assert "1 of 1 node in production would change" in shown
    assert "second person" in fleet.muster("approvals", "approve", number, status=None).stderr
    assert "is live" in fleet.bob("approvals", "approve", number).stdout
    assert word(fleet) == "second"
    assert "outdated" in fleet.bob("approvals", "approve", rival, status=1).stderr
    fleet.muster("rollback")
    assert word(fleet) == "first"


def test_a_push_takes_two_approvers(fleet):
    git(write_files(fleet.repository, site("pushed")), "commit", "-am", "An edit")
    body, url = b'{"ref": "refs/heads/production"}', f"{fleet.get('/status')['dashboard']}api/v1/hooks/git"
    httpx.post(url, content=body, headers={"X-Hub-Signature-256": signed(body)}, trust_env=False, timeout=120)
    reason = eventually(lambda: fleet.get("/pushes")["items"][0]["reason"])
    number = re.search(r"awaits approval (\d+)", reason)[1]
    fleet.bob("approvals", "show", number)
    assert "one more person" in fleet.bob("approvals", "approve", number).stdout
    assert "second person" in fleet.bob("approvals", "approve", number, status=None).stderr
    assert word(fleet) == "first"
    fleet.muster("approvals", "approve", number)
    assert (word(fleet), fleet.get("/status")["undeployed_pushes"]) == ("pushed", [])


def test_forcing_an_approved_rollout_that_halted_needs_an_approval_of_its_own(fleet, tmp_path):
    number = asked(fleet, "deploy", write_files(tmp_path, site("forced", "exec { '/bin/false': }")), "--canary", "1")
    fleet.bob("approvals", "show", number)
    fleet.bob("approvals", "approve", number)

    def latest():
        return fleet.get("/deploys")["items"][0]

    eventually(lambda: latest()["state"] == "halted")
    number = asked(fleet, "jobs", "resume", latest()["job"], "--force")
    assert not latest()["live"]
    assert [each["kind"] for each in json.loads(fleet.bob("approvals", "--json").stdout)["approvals"]] == ["force"]
    fleet.bob("approvals", "approve", number)
    assert latest()["live"]
