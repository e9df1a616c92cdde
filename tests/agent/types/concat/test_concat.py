import pytest

from tests.support.applying import causes
from tests.support.declaring import apply


def concat(site, fragments, **options):
    parts = [("Concat_fragment", order, {"target": "c", "order": order, "content": text}) for order, text in fragments]
    watcher = ("Exec", f"/usr/bin/touch {site.root}/told", {"refreshonly": True, "subscribe": "Concat_file[c]"})
    return apply(site, watcher, ("Concat_file", "c", {"path": f"{site.root}/f", **options}), *parts)


def test_concat_orders_fragments_notifies_and_takes_a_new_fragment_as_intended(site):
    concat(site, [("10", "ten"), ("9", "nine")], ensure_newline=True)
    assert (site.text("f"), site.names()) == ("nine\nten\n", ["f", "told"])
    assert causes(concat(site, [("10", "ten")], ensure_newline=True)) == ["intended"]


def test_concat_merges_json_and_refuses_a_clash(site):
    concat(site, [("1", '{"a": {"x": 1}, "l": [1]}'), ("2", '{"a": {"y": 2}, "l": [2]}')], format="json")
    assert site.text("f") == '{"a":{"x":1,"y":2},"l":[1,2]}'
    assert "different values" in concat(site, [("1", '{"a": 1}'), ("2", '{"a": 2}')], format="json").error


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("yaml", '---\n"n":\nd: "-x"\nm: |\n  a\n  b\ne: []\n'),
        ("json-pretty", '{\n  "n": null,\n  "d": "-x",\n  "m": "a\\nb\\n",\n  "e": [\n\n  ]\n}'),
    ],
)
def test_concat_writes_documents_as_puppet_does(site, format, text):
    concat(site, [("1", r'{"n": null, "d": "-x", "m": "a\nb\n", "e": []}')], format=format)
    assert site.text("f") == text


def test_a_fragment_with_no_source_leaves_the_file_as_it_was(site):
    site.files({"f": "old"})
    fragment = ("Concat_fragment", "x", {"target": "c", "source": f"{site.root}/none"})
    assert "Concat_fragment[x]" in apply(site, ("Concat_file", "c", {"path": f"{site.root}/f"}), fragment).error
    assert site.text("f") == "old"


@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        ("a: '80,443'\nb: '08'\nc: 'on'\n", "a: '80,443'\nb: '08'\nc: 'on'\n"),
        ("a: 1,000\nb: 12:30\nmac: 52:54:00:12:34:56\n", "a: 1000\nb: 45000\nmac: 52:54:00:12:34:56\n"),
        ("on: 1.0e+20\n", "true: 1.0e+20\n"),
    ],
)
def test_yaml_is_read_and_written_by_rubys_rules(site, fragment, text):
    concat(site, [("1", fragment)], format="yaml")
    assert site.text("f") == "---\n" + text


@pytest.mark.parametrize(("version", "text"), [((10, 0, 0), "x"), ((9, 0, 2), "")])
def test_a_fragment_joins_by_one_of_the_files_tags_from_release_10(site, release, version, text):
    release(*version)
    file = ("Concat_file", "c", {"path": f"{site.root}/f", "tag": ["own", "shared"]})
    apply(site, file, ("Concat_fragment", "x", {"target": "elsewhere", "tag": "shared", "content": "x"}))
    assert site.text("f") == text


def test_a_file_with_no_content_is_removed_unless_an_empty_one_is_wanted(site):
    site.files({"f": "old"})
    concat(site, [], create_empty_file=False)
    assert site.names() == ["told"]
    assert concat(site, [], create_empty_file=False).status == "unchanged"


@pytest.mark.parametrize(("version", "text"), [((6, 2, 0), "old"), ((6, 3, 0), "")])
def test_a_file_with_no_fragments_is_emptied_from_release_6_3(site, release, version, text):
    release(*version)
    site.files({"f": "old"})
    concat(site, [])
    assert site.text("f") == text


def test_an_empty_hash_is_pretty_printed_as_ruby_does(site):
    concat(site, [], format="json-pretty")
    assert site.text("f") == "{\n}"
