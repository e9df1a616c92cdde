import os

import pytest

from muster_gateway.catalogs.cache import CatalogCache
from muster_gateway.catalogs.inlining import file_resources, inlined
from muster_gateway.files.blobs import Blobs
from muster_gateway.files.metadata import MetadataOptions, describe_tree
from muster_gateway.files.mounts import Mounts
from muster_model.snapshot import Entry, SnapshotIndex
from muster_proto.errors import Refused
from muster_proto.messages import Catalog

PATHS = ("a/x.conf", "a/.hidden", "a/x*", "a/sub/y.conf", "a/sub/deep/z", "b/x.conf", "b/w")
MOUNTS = Mounts(SnapshotIndex({f"site/m/files/{path}": Entry(path, 1, path == "b/w") for path in PATHS}), ["site/m"])


def listing(**options):
    described = describe_tree("modules/m/a", MOUNTS.require("modules/m/a"), MetadataOptions(**options), None)
    return sorted(each["relative_path"] for each in described)


def inline(**parameters):
    return inlined(
        file_resources({"resources": [{"type": "File", "title": "t", "parameters": parameters}]}), MOUNTS, None
    )


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ({"depth": 0}, "."),
        ({"depth": 1}, ". .hidden sub x* x.conf"),
        ({"ignore": ["*"]}, ". .hidden"),
        ({"ignore": [".*", "*.conf", "deep"]}, ". sub x*"),
        ({"ignore": ["x\\*", "[^x]ub"]}, ". .hidden x.conf"),
    ],
)
def test_a_tree_is_listed_by_rubys_rules(options, paths):
    assert listing(recurse=True, **options) == paths.split()


def test_a_tree_past_max_files_is_refused():
    assert len(listing(recurse=True, max_files=7)) == 8
    with pytest.raises(Refused, match="max_files is 6"):
        listing(recurse=True, max_files=6)


def test_the_first_source_that_exists_is_inlined():
    made = inline(source=["puppet:///modules/m/none", "puppet:///modules/m/b/w"], source_permissions="use")["metadata"][
        "t"
    ]
    assert (made["source"], made["checksum"]["value"], made["mode"]) == (
        "puppet:///modules/m/b/w",
        "{sha256}b/w",
        0o755,
    )


def test_sourceselect_decides_how_many_trees_are_inlined():
    sources = ["puppet:///modules/m/a/", "puppet:///modules/m/b"]
    assert list(inline(source=sources, recurse=True)["recursive_metadata"]["t"]) == ["puppet:///modules/m/a"]
    assert len(inline(source=sources, recurse="remote", sourceselect="all")["recursive_metadata"]["t"]) == 2


@pytest.mark.parametrize(
    "parameters",
    [
        {"source": ["/etc/local", "puppet:///modules/m/b/w"]},
        {"source": "puppet://elsewhere/modules/m/b/w"},
        {"source": {"__ptype": "Deferred", "name": "pick"}},
        {"source": "puppet:///modules/m/none"},
        {"source": "puppet:///modules/m/b/w", "ensure": "absent"},
        {"source": "puppet:///modules/m/a", "recurse": True, "recurselimit": "many"},
    ],
)
def test_what_only_the_agent_can_decide_is_left_to_it(parameters):
    assert inline(**parameters) == {"metadata": {}, "recursive_metadata": {}}


def test_the_least_recently_used_files_are_pruned(tmp_path):
    blobs = Blobs(tmp_path, None)
    for age, name in enumerate("abc"):
        (tmp_path / name).write_bytes(b"12345")
        os.utime(tmp_path / name, (age, age))
    blobs.path("a")
    blobs.prune(10)
    assert sorted(os.listdir(tmp_path)) == ["a", "c"]


def test_held_catalogs_stay_within_their_limit():
    cache = CatalogCache(250)
    for node in "abac":
        cache.keep(node, Catalog(document=bytes(100)))
    assert [node for node in "abc" if cache.get(node)] == ["a", "c"]
