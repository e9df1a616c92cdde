import hashlib
import os

import pytest

from muster_model.contents import SMALL_BYTES
from muster_model.mounts import MountQuery
from muster_orchestrator.mounts import folder, server
from muster_orchestrator.mounts.server import FileServer, NodeMounts
from muster_proto.errors import Forbidden, Refused, TooLarge, Unavailable
from tests.support.repos import write_files


@pytest.fixture
def mounts(tmp_path):
    files = {"real/a/key": "A", "real/a/d/e/f": "F", "real/a/d/.x.bak": "", "real/a/d/y.bak": "", "real/ab/key": "B"}
    write_files(tmp_path, files | {"fileserver.conf": f"[own]\npath {tmp_path}/all/%H\n[lost]\npath {tmp_path}/no/%H"})
    (tmp_path / "all").symlink_to("real")
    return NodeMounts(FileServer(tmp_path / "fileserver.conf"), "a")


def listed(mounts, path, **options):
    return [entry.relative for entry in mounts.describe(MountQuery(path, **options))]


def test_a_folder_is_listed_to_a_depth_without_what_is_ignored(mounts, tmp_path):
    os.mkfifo(tmp_path / "real/a/d/pipe")
    assert listed(mounts, "own/d") == [""]
    assert listed(mounts, "own//d/", depth=1, ignore=["*.bak"]) == ["", ".x.bak", "e"]
    assert listed(mounts, "own", depth=None, ignore=[".*", "y*"]) == ["", "d", "d/e", "d/e/f", "key"]
    with pytest.raises(Refused, match="not a file, a folder or a link"):
        listed(mounts, "own/d/pipe")


def test_only_a_sound_mount_says_that_nothing_is_there(mounts, tmp_path):
    assert listed(mounts, "own/absent") == listed(mounts, "own/key/below") == []
    assert listed(NodeMounts(mounts.server, "new"), "own/key") == []
    for path in ("lost/key", "unknown/key"):
        with pytest.raises(Unavailable):
            listed(mounts, path)
    (tmp_path / "fileserver.conf").write_text("[own]\nnonsense")
    with pytest.raises(Unavailable, match=r"^fileserver\.conf:2"):
        listed(mounts, "own/key")


@pytest.mark.parametrize("path", ["own/../ab/key", "own/up/ab/key", "own/up/ab/absent", "own/other", "own/key\0"])
def test_no_path_or_link_leads_out_of_a_nodes_folder(mounts, tmp_path, path):
    (tmp_path / "real/a/up").symlink_to("..")
    (tmp_path / "real/a/other").symlink_to(tmp_path / "real/ab/key")
    with pytest.raises(Forbidden):
        listed(mounts, path, follow=True)
    with pytest.raises(Forbidden):
        mounts.content(path)
    with pytest.raises(Forbidden):
        listed(mounts, "own", follow=True, depth=None)
    assert listed(mounts, "own/up", depth=None) == [""]


def test_a_nodes_folder_may_not_be_a_link_to_anothers(mounts, tmp_path):
    (tmp_path / "real/c").symlink_to("a")
    with pytest.raises(Forbidden, match="is a link"):
        NodeMounts(mounts.server, "c").content("own/key")


def test_a_link_that_appears_after_the_check_is_not_opened(mounts, tmp_path):
    for place in ("all/a/key", "all"):
        with pytest.raises(OSError, match=r"Not a directory|symbolic links"):
            folder.open_plain(f"{tmp_path}/{place}")


@pytest.mark.parametrize(("target", "words"), [("..", "in a circle"), ("absent", "nowhere"), ("link", "nowhere")])
def test_a_link_that_cannot_be_followed_can_still_be_copied(mounts, tmp_path, target, words):
    (tmp_path / "real/a/d/e/link").symlink_to(target)
    assert mounts.describe(MountQuery("own/d/e/link"))[0].target == target
    with pytest.raises(Refused, match=words):
        listed(mounts, "own/d", follow=True, depth=None)


def test_a_folder_past_the_limit_is_refused(mounts, monkeypatch):
    monkeypatch.setattr(folder, "MAX_ENTRIES", 5)
    with pytest.raises(TooLarge):
        listed(mounts, "own", depth=None)


def test_a_checksum_follows_a_change_that_keeps_the_size_and_the_date(mounts, tmp_path):
    key = tmp_path / "real/a/key"
    dated = key.stat()
    mounts.describe(MountQuery("own/key"))
    key.write_text("Z")
    os.utime(key, ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert mounts.describe(MountQuery("own/key"))[0].checksum == hashlib.sha256(b"Z").hexdigest()


def test_content_comes_in_pieces(mounts, tmp_path):
    (tmp_path / "real/a/key").write_bytes(bytes(server.CHUNK_BYTES + 1))
    assert list(map(len, mounts.content("own/key"))) == [server.CHUNK_BYTES, 1]


def test_a_batch_gives_nothing_that_its_node_could_not_have_alone(tmp_path):
    write_files(tmp_path, {"top/a/key": "a's", "top/a/large": "x" * (SMALL_BYTES + 1), "top/b/key": "b's"})
    (tmp_path / "top/a/link").symlink_to("../b/key")
    (tmp_path / "fileserver.conf").write_text(f"[own]\npath {tmp_path}/top/%H\n[all]\npath {tmp_path}/top\n")
    paths = ["own/key", "own/../b/key", "own/link", "own/large", "own/absent", "own/key", "all/b/key", "own/key"]
    batch = NodeMounts(FileServer(tmp_path / "fileserver.conf"), "a").small_contents(paths)
    assert batch == [b"a's", None, None, None, None, b"a's"]
