from muster_model.catalog import CatalogContent
from muster_model.diff import catalog_changes
from muster_model.redaction import Secrets

SECRET = "Zq81TopSecret"


def resource(kind, title, tags=(), **parameters):
    return {"type": kind, "title": title, "tags": list(tags), "parameters": parameters}


def content(*resources, secrets=(), sources=None):
    return CatalogContent({"resources": list(resources), "edges": []}, [], list(secrets), sources or {})


def shown(catalog):
    return str(Secrets.of(catalog).hide_catalog(catalog.catalog))


def test_content_without_diffs_is_hidden_in_its_file_and_in_what_passed_it_on():
    catalog = content(
        resource("App::Config", "a", text=f"key={SECRET}"),
        resource("File", "/a", content=f"key={SECRET}", show_diff=False, mode="0600"),
        resource("Ini_setting", "b", value="pin1", show_diff=False),
        resource("Concat_file", "/c", show_diff=False, tag="_c"),
        resource("Concat_fragment", "c", target="/c", content="in a fragment"),
    )
    assert [text for text in (SECRET, "pin1", "in a fragment", "0600") if text in shown(catalog)] == ["0600"]


def test_the_tags_that_a_secret_title_becomes_are_hidden_in_a_catalog_and_in_a_plan():
    tags = [f"db::{SECRET}".lower(), SECRET.lower(), "web"]
    after = content(resource("Notify", "a", tags), secrets=[f"db::{SECRET}"])
    said = shown(after) + str(catalog_changes(content(resource("Notify", "a")), after, lambda _: None))
    assert SECRET.lower() not in said
    assert said.count("'web'") == 2


def test_a_plan_shows_no_digest_of_a_source_without_diffs():
    file = resource("File", "/a", source="puppet:///modules/m/a", show_diff=False)
    before, after = (content(file, sources={"puppet:///modules/m/a": {"": digit * 64}}) for digit in "12")
    (change,) = catalog_changes(before, after, lambda _: b"text")
    assert change["parameters"] == [{"name": "puppet:///modules/m/a", "before": "[hidden]", "after": "[hidden]"}]
