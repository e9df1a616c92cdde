import pytest

from muster_gateway.files.metadata import MetadataOptions, describe_tree
from muster_proto.errors import Refused
from tests.support.gateway_files import MOUNTS


def listing(**options):
    described = describe_tree("modules/m/a", MOUNTS.require("modules/m/a"), MetadataOptions(**options), None)
    return sorted(each["relative_path"] for each in described)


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
