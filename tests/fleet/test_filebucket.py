"""The central filebucket on a real fleet: muster's agent, the gateway, and operators."""

import hashlib
import json
import os

import httpx
import pytest

from muster_model.filebucket import MAX_BACKUP_BYTES
from tests.support.fleet import muster, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.puppet import StockAgent
from tests.support.repos import write_files

NODE = "node1.example.com"
CODE = {
    "manifests/site.pp": """
        filebucket { 'main': server => 'puppet.example.com', path => false }
        file { "${facts['sandbox']}/managed": content => 'new', backup => main }
        """,
    "modules/demo/lib/facter/sandbox.rb": "Facter.add(:sandbox) { setcode { File.join(Dir.home, 'sandbox') } }",
}


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    code, settings = write_files(tmp_path_factory.mktemp("code"), CODE), GATEWAY_NAMES | {"filebucket": {"node_mb": 20}}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), code, orchestrator=settings) as running:
        yield running


@pytest.fixture(scope="module")
def gateway(fleet):
    with running_gateway(fleet) as running:
        yield running


def key(content, algorithm="sha256"):
    return f"file_bucket_file/{algorithm}/{hashlib.new(algorithm, content).hexdigest()}"


def backups(fleet, *filters):
    return json.loads(fleet.muster("filebucket", "list", *filters, "--json").stdout)["backups"]


def test_musters_agent_backs_up_to_the_fleet_and_restores_from_it(fleet, tmp_path):
    managed, state = fleet.sandbox(NODE) / "managed", fleet.agent_folder(NODE)
    # More than a message on the broker may hold.
    old = os.urandom(16 * 2**20)
    managed.write_bytes(old)
    managed.chmod(0o640)
    assert fleet.run(NODE)[NODE]["status"] == "changed"
    assert (managed.read_text(), (state / "bucket").exists()) == ("new", False)

    (backup,) = backups(fleet, "--node", NODE, "--path", managed)
    assert (backup["size"], backup["checksum"]) == (len(old), hashlib.sha256(old).hexdigest())
    fleet.muster("filebucket", "get", backup["id"], "--to", tmp_path / "fetched")
    assert (tmp_path / "fetched").read_bytes() == old

    restored = tmp_path / "restored"
    muster("backups", "restore", managed, "--to", restored, "--vardir", state, "--config", state / "agent.toml")
    assert (restored.read_bytes(), restored.stat().st_mode & 0o777) == (old, 0o640)


@pytest.mark.parametrize(("size", "words"), [(21 * 2**20, "filebucket.node_mb"), (MAX_BACKUP_BYTES + 1, "64 MiB")])
def test_a_file_whose_backup_is_refused_is_not_replaced(fleet, size, words):
    managed = fleet.sandbox(NODE) / "managed"
    managed.touch()
    os.truncate(managed, size)
    assert words in fleet.run(NODE, status=1)[NODE]["error"]
    assert managed.stat().st_size == size


def test_through_the_gateway_a_node_reads_only_its_own_backups(gateway):
    web, other = gateway.enrol("web"), gateway.enrol("other")
    for algorithm in ("md5", "sha256"):
        name = key(b"secret\xff", algorithm)
        assert web.call("HEAD", f"{name}//etc/caf\u00e9").status_code == 404
        web.call("PUT", f"{name}//etc/caf\u00e9", b"secret\xff").raise_for_status()
        assert [node.call("HEAD", f"{name}//etc/caf\u00e9").status_code for node in (web, other)] == [200, 404]
        assert (web.get(name).content, other.get(name).status_code) == (b"secret\xff", 404)
    other.call("PUT", key(b"mine"), b"mine").raise_for_status()
    assert other.get(key(b"mine"), diff_with=hashlib.sha256(b"secret\xff").hexdigest()).status_code == 404
    with gateway.web() as stranger:
        assert stranger.get(f"/puppet/v3/{key(b'mine')}").status_code == 403
    assert {each["path"] for each in backups(gateway.fleet, "--node", "web")} == {"/etc/caf\u00e9"}


def test_the_gateway_says_what_is_wrong_with_a_request(gateway):
    node = gateway.enrol("careless")
    answers = {
        "not a checksum by md5": node.call("PUT", "file_bucket_file/md5/0", b"old"),
        "not 'crc'": node.get("file_bucket_file/crc/0"),
        "does not have the checksum": node.call("PUT", key(b"old"), b"other"),
        "can't list": node.get("file_bucket_file/md5/", list_all="true"),
    }
    told = {words: (answer.status_code, words in answer.text) for words, answer in answers.items()}
    assert told == dict.fromkeys(answers, (400, True))


def test_operators_list_admins_fetch_and_delete_and_the_audit_log_has_each(fleet, gateway):
    gateway.enrol("audited").call("PUT", f"{key(b'hunter2')}//etc/shadow", b"hunter2").raise_for_status()
    number = backups(fleet, "--node", "audited")[0]["id"]
    url = f"http://127.0.0.1:{fleet.ports['operator_port']}/api/v1/filebucket"
    calls = [("GET", url), ("GET", f"{url}/{number}/content"), ("DELETE", f"{url}/{number}")]
    statuses = {}
    for role in ("viewer", "operator", "admin"):
        headers = {"Authorization": f"Bearer {fleet.post('/tokens', {'name': f'a-{role}', 'role': role})['token']}"}
        statuses[role] = [httpx.request(*call, headers=headers, trust_env=False).status_code for call in calls]
    assert statuses == {"viewer": [403, 403, 403], "operator": [200, 403, 403], "admin": [200, 200, 200]}
    done = [entry["action"] for entry in fleet.get("/audit", actor="a-admin")["items"]]
    assert done == ["delete backup", "fetch backup", "list backups"]
    assert "has no backup" in fleet.muster("filebucket", "get", number, status=1).stderr


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_puppet_7_backs_up_in_a_run_and_with_its_filebucket_command(fleet, gateway, tmp_path):
    agent = StockAgent(tmp_path, "stock.example.com", gateway.port)
    agent.offer_token(fleet.context.join_token())
    managed, other = agent.sandbox / "managed", agent.sandbox / "a b"
    managed.write_text("old\n")
    old = hashlib.sha256(b"old\n").hexdigest()
    assert f"to main with sum {old}" in agent.test(status=2)
    other.write_text("other\n")
    new = agent.puppet("filebucket", "backup", other).split()[-1]
    assert {each["path"] for each in backups(fleet, "--node", agent.name)} == {str(managed), str(other)}
    assert "-old\n+other\n" in agent.puppet("filebucket", "diff", old, new)
    agent.puppet("filebucket", "restore", managed, old)
    assert managed.read_text() == "old\n"
