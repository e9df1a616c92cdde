import os

import pytest

from muster_model.snapshot import EXTRAS_FILE, SnapshotIndex
from muster_proto.code.folder import Folder
from muster_proto.errors import Refused


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(text.encode())
    return root


def text_of(folder, path):
    digest = folder.index.files[path].digest
    return next(folder.batches([digest]))[digest].decode()


def test_links_are_followed_and_what_is_not_code_is_left_out(tmp_path):
    files = {"manifests/site.pp": "", ".git/config": "", "modules/a/.git": "", ".r10k-deploy.json": "{}"}
    code = write(tmp_path / "code", {**files, "fleet/operator.toml": "", "fleet/orchestrator.toml": ""})
    (code / "modules/linked").symlink_to(write(tmp_path / "elsewhere", {"init.pp": "linked"}))
    (code / "modules/a/loop").symlink_to(code / "modules/a")
    (code / "dangling").symlink_to("nowhere")
    os.mkfifo(code / "pipe")
    folder = Folder(code, "production")
    assert sorted(folder.index.files) == [EXTRAS_FILE, "manifests/site.pp", "modules/linked/init.pp"]
    assert text_of(folder, "modules/linked/init.pp") == "linked"


def test_modules_from_outside_are_carried_in_their_order(tmp_path):
    entries = f"site:../shared/$environment:{tmp_path}/code/own:{tmp_path}/absent:$basemodulepath"
    conf = f"\ufeff# ours\r\nmodulepath = {entries}\r\n"
    code = write(tmp_path / "code", {"environment.conf": conf})
    write(tmp_path, {"shared/testing/a/init.pp": "a", "base/b/init.pp": "b"})
    folder = Folder(code, "testing", [tmp_path / "base"])
    assert folder.index.basemodulepath == (".modules/0",)
    assert sorted(folder.index.files) == [".modules/0/b/init.pp", ".modules/1/a/init.pp", "environment.conf"]
    assert "modulepath = site:.modules/1:own:$basemodulepath\n" in text_of(folder, "environment.conf")


def test_the_same_code_has_the_same_version_wherever_it_lies(tmp_path):
    files = {"environment.conf": "modulepath = site:modules", "site/a/init.pp": "a"}
    first, second = (Folder(write(tmp_path / name, files), "production") for name in "ab")
    assert first.index.version == second.index.version
    assert text_of(first, "environment.conf") == files["environment.conf"]


def test_a_checkout_may_not_reach_outside_itself(tmp_path):
    write(tmp_path, {"private/key": "", "a/manifests/site.pp": "", "b/environment.conf": "modulepath = ../private"})
    (tmp_path / "a/key").symlink_to(tmp_path / "private/key")
    for name in "ab":
        with pytest.raises(Refused, match="leads outside the repository"):
            Folder(tmp_path / name, "production", confined=True)


def test_what_is_not_an_environment_is_refused(tmp_path):
    with pytest.raises(Refused, match="is not a folder"):
        Folder(tmp_path / "absent", "production")
    with pytest.raises(Refused, match="not an environment"):
        Folder(tmp_path, "production")
    with pytest.raises(Refused, match="in the module path, is not a folder"):
        Folder(write(tmp_path, {"manifests/site.pp": ""}), "production", [tmp_path / "absent"])


def test_a_file_that_changes_during_the_upload_is_noticed(tmp_path):
    folder = Folder(write(tmp_path, {"manifests/site.pp": "one"}), "production")
    write(tmp_path, {"manifests/site.pp": "two"})
    with pytest.raises(Refused, match="changed while it was being read"):
        text_of(folder, "manifests/site.pp")


def test_served_links_and_empty_folders_are_kept_in_a_file_of_the_snapshot(tmp_path):
    served = write(tmp_path, {"modules/m/files/a": "a"}) / "modules/m/files"
    plain = Folder(tmp_path, "production").index
    (served / "empty").mkdir()
    links = {"gone": "nowhere", "here": ".", "itself": "itself", "top": "/", "fd": "/proc/self/fd", "same": "a"}
    for name, target in links.items():
        (served / name).symlink_to(target)
    folder = Folder(tmp_path, "production")
    assert sorted(plain.files) == ["modules/m/files/a"]
    assert sorted(folder.index.files) == [EXTRAS_FILE, "modules/m/files/a", "modules/m/files/same"]
    assert folder.index.extras.empty_folders == {"modules/m/files/empty"}
    assert folder.index.extras.links == {f"modules/m/files/{name}": target for name, target in links.items()}
    decoded = SnapshotIndex.decode(folder.index.encode())
    assert decoded.with_extras(lambda digest: text_of(folder, EXTRAS_FILE).encode()) == folder.index


def test_a_checkouts_served_link_to_the_outside_is_kept_without_what_it_leads_to(tmp_path):
    write(tmp_path, {"private/key": "secret", "code/modules/m/files/a": ""})
    (tmp_path / "code/modules/m/files/key").symlink_to(tmp_path / "private/key")
    index = Folder(tmp_path / "code", "production", confined=True).index
    assert index.extras.links == {"modules/m/files/key": str(tmp_path / "private/key")}
    assert "modules/m/files/key" not in index.files
