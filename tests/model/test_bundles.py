from dataclasses import replace

import orjson
from hypothesis import given
from hypothesis import strategies as st

from muster_model.bundles import Bundler, parse_bundle
from muster_model.catalog import CatalogContent
from muster_model.redaction import Secrets
from tests.support.ledger import resource


def opened(catalog):
    return {digest: parse_bundle(body) for digest, body in catalog.bodies.items()}


def of_role(node, edition=1):
    files = [resource("File", f"/f{n}", content=node if n % 20 == 0 else "same") for n in range(400)]
    files[123]["parameters"]["edition"] = edition
    edges = [{"source": "Class[Main]", "target": f"File[/f{n}]"} for n in range(400)]
    catalog = {"name": node, "resources": files, "edges": edges, "classes": ["main"]}
    return CatalogContent(catalog, [resource("Host", node)], ["a secret"], {"puppet:///a": {"b": 1}})


def test_a_catalog_comes_back_as_it_was_whatever_it_shares():
    bundler = Bundler()
    for node in ("a", "b", "c", "a"):
        catalog = bundler.bundle(node, of_role(node))
        assert orjson.dumps(catalog.outline.content(opened(catalog))) == orjson.dumps(of_role(node))


def test_nodes_of_a_role_differ_only_in_their_own_bundles_and_a_change_spoils_few():
    bundler = Bundler()
    _, second, third = (bundler.bundle(node, of_role(node)).outline.resources for node in "abc")
    assert (third.shared, len(third.own_places)) == (second.shared, 20)
    _, changed = (bundler.bundle(node, of_role(node, 2)).outline.resources for node in "bc")
    assert changed.own == third.own
    assert 1 <= len(set(changed.shared) - set(third.shared)) <= 2 < len(third.shared)


TEXTS = st.sampled_from(["Hunter2", "a::Pass", 'q"\\é\n12345678', "1234", "xy", "line number one\nline number two"])
WORDS = TEXTS | st.builds("{} {}".format, TEXTS, TEXTS) | st.sampled_from(["hunter2", "pass", "line number two"])
VALUES = (
    WORDS
    | st.just(1234)
    | st.builds(lambda kind, text: {"__ptype": kind, "__pvalue": text}, st.sampled_from(["Sensitive", "Binary"]), WORDS)
)
RESOURCES = st.fixed_dictionaries(
    {
        "type": st.sampled_from(["File", "Concat_file", "Concat_fragment"]),
        "title": WORDS,
        "tags": st.lists(WORDS, max_size=2),
        "parameters": st.fixed_dictionaries(
            {}, optional={"content": VALUES, "target": WORDS, "show_diff": st.booleans()}
        ),
    },
    optional={"sensitive_parameters": st.just(["content"])},
)


@given(st.lists(RESOURCES, max_size=6), st.lists(TEXTS, max_size=2))
def test_a_bundle_alone_hides_what_its_whole_catalog_would(resources, secrets):
    bundler = Bundler()
    bundler.bundle("other", CatalogContent({"resources": resources[::2]}))
    content = CatalogContent({"resources": resources}, [], secrets)
    catalog = bundler.bundle("node", content)
    shown = {digest: opened(catalog)[digest] for digest in catalog.outline.resources.digests}
    for bundle in shown.values():
        bundle.items[:] = bundle.shown_resources()
    assert catalog.outline.resources.items(shown) == list(map(Secrets.of(content).hide_resource, resources))


def test_a_shared_run_hides_the_secrets_of_the_catalog_that_it_comes_with():
    bundler, found = Bundler(), []
    for node, secrets in [("a", []), ("b", []), ("c", ["same"]), ("d", [])]:
        catalog = bundler.bundle(node, replace(of_role(node), secrets=secrets))
        bundles = opened(catalog)
        found.append({text for digest in catalog.outline.resources.shared for text in bundles[digest].secrets.texts})
    assert found[1:] == [set(), {"same"}, set()]
