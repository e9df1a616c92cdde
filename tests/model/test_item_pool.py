import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster_model import item_pool
from muster_model.bundles import Bundler
from muster_model.catalog import CatalogContent
from muster_model.diff import catalog_changes, unsettled
from muster_model.item_pool import ItemPool
from muster_model.redaction import Secrets
from tests.support.ledger import resource

URL = "puppet:///modules/a/b"
TEXTS = st.sampled_from(["plain text", "a secret value", "another secret"])
PARAMETERS = st.one_of(
    st.fixed_dictionaries({"content": TEXTS | st.sampled_from([1, 1.0, True])}),
    st.fixed_dictionaries({"content": TEXTS, "show_diff": st.just(False)}),
    st.fixed_dictionaries({"content": st.fixed_dictionaries({"__ptype": st.just("Sensitive"), "__pvalue": TEXTS})}),
    st.just({"source": URL}),
)
NAMES = st.sampled_from([("File", "/a"), ("File", "/b"), ("Concat_file", "/c"), ("Concat_fragment", "d")])
EDITS = st.lists(st.tuples(NAMES, st.none() | st.tuples(PARAMETERS, st.sampled_from("AB"))), max_size=5)


def catalog_of(edits, digest):
    kept = {name: state for name, state in dict(edits).items() if state}
    resources = [resource(*name, target="/c", **parameters) for name, (parameters, _) in kept.items()]
    edges = [{"source": f"Class[{home}]", "target": "{}[{}]".format(*name)} for name, (_, home) in kept.items()]
    return CatalogContent({"resources": resources, "edges": edges}, sources={URL: {"": digest}})


def stored(pool, content):
    bundled = Bundler().bundle("node", content)
    return pool.content(bundled.outline, lambda digests: {digest: bundled.bodies[digest] for digest in digests})


def previewed(pool, content):
    catalog, sources = pool.document(orjson.dumps({"catalog": content.catalog, "sources": content.sources}))
    return CatalogContent(catalog, sources=sources)


@given(EDITS, EDITS, st.sampled_from("12"), st.booleans())
def test_catalogs_from_a_pool_differ_and_hide_just_as_separate_ones_do(first, more, digest, is_reversed):
    later = (first + more)[::-1] if is_reversed else first + more
    before, after, pool = catalog_of(first, "1"), catalog_of(later, digest), ItemPool()
    pooled = stored(pool, before), previewed(pool, after)

    assert orjson.dumps(pooled) == orjson.dumps([before, after])
    assert pool.secrets(*pooled).forms() == Secrets.of(before, after).forms()
    changes = catalog_changes(*pooled, lambda _: None, pool.secrets(*pooled))
    assert changes == catalog_changes(before, after, lambda _: None)


@pytest.mark.parametrize(("room", "compared"), [(2**20, ["/b"]), (1, ["/a", "/b"])])
def test_a_comparison_passes_over_what_is_common_unless_the_pool_has_filled(monkeypatch, room, compared):
    monkeypatch.setattr(item_pool, "POOL_BYTES", room)
    before, after = (
        catalog_of([(("File", "/a"), ({}, "A")), (("File", "/b"), ({"mode": mode}, "A"))], "1") for mode in "67"
    )
    pool = ItemPool()
    old, new = unsettled(stored(pool, before), previewed(pool, after))
    assert [each["title"] for each in old] == [each["title"] for each in new] == compared
