import pytest

from muster_model.catalog import CatalogContent
from muster_model.diff import catalog_changes
from muster_model.redaction import Secrets
from tests.support.ledger import resource

BLOBS = {"d1": b"one\n", "d2": b"two\n", "d3": b"\0binary"}


def content(*resources, **rest):
    return CatalogContent({"resources": list(resources)}, **rest)


def parameters(before, after):
    (change,) = catalog_changes(before, after, BLOBS.get)
    return change["parameters"]


def test_resources_are_added_removed_and_changed():
    before = content(resource("File", "/a", mode="0644"), resource("File", "/gone"))
    after = content(resource("File", "/a", mode="0600"), exports=[resource("Host", "h")])
    changes = catalog_changes(before, after, BLOBS.get)
    assert [(each["resource"], each["action"], each["exported"]) for each in changes] == [
        ("File[/a]", "changed", False),
        ("Host[h]", "added", True),
        ("File[/gone]", "removed", False),
    ]
    assert changes[0]["parameters"] == [{"name": "mode", "before": "0644", "after": "0600"}]


def test_a_moved_line_is_no_change_but_a_new_order_or_type_of_value_is():
    one, two = resource("Exec", "one", tries=1), resource("Exec", "two")
    assert catalog_changes(content(one), content({**one, "line": 9}), BLOBS.get) == []
    assert catalog_changes(content(one, two), content(two, one), BLOBS.get)[0]["action"] == "reordered"
    assert parameters(content(one), content(resource("Exec", "one", tries=True)))[0]["after"] is True


def test_text_of_several_lines_is_shown_as_a_diff():
    before, after = (content(resource("File", "/a", content=text)) for text in ("a\nb\n", "a\nc"))
    assert parameters(before, after) == [
        {"name": "content", "diff": "@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ no newline at the end\n"}
    ]


def test_a_long_hash_is_shown_as_a_diff_of_its_entries():
    table = {f"key{number}": number for number in range(9)}
    before, after = (content(resource("Class", "A", table={**table, "key4": value})) for value in (4, 40))
    assert '\n-  "key4": 4,\n+  "key4": 40,\n' in parameters(before, after)[0]["diff"]


def test_the_content_behind_a_source_is_compared():
    file = resource("File", "/a", source="puppet:///modules/m/a")
    one, two, binary = (content(file, sources={"puppet:///modules/m/a": {"": digest}}) for digest in BLOBS)
    assert parameters(one, two) == [{"name": "puppet:///modules/m/a", "diff": "@@ -1 +1 @@\n-one\n+two\n"}]
    assert parameters(one, binary) == [{"name": "puppet:///modules/m/a", "before": "d1", "after": "d3"}]


@pytest.mark.parametrize(
    "make",
    [
        lambda secret: content({**resource("File", "/a", content=secret), "sensitive_parameters": ["content"]}),
        lambda secret: content(resource("File", "/a", content=[{"__ptype": "Sensitive", "__pvalue": secret}])),
        lambda secret: content(resource("File", "/a", content=f"user=me\npass={secret}\n"), secrets=[secret]),
        lambda secret: content(resource("File", "/a", content={secret: 1}), secrets=[secret]),
        lambda secret: content(resource("File", "/a", content=f"  {secret}\n  more\n"), secrets=[f"{secret}\nmore\n"]),
        lambda secret: content(resource("File", "/a", content=f"{secret}\n", show_diff=False)),
    ],
)
def test_a_changed_secret_shows_as_a_change_and_no_more(make):
    assert parameters(make("old-secret"), make("new-secret")) == [
        {"name": "content", "before": "[hidden]", "after": "[hidden]"}
    ]


def test_a_secret_is_hidden_in_titles_and_where_it_was_unwrapped():
    wrapped = resource("Class", "Db", password={"__ptype": "Sensitive", "__pvalue": "hunter2"})
    after = content(wrapped, resource("Exec", "login hunter2", command="login -p hunter2"))
    assert "hunter2" not in repr(
        [catalog_changes(content(), after, BLOBS.get), Secrets.of(after).hide_catalog(after.catalog)]
    )
