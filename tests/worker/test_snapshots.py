import pytest

from muster_proto.errors import Refused
from muster_worker.compiling.user import compile_user
from muster_worker.fleet.snapshots import KEPT_UNUSED, Snapshots


def test_a_deploy_fetches_only_the_files_that_changed(origin, tmp_path):
    snapshots = Snapshots(tmp_path / "disk", origin)
    snapshots.get(origin.store({"a/b": "same", "c": "old"}))
    origin.fetched.clear()
    tree = snapshots.get(origin.store({"a/b": "same", "c": "new"})).tree
    assert (len(origin.fetched), tree.read("a/b"), tree.read("c")) == (1, b"same", b"new")


def test_a_snapshot_that_a_crash_damaged_is_fetched_again(origin, tmp_path):
    version = origin.store({"a": "whole"})
    damaged = Snapshots(tmp_path / "disk", origin).get(version).folder / "code/a"
    damaged.chmod(0o600)
    damaged.write_text("")
    assert Snapshots(tmp_path / "disk", origin).get(version).tree.read("a") == b"whole"


def test_pruning_keeps_the_current_version_and_a_few_more(origin, tmp_path):
    versions = [origin.store({"a": str(number)}) for number in range(10)]
    for version in versions:
        Snapshots(tmp_path / "disk", origin).get(version)
    snapshots = Snapshots(tmp_path / "disk", origin)
    snapshots.prune({versions[0]})
    origin.up = False
    assert snapshots.get(versions[0]).tree.read("a") == b"0"
    assert len(list((tmp_path / "disk/blobs").iterdir())) == 1 + KEPT_UNUSED


def test_a_version_that_is_not_a_digest_is_refused(origin, tmp_path):
    with pytest.raises(Refused):
        Snapshots(tmp_path / "disk", origin).get("../elsewhere")


def test_a_compile_user_that_was_named_must_work_and_the_default_need_not(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "snapshots").mkdir()
    assert compile_user(None, tmp_path / "snapshots") is None
    with pytest.raises(Refused, match="nobody"):
        compile_user("nobody", tmp_path / "snapshots")
