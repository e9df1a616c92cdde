import hashlib
import itertools
import random

import pytest

from muster_language.code.reads import replay
from muster_language.code.tree import SnapshotTree
from muster_model.snapshot import Entry, SnapshotIndex
from muster_proto.errors import Refused
from muster_proto.snapshot import changed_reads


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


def test_changed_reads_hold_all_that_the_compiler_would_replay_differently():
    dice = random.Random(0)
    folders = ["/".join(steps) for depth in (1, 2) for steps in itertools.product("ab", repeat=depth)]
    paths = ["x", *(f"{folder}/{name}" for folder in folders for name in "xy")]
    reads = {("file", path) for path in paths} | set(itertools.product(("folder", "listing"), [".", *folders]))
    reads |= {("holders", pattern) for pattern in ("./*/x", "./*/a/x", "a/*/y", "b/*/x")}
    for _ in range(200):
        pair = [index({path: dice.choice("12") for path in dice.sample(paths, 4)}) for _ in range(2)]
        old, new = (SnapshotTree("/", {path: entry.digest for path, entry in each.files.items()}) for each in pair)
        differing = {read for read in reads if replay(old, read) != replay(new, read)}
        changed = changed_reads(*pair) & reads
        assert changed >= differing
        assert {kind for kind, _ in changed - differing} <= {"holders"}
