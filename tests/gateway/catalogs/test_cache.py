from muster_gateway.catalogs.cache import CatalogCache
from muster_proto.messages import Catalog


def test_held_catalogs_stay_within_their_limit():
    cache = CatalogCache(250)
    for node in "abac":
        cache.keep(node, Catalog(document=bytes(100)))
    assert [node for node in "abc" if cache.get(node)] == ["a", "c"]
