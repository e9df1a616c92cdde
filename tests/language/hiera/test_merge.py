import pytest

from muster_language.errors import PuppetError

KNOCKOUT = {"strategy": "deep", "knockout_prefix": "--"}


@pytest.mark.parametrize(
    ("merge", "high", "low", "merged"),
    [
        ("first", "~", "1", None),
        ("unique", "[b, [a]]", "a", ["b", "a"]),
        ("unique", "[1, '1', true]", "[1.0, 1]", [1, "1", True, 1.0]),
        ("hash", "{a: {x: 1}, b: 1}", "{c: 2, a: {y: 2}}", {"c": 2, "a": {"x": 1}, "b": 1}),
        ("deep", "{a: {x: 1}, l: [1, 2]}", "{a: {y: 2}, l: [3, 1]}", {"a": {"y": 2, "x": 1}, "l": [3, 1, 2]}),
        ("deep", "{a: ~, b: false}", "{a: 1, b: 1}", {"a": 1, "b": False}),
        ("deep", "{}", "[1]", [1]),
        ("deep", "{a: [1, 1], b: [1, 1]}", "text", {"a": [1, 1], "b": [1]}),
        (KNOCKOUT, "[--a, c]", "[a, b]", ["b", "c"]),
        (KNOCKOUT, "['--', c]", "[a, b]", ["c"]),
        (KNOCKOUT, "{a: '--'}", "{a: 1}", {"a": ""}),
        (KNOCKOUT, "{a: {l: [--x, y, z]}}", "{}", {"a": {"l": ["z"]}}),
        ({"strategy": "deep", "sort_merged_arrays": True}, "[b, a]", "[B]", ["B", "a", "b"]),
        ({"strategy": "deep", "merge_hash_arrays": True}, "[{a: 1}, {c: 3}]", "[{b: 2}]", [{"b": 2, "a": 1}, {"c": 3}]),
    ],
)
def test_two_values_merge_as_in_puppet(repo, merge, high, low, merged):
    assert repr(repo(high=f"k: {high}", low=f"k: {low}").lookup("k", merge)) == repr(merged)


@pytest.mark.parametrize(
    ("merge", "message"),
    [
        ("hash", r"(?s)takes hashes .* an array.*high.yaml:1.*low.yaml:1"),
        ("wide", "no merge strategy 'wide'"),
        ({"strategy": "deep", "knockout": "-"}, "no option 'knockout'"),
        ({"strategy": "deep", "knockout_prefix": ""}, "can't be empty"),
        ({"strategy": "deep", "sort_merged_arrays": True}, "can't be compared"),
    ],
)
def test_a_merge_that_cannot_be_made_says_why(repo, merge, message):
    with pytest.raises(PuppetError, match=message):
        repo(high="k: [1]", low="k: [a]").lookup("k", merge)


def test_a_merge_leaves_the_cached_data_as_it_was(repo):
    code = repo(high="k: {l: [--a]}", low="k: {l: [a, b]}")
    assert [code.lookup("k", KNOCKOUT), code.lookup("k", KNOCKOUT)] == [{"l": ["b"]}] * 2
    assert code.lookup("k") == {"l": ["--a"]}
