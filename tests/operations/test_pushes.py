"""A push to the git server is rolled out with the pace and the check that the orchestrator's settings give."""

import httpx
import pytest

from tests.support.fleet import eventually
from tests.support.git_server import SECRET, git, new_repository, signed
from tests.support.shop import ask, write_shop

pytestmark = pytest.mark.slow

WEB = "site/web/manifests/init.pp"
NEW_PORT = {"data/roles/web.yaml": ("80", "8080")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return new_repository(write_shop(tmp_path_factory.mktemp("repository")))


@pytest.fixture(scope="module")
def orchestrator_settings(repository):
    return {"git": {"url": str(repository), "secret": SECRET, "batch": "1", "check": True}}


@pytest.fixture
def push(fleet, repository):
    def push(changes):
        git(write_shop(repository, changes), "commit", "-am", "An edit")
        body = b'{"ref": "refs/heads/production"}'
        url, headers = f"{fleet.api.config.url}/api/v1/hooks/git", {"X-Hub-Signature-256": signed(body)}
        httpx.post(url, content=body, headers=headers, trust_env=False, timeout=120).raise_for_status()
        eventually(lambda: ask(fleet, "pushes")["pushes"][0]["state"] in ("deployed", "refused"))
        eventually(lambda: all(job["state"] != "running" for job in fleet.get("/jobs")["items"]))
        return ask(fleet, "pushes")["pushes"][0]

    return push


def ports(fleet):
    return [(fleet.sandbox(node) / "web.conf").read_text().split()[1] for node in fleet.nodes[:2]]


def live_version(fleet):
    return fleet.get("/environments")["items"][0]["version"]


def test_a_good_push_reaches_each_touched_node_and_goes_live(fleet, push):
    before = live_version(fleet)
    assert push(NEW_PORT)["state"] == "deployed"
    assert (ports(fleet), live_version(fleet) != before) == (["8080", "8080"], True)


def test_a_push_that_one_node_cannot_compile_is_refused(fleet, push):
    before = live_version(fleet)
    refused = push({**NEW_PORT, WEB: ("  file {", "  if $trusted[hostname] == node2 { fail('Not here') }\n  file {")})
    assert (refused["state"], "fail to compile for 1 node" in refused["reason"]) == ("refused", True)
    assert (ports(fleet), live_version(fleet)) == (["80", "80"], before)


def test_a_broken_push_stops_after_its_first_batch(fleet, push):
    before = live_version(fleet)
    push({**NEW_PORT, WEB: ("  file {", "  exec { '/bin/false': }\n  file {")})
    assert (sorted(ports(fleet)), live_version(fleet)) == (["80", "8080"], before)
