"""Files reach an agent in batches and in pieces, over a connection that is kept."""

import hashlib
import random

import pytest

from muster_model.contents import SMALL_BYTES
from muster_orchestrator.store.blobs import PIECE_BYTES
from muster_proto.errors import Refused
from muster_proto.fleet import https
from tests.support.fleet import running_fleet
from tests.support.members import Member
from tests.support.repos import write_files

NODE = "node1.example.com"
SITE = """
file { "${facts['sandbox']}/module": source => 'puppet:///modules/m/tree', recurse => true }
file { "${facts['sandbox']}/mount": source => 'puppet:///shared/tree', recurse => true }
"""
SIZES = {"a/empty": 0, "a/small": 10, "b/middling": SMALL_BYTES + 1, "b/pieces": 2 * PIECE_BYTES + 1, "c/last": 5}
TREE = {path: random.Random(path).randbytes(size) for path, size in SIZES.items()}
DIGESTS = [hashlib.sha256(content).hexdigest() for content in TREE.values()]


@pytest.fixture(scope="module")
def fleet(broker, tmp_path_factory):
    top = tmp_path_factory.mktemp("served")
    write_files(top, {"code/manifests/site.pp": SITE, "fileserver.conf": f"[shared]\npath {top}/shared\n"})
    for folder in (top / "code/modules/m/files/tree", top / "shared/tree"):
        for path, content in TREE.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
    settings = {"fileserver_conf": str(top / "fileserver.conf")}
    with running_fleet(broker, tmp_path_factory.mktemp("fleet"), top / "code", orchestrator=settings) as running:
        yield running


@pytest.fixture(scope="module")
def member(fleet, tmp_path_factory):
    member = Member(fleet, tmp_path_factory.mktemp("member"), "member")
    member.grants = dict(member.ask().catalog.grants)
    return member


def test_an_agent_gets_files_of_every_size_from_a_module_and_from_a_mount(fleet):
    assert fleet.run(NODE)[NODE]["status"] == "changed"
    for copy in ("module", "mount"):
        assert {path: (fleet.sandbox(NODE) / copy / path).read_bytes() for path in TREE} == TREE


def test_a_batch_holds_the_small_files_and_needs_a_grant_for_each(member):
    small = [content if len(content) <= SMALL_BYTES else None for content in TREE.values()]
    assert member.client.small_blobs(DIGESTS, member.grants) == small
    with pytest.raises(Refused, match="may fetch only"):
        member.client.small_blobs(DIGESTS, {DIGESTS[0]: member.grants[DIGESTS[0]]})


def test_a_connection_is_kept_unless_its_answer_was_left_unread_or_the_orchestrator_ended(fleet, member, monkeypatch):
    opened, connect = [], https._connect
    monkeypatch.setattr(https, "IDLE_SECONDS", 3600)
    monkeypatch.setattr(https, "_connect", lambda *arguments: opened.append(1) or connect(*arguments))

    def fetch_all():
        assert [content for _, content in member.client.blobs(DIGESTS, member.grants)] == list(TREE.values())

    for _ in range(10):
        fetch_all()
    assert len(opened) < 5
    next(member.client.stream_blobs(DIGESTS, member.grants))
    fetch_all()
    fleet.kill("orchestrator")
    fleet.add_orchestrator()
    fetch_all()
