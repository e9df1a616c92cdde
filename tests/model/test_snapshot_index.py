import hashlib

import pytest

from muster_model.snapshot import Entry, SnapshotIndex
from muster_proto.errors import Refused


def index(files):
    return SnapshotIndex(
        {path: Entry(hashlib.sha256(text.encode()).hexdigest(), len(text)) for path, text in files.items()}
    )


def test_a_version_depends_on_the_content_and_not_on_its_order():
    one = index({"a": "1", "b": "2"})
    assert one.version == index({"b": "2", "a": "1"}).version != index({"a": "2", "b": "1"}).version
    assert SnapshotIndex.decode(one.encode()) == one


@pytest.mark.parametrize("path", ["../a", "/a", "a//b", "a/./b", "", "a\0"])
def test_a_path_that_could_leave_the_snapshot_is_refused(path):
    with pytest.raises(Refused):
        SnapshotIndex.decode(index({path: ""}).encode())
