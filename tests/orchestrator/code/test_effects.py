from muster_model.catalog import CatalogContent
from muster_model.likeness import OwnWords
from muster_model.redaction import Secrets
from muster_orchestrator.code.effects import change_keys, evidence_of, plugins_key
from tests.support.ledger import resource

URL = "puppet:///modules/web/conf"


def content(*resources, digest="a"):
    return CatalogContent({"resources": list(resources), "edges": []}, sources={URL: {"": digest}})


def keys(name, *others, **parameters):
    before, after = (
        content(resource("File", "/conf", content=f"host {name}\nport {port}\n", **parameters), *others)
        for port in (80, 81)
    )
    return change_keys(before, after, [], OwnWords.of(name, {}))


def test_an_edit_is_one_change_unless_a_node_would_do_something_else_with_it():
    assert keys("web1") == keys("web2", resource("Package", "curl"))
    assert keys("web1") != keys("web2", noop=True)
    assert keys("web1") != keys("web2", resource("Service", "web", subscribe="File[/conf]"))


def test_new_plugins_are_a_change_for_each_kind_of_node():
    web, db = content(resource("Class", "Web")), content(resource("Class", "Db"))
    assert plugins_key(["a.rb"], web) != plugins_key(["a.rb"], db)


def test_only_a_file_that_is_enforced_must_show_its_change():
    def catalog(text):
        return content(
            resource("File", "/text", content=text),
            resource("File", "/sourced", source=URL),
            resource("File", "/seed", content=text, replace=False),
            resource("File", "/tried", content=text, noop=True),
            resource("Exec", "nightly", command=text, schedule="daily"),
            resource("Service", "web"),
            digest=text,
        )

    evidence = evidence_of(catalog("a"), catalog("b"), Secrets(), ["Service[web]", "Exec[nightly]", "Service[gone]"])
    assert evidence.must_change == ("File[/text]", "File[/sourced]")
    assert (evidence.must_not_skip, evidence.must_refresh) == (("Exec[nightly]",), ("Service[web]",))
