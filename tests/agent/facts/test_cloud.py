"""Cloud facts, against a metadata service on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from muster_agent.facts import gather
from muster_agent.facts.gather import gather_facts
from muster_agent.facts.settings import FactSettings

ANSWERS = {
    "/latest/api/token": "token",
    "/latest/meta-data/": "instance-id\niam/\npublic-keys/",
    "/latest/meta-data/instance-id": "i-123",
    "/latest/meta-data/iam/": "info\nsecurity-credentials/",
    "/latest/meta-data/iam/info": "role",
    "/latest/meta-data/public-keys/": "0=deploy",
    "/latest/meta-data/public-keys/0/": "openssh-key",
    "/latest/meta-data/public-keys/0/openssh-key": "ssh-rsa A",
    "/metadata/instance": json.dumps({"compute": {"location": "north"}}),
    "/computeMetadata/v1/": json.dumps({"instance": {"zone": "projects/1/zones/west"}}),
}


@pytest.fixture
def cloud(monkeypatch):
    """Gathers facts on a machine with the given hypervisors. Gives them, and the requests that were made."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append((self.path, self.headers["X-aws-ec2-metadata-token"]))
            answer = ANSWERS.get(self.path.partition("?")[0])
            self.send_response_only(200 if answer else 404)
            self.end_headers()
            self.wfile.write((answer or "").encode())

        do_PUT = do_GET

    def gather_on(hypervisors, **settings):
        monkeypatch.setattr(gather, "core_facts", lambda machine, problems: {"hypervisors": hypervisors})
        url = f"http://127.0.0.1:{server.server_port}"
        return gather_facts(FactSettings(external_dirs=(), cloud_url=url, **settings)).values, asked

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield gather_on
        server.shutdown()


def test_nothing_is_asked_unless_the_operator_turns_it_on(cloud):
    facts, asked = cloud({"kvm": {"amazon": True}})
    assert asked == []
    assert "cloud" not in facts


def test_amazons_tree_is_read_with_a_token_and_without_its_credentials(cloud):
    facts, asked = cloud({"kvm": {"amazon": True}}, cloud=True)
    keys = {"0": {"openssh-key": "ssh-rsa A"}}
    assert facts["ec2_metadata"] == {"instance-id": "i-123", "iam": {"info": "role"}, "public-keys": keys}
    assert all(token == "token" and "credentials" not in path for path, token in asked[1:])


def test_openstack_gives_the_same_tree_but_is_not_amazon(cloud):
    facts, _ = cloud({"kvm": {"openstack": True}}, cloud=True)
    assert (facts["ec2_metadata"]["instance-id"], facts.get("cloud")) == ("i-123", None)


def test_azure_and_google_are_told_by_their_firmware(cloud):
    assert cloud({"hyperv": {}}, cloud=True)[0]["az_metadata"] == {"compute": {"location": "north"}}
    assert cloud({"kvm": {"google": True}}, cloud=True)[0]["gce"] == {"instance": {"zone": "west"}}


def test_a_physical_machine_asks_nobody(cloud):
    assert cloud({}, cloud=True)[1] == []
