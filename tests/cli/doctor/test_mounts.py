from muster.doctor.mounts import check_mounts
from tests.support.repos import write_files


def test_each_mount_gets_a_finding(tmp_path):
    paths = {"own": "all/own/%H", "wide": "all", "plain": "plain", "lost": "absent"}
    conf = "".join(f"[{name}]\npath {tmp_path}/{path}\n" for name, path in paths.items()) + "allow 10.0.0.1"
    write_files(tmp_path, {"fileserver.conf": conf, "all/own/a/key": "", "plain/a": ""})
    assert {each.check: each.status for each in check_mounts(tmp_path / "fileserver.conf", tmp_path)} == {
        "mounts": "warning",
        "mount own": "ok",
        "mount wide": "warning",
        "mount plain": "ok",
        "mount lost": "failed",
    }


def test_a_missing_file_fails(tmp_path):
    (finding,) = check_mounts(tmp_path / "fileserver.conf", tmp_path)
    assert (finding.status, "No such file" in finding.detail) == ("failed", True)
