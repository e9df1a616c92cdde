import pytest

from muster_agent.engine.run import apply_catalog
from tests.support.applying import causes


def apply(site, *resources):
    """These types' schemas come with their modules, so the catalogs are written out."""
    entries = [{"type": kind, "title": title, "parameters": parameters} for kind, title, parameters in resources]
    return apply_catalog({"resources": entries}, site.settings, {})


def edited(site, kind, before, parameters):
    site.files({"f": before})
    resource = (kind, "it", {"path": str(site.root / "f"), **parameters})
    assert apply(site, resource).error is None
    assert apply(site, resource).status == "unchanged"
    return (site.root / "f").read_bytes().decode()


@pytest.mark.parametrize(
    ("before", "parameters", "after"),
    [
        ("a", {"line": "b"}, "a\nb\n"),
        ("b\r\n", {"line": "b"}, "b\r\n"),
        ("#Port 22\nz\n", {"line": "Port 2", "match": r"^#?Port\s"}, "Port 2\nz\n"),
        ("[a]\nz\n", {"line": "b", "after": r"^\[a"}, "[a]\nb\nz\n"),
        ("k=1\n", {"line": "k=2", "match": "^k", "replace": False}, "k=1\n"),
        ("z\n", {"line": "k=2", "match": "^k", "append_on_no_match": False}, "z\n"),
        ("k1\nz\nk2\n", {"ensure": "absent", "match": "^k", "match_for_absence": True, "multiple": True}, "z\n"),
    ],
)
def test_file_line_edits_one_line(site, before, parameters, after):
    assert edited(site, "File_line", before, parameters) == after


def test_file_line_refuses_to_guess_among_matches(site):
    site.files({"f": "k=1\nk=2\n"})
    assert "2 lines" in apply(site, ("File_line", "x", {"path": f"{site.root}/f", "line": "k=3", "match": "^k"})).error
    assert site.text("f") == "k=1\nk=2\n"


@pytest.mark.parametrize(
    ("before", "parameters", "after"),
    [
        ("", {}, "[s]\nk = v\n"),
        ("[s]\n  k=old\n", {}, "[s]\n  k=v\n"),
        ("[s]\n  a=1\n\n[t]\nk=1\n", {}, "[s]\n  a=1\n  k = v\n\n[t]\nk=1\n"),
        ("[s]\n; k = 1\nz=1\n", {}, "[s]\n; k = 1\nk = v\nz=1\n"),
        ("\ufeff[s]\r\na=1\r\n", {}, "\ufeff[s]\r\na=1\r\nk = v\r\n"),
        ("[s]\nk=1\n[t]\n", {"ensure": "absent"}, "[s]\n[t]\n"),
        ("[t]\n", {"section": ""}, "k = v\n\n[t]\n"),
        ("[t]\n", {"force_new_section_creation": False}, "[t]\n"),
    ],
)
def test_ini_setting_edits_one_setting(site, before, parameters, after):
    assert edited(site, "Ini_setting", before, {"section": "s", "setting": "k", "value": "v", **parameters}) == after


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
