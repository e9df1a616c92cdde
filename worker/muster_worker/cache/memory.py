"""The catalogs that this worker compiled last, for a node that has no receipt for them."""

import threading
from typing import Final, NamedTuple

from cachetools import LRUCache

from muster_proto.messages import Compilation, Receipt

VARIANTS: Final = 3


class CachedCatalog(NamedTuple):
    """A compiled catalog with the receipt that says when it holds."""

    receipt: Receipt
    compilation: Compilation
    blobs: list[str]

    def size(self) -> int:
        return self.receipt.ByteSize() + self.compilation.ByteSize() + 120 * len(self.blobs)


class CatalogCache:
    """Each node's last few catalogs, within a limit of bytes. It only proposes them: their receipts decide."""

    def __init__(self, limit: int) -> None:
        self._by_node: LRUCache[str, tuple[CachedCatalog, ...]] = LRUCache(limit, _size_of)
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        return self._by_node.currsize

    def candidates(self, node: str) -> tuple[CachedCatalog, ...]:
        with self._lock:
            return self._by_node.get(node, ())

    def add(self, node: str, stored: CachedCatalog) -> None:
        with self._lock:
            variants = (stored, *self._by_node.pop(node, ())[: VARIANTS - 1])
            if _size_of(variants) <= self._by_node.maxsize:
                self._by_node[node] = variants


def _size_of(variants: tuple[CachedCatalog, ...]) -> int:
    return sum(each.size() for each in variants)
