import hashlib
import json

import pytest

from muster_model.reads import CodeChange, ReadSet
from muster_model.snapshot import Entry, SnapshotIndex

CODE = {"modules/a/manifests/init.pp": "1", "modules/b/lib/x.rb": "1"}


def index(files):
    return SnapshotIndex({path: Entry(hashlib.sha256(text.encode()).hexdigest(), 1) for path, text in files.items()})


@pytest.mark.parametrize(
    ("edit", "read", "altered"),
    [
        ({"modules/b/lib/x.rb": "2"}, ("file", "modules/b/lib/x.rb"), True),
        ({"modules/b/lib/x.rb": "2"}, ("listing", "modules/b/lib"), False),
        ({"modules/b/lib/x.rb": "2"}, ("root", "."), True),
        ({"modules/a/data/x.yaml": ""}, ("file", "modules/a/data/x.yaml"), True),
        ({"modules/a/data/x.yaml": ""}, ("folder", "modules/a/data"), True),
        ({"modules/a/data/x.yaml": ""}, ("listing", "modules"), False),
        ({"modules/a/lib/x.rb": ""}, ("holders", "modules/*/lib/x.rb"), True),
        ({"modules/a/lib/y.rb": ""}, ("holders", "modules/*/lib/x.rb"), False),
        ({"modules/a/lib/y.rb": ""}, ("holders", "modules/*/lib/"), True),
        ({"modules/b/lib/y.rb": ""}, ("holders", "modules/*/lib/"), False),
        ({}, ("root", "."), False),
    ],
)
def test_a_change_alters_only_the_reads_whose_answers_differ(edit, read, altered):
    assert CodeChange(index(CODE), index(CODE | edit)).alters(read) is altered


def test_a_read_set_survives_json():
    reads = ReadSet(facts=frozenset({("os", "name")}), files=frozenset({("file", "a.pp")}), uncacheable=("the clock",))
    assert ReadSet.from_json(json.loads(json.dumps(reads.to_json()))) == reads
