import subprocess
from functools import cmp_to_key
from itertools import pairwise

import pytest

from muster_agent.errors import ResourceError
from muster_agent.types.package.versions import compare_debian, compare_gem, compare_rpm, in_range


def test_debian_versions_sort_as_dpkg_sorts_them():
    versions = "1.0 1.0~rc1 1.0~~ 1.0a 1.0+b1 1.0.1 1.0-1 1.0-1~bpo 1.0-10 1.0-2 1:0.1 1.10 1.9 0.9-2-3 1.0+ 2~"
    for lower, higher in pairwise(sorted(versions.split(), key=cmp_to_key(compare_debian))):
        assert subprocess.run(["dpkg", "--compare-versions", lower, "lt", higher]).returncode == 0, (lower, higher)


@pytest.mark.parametrize(
    ("compare", "rising"),
    [
        (compare_rpm, "1.0~rc1-1 1.0-1 1.0-2 1.0-10 1.0^git-1 1.0a-1 1.0.1-1 1.10-1 1:0.1-1"),
        (compare_gem, "0.9 1.0.a 1.0.b1 1.0 1.0.1 1.10"),
    ],
)
def test_versions_rise(compare, rising):
    assert [compare(lower, higher) for lower, higher in pairwise(rising.split())] == [-1] * rising.count(" ")


def test_a_pessimistic_bound_fixes_all_but_the_last_number():
    assert [each for each in ("1.1", "1.2", "1.9.3", "2.0") if in_range(each, "~> 1.2", compare_gem)] == [
        "1.2",
        "1.9.3",
    ]


def test_a_malformed_range_is_refused():
    with pytest.raises(ResourceError, match="not a range"):
        in_range("1", ">= 1 or 2", compare_gem)
