"""The mounts of fileserver.conf, through a fleet's two kinds of agent and through `muster apply`."""

import hashlib
import json
import os
import shutil

import pytest

from tests.support.fleet import muster, running_fleet
from tests.support.gateway import GATEWAY_NAMES, running_gateway
from tests.support.linked_files import found_in
from tests.support.puppet import StockAgent
from tests.support.repos import write_files

ONE, TWO, STOCK = "node1.example.com", "node2.example.com", "web1.example.com"
CONF = """
    [private]
      path {root}/private/%H
      allow *
    [shared]
      path {root}/shared
    [first]
      path {root}/shared
      allow node1.example.com
    """
SITE = """
    $out = $facts['sandbox']
    file { "${out}/key": source => ['puppet:///private/absent', 'puppet:///private/key', 'puppet:///modules/m/key'] }
    file { "${out}/tree": source => ['puppet:///private/tree', 'puppet:///shared/tree/', 'puppet:///modules/m/tree'],
      recurse => true, sourceselect => all, purge => true, ignore => '*.bak' }
    file { "${out}/followed": source => 'puppet:///shared/tree/link', links => follow, checksum => md5 }
    file { "${out}/dated": source => 'puppet:///shared/tree/a b', checksum => mtime }
    file { "${out}/tool": source => 'puppet:///shared/tool', source_permissions => use }
    """
FILES = {
    "manifests/site.pp": SITE,
    "modules/m/files/key": "default",
    "modules/m/files/tree/own": "the module's",
    "modules/m/files/tree/more": "more",
    "modules/m/lib/facter/sandbox.rb": """
        Facter.add(:sandbox) { setcode { File.join(Dir.home, 'sandbox') } } if Dir.exist?(File.join(Dir.home, 'ssl'))
        """,
}


def expected(node, key):
    return {
        "key": key,
        "followed": "shared text",
        "dated": "shared text",
        "tool": "tool",
        "tree": "folder",
        "tree/a b": "shared text",
        "tree/empty": "folder",
        "tree/gone": "-> nowhere",
        "tree/link": "-> a b",
        "tree/more": "more",
        "tree/own": f"hush-{node}",
    }


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mounts")
    files = {"fileserver.conf": CONF.format(root=root), "shared/tree/a b": "shared text", "shared/tree/x.bak": ""}
    for node in (ONE, TWO, STOCK, "caller"):
        files |= {f"private/{node}/key": f"hush-key-{node}", f"private/{node}/tree/own": f"hush-{node}"}
    write_files(root, files | {"shared/tool": "tool"})
    (root / "shared/tool").chmod(0o750)
    (root / "shared/tree/empty").mkdir()
    (root / "shared/tree/link").symlink_to("a b")
    (root / "shared/tree/gone").symlink_to("nowhere")
    (root / "private/caller/neighbour").symlink_to(f"../{ONE}/key")
    return root


@pytest.fixture(scope="module")
def fleet(broker, root, tmp_path_factory):
    settings = GATEWAY_NAMES | {"fileserver_conf": str(root / "fileserver.conf")}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), agents=2, orchestrator=settings) as fleet:
        yield fleet


@pytest.fixture(scope="module")
def gateway(fleet):
    with running_gateway(fleet) as gateway:
        yield gateway


def all_that_is_told(fleet):
    reports = [fleet.get(f"/reports/{each['id']}") for each in fleet.get("/reports")["items"]]
    assert reports
    names = fleet.processes.running("agent", "worker", "orchestrator", "gateway")
    return json.dumps(reports) + "".join(fleet.processes.log(name).read_text() for name in names)


def test_each_node_gets_its_own_files_and_they_stay_fresh_under_a_cached_catalog(fleet, root, tmp_path):
    fleet.deploy(write_files(tmp_path, FILES))
    fleet.run()
    for node in (ONE, TWO):
        assert found_in(fleet.sandbox(node)) == expected(node, f"hush-key-{node}")
    assert (fleet.sandbox(ONE) / "tool").stat().st_mode & 0o777 == 0o750

    (root / "private" / ONE / "key").write_text("hush-rotated")
    nodes = fleet.run()
    assert [(nodes[node]["status"], nodes[node]["cached"], nodes[node]["drift"]) for node in (ONE, TWO)] == [
        ("changed", True, 0),
        ("unchanged", True, 0),
    ]
    assert (fleet.sandbox(ONE) / "key").read_text() == "hush-rotated"

    (root / "private" / ONE / "key").unlink()
    fleet.run(ONE)
    assert (fleet.sandbox(ONE) / "key").read_text() == "default"
    told = all_that_is_told(fleet)
    assert "hush" not in told
    assert hashlib.sha256(b"hush-rotated").hexdigest() not in told


def test_a_refusal_fails_the_resource_and_never_falls_to_the_next_source(fleet, tmp_path):
    site = """
        ['first/tool', "private/../node1.example.com/key", 'unknown/key'].each |$number, $path| {
          file { "${facts['sandbox']}/refused${number}": source => ["puppet:///${path}", 'puppet:///modules/m/key'] }
        }
        """
    fleet.deploy(write_files(tmp_path, FILES | {"manifests/site.pp": site}))
    assert "does not allow node2.example.com to read the mount first" in fleet.run(status=1)[TWO]["error"]
    assert [path.name for node in (ONE, TWO) for path in fleet.sandbox(node).glob("refused*")] == ["refused0"]


def test_the_gateway_serves_a_node_only_what_it_may_read(gateway, root):
    caller = gateway.enrol("caller")
    large = os.urandom(3 * 2**20)
    (root / "private/caller/large").write_bytes(large)
    assert caller.get("file_content/private/large").content == large
    described = caller.get("file_metadata/private/large", checksum_type="md5").json()
    assert described["checksum"]["value"] == f"{{md5}}{hashlib.md5(large).hexdigest()}"
    assert caller.get("file_metadata/private/neighbour").json()["type"] == "link"
    statuses = {
        "file_metadata/private/absent": 404,
        "file_content/private/absent": 404,
        "file_content/private/tree": 404,
        "file_content/private/neighbour": 403,
        f"file_content/private/%2e%2e/{ONE}/tree/own": 403,
        "file_metadatas/first": 403,
        "file_metadata/unknown/key": 500,
    }
    assert {path: caller.get(path).status_code for path in statuses} == statuses
    with gateway.web() as stranger:
        assert stranger.get("/puppet/v3/file_content/shared/tool").status_code == 403


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_puppets_agent_uses_the_mounts_and_shows_no_diff_of_them(fleet, gateway, root, tmp_path):
    fleet.deploy(write_files(tmp_path / "code", FILES))
    agent = StockAgent(tmp_path / "agent", STOCK, gateway.port)
    agent.offer_token(fleet.context.join_token())
    agent.test(status=2)
    assert found_in(agent.sandbox) == expected(STOCK, f"hush-key-{STOCK}")

    (root / "private" / STOCK / "key").write_text("hush-rotated")
    (root / "private" / STOCK / "tree/own").write_text("hush-rotated")
    said = agent.test(status=2)
    assert found_in(agent.sandbox) == expected(STOCK, "hush-rotated") | {"tree/own": "hush-rotated"}
    assert said.count("changed '") == 2
    assert "hush" not in said + all_that_is_told(fleet)


def test_apply_reads_the_mounts_on_this_machine(root, tmp_path, monkeypatch):
    out = tmp_path / "out"
    out.mkdir()
    monkeypatch.setenv("FACTER_sandbox", str(out))
    arguments = ["apply", "--code", write_files(tmp_path / "code", FILES), "--node", TWO, "--vardir", tmp_path / "var"]
    assert "give a fileserver.conf with --fileserver-conf" in muster(*arguments, status=1).stderr
    shutil.rmtree(out)
    out.mkdir()
    done = muster(*arguments, "--fileserver-conf", root / "fileserver.conf")
    assert found_in(out) == expected(TWO, f"hush-key-{TWO}")
    assert "hush" not in done.stdout + done.stderr
