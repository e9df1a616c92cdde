import pytest

from muster_proto.errors import Refused
from muster_worker.compiling.user import compile_user
from muster_worker.fleet.folders import KEPT_UNUSED
from muster_worker.fleet.snapshots import Snapshots


def opened(tmp_path, origin, current=()):
    return Snapshots(tmp_path / "disk", origin, lambda: current)


def on_disk(snapshot):
    code = snapshot.folder / "code"
    return {str(path.relative_to(code)): path.is_dir() or path.read_text() for path in code.rglob("*")}


def test_a_deploy_fetches_only_the_files_that_changed(origin, tmp_path):
    snapshots = opened(tmp_path, origin)
    snapshots.get(origin.store({"a/b": "same", "c": "old"}))
    origin.fetched.clear()
    tree = snapshots.get(origin.store({"a/b": "same", "c": "new"})).tree
    assert (len(origin.fetched), tree.read("a/b"), tree.read("c")) == (1, b"same", b"new")


def test_a_snapshot_that_a_crash_damaged_is_fetched_again(origin, tmp_path):
    version = origin.store({"a": "whole"})
    damaged = opened(tmp_path, origin).get(version).folder / "code/a"
    damaged.chmod(0o600)
    damaged.write_text("")
    assert opened(tmp_path, origin).get(version).tree.read("a") == b"whole"


def test_pruning_keeps_the_current_version_and_a_few_more(origin, tmp_path):
    versions = [origin.store({"a": str(number)}) for number in range(10)]
    for version in versions:
        opened(tmp_path, origin).get(version)
    snapshots = opened(tmp_path, origin, {versions[0]})
    snapshots.prune()
    origin.up = False
    assert snapshots.get(versions[0]).tree.read("a") == b"0"
    assert len(list((tmp_path / "disk/blobs").iterdir())) == 1 + KEPT_UNUSED


OLD = {"same": "1", "edited": "old", "gone/deep/file": "2", "becomes_folder": "3", "becomes_file/a": "4"}
NEW = {"same": "1", "edited": "new", "new/file": "2", "becomes_folder/a": "3", "becomes_file": "4"}


def test_a_retired_version_s_folder_becomes_the_next_and_can_come_back(origin, tmp_path):
    snapshots, old, new = opened(tmp_path, origin), origin.store(OLD), origin.store(NEW)
    inode = snapshots.get(old).folder.stat().st_ino
    assert snapshots.get(new).folder.stat().st_ino == inode
    assert on_disk(snapshots.get(new)) == NEW | {"new": True, "becomes_folder": True}
    snapshots.prune()
    assert len(list((tmp_path / "disk/blobs").iterdir())) == len(NEW)
    assert on_disk(snapshots.get(old)) == OLD | {"gone": True, "gone/deep": True, "becomes_file": True}


def test_a_version_that_is_current_or_in_use_keeps_its_folder(origin, tmp_path):
    current = origin.store({"a": "current"})
    snapshots = opened(tmp_path, origin, {current})
    folder = snapshots.get(current).folder
    held = snapshots.get(origin.store({"a": "held"}))
    assert on_disk(snapshots.get(origin.store({"a": "next"}))) == {"a": "next"}
    assert (on_disk(held), (folder / "code/a").read_text()) == ({"a": "held"}, "current")


def test_a_retired_folder_that_was_tampered_with_is_not_built_on(origin, tmp_path):
    snapshots = opened(tmp_path, origin)
    (snapshots.get(origin.store({"a": "1"})).folder / "code/b").write_text("planted")
    assert on_disk(snapshots.get(origin.store({"a": "1", "b": "2"}))) == {"a": "1", "b": "2"}


def test_a_version_that_is_not_a_digest_is_refused(origin, tmp_path):
    with pytest.raises(Refused):
        opened(tmp_path, origin).get("../elsewhere")


def test_a_compile_user_that_was_named_must_work_and_the_default_need_not(tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "snapshots").mkdir()
    assert compile_user(None, tmp_path / "snapshots") is None
    with pytest.raises(Refused, match="nobody"):
        compile_user("nobody", tmp_path / "snapshots")
