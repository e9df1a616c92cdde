import pytest

from muster_gateway.catalogs.inlining import file_resources, inlined
from tests.support.gateway_files import MOUNTS


def inline(**parameters):
    return inlined(
        file_resources({"resources": [{"type": "File", "title": "t", "parameters": parameters}]}), MOUNTS, None
    )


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
