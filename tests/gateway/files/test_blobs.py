import os

from muster_gateway.files.blobs import Blobs


def test_the_least_recently_used_files_are_pruned(tmp_path):
    blobs = Blobs(tmp_path, None)
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(b"12345")
        os.utime(tmp_path / name, (age, age))
    blobs.path("a")
    blobs.prune(10)
    assert sorted(os.listdir(tmp_path)) == ["a", "c"]
