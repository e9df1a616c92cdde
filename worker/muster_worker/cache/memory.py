"""The catalogs that this worker compiled last, for a node that has no receipt for them."""

import threading
from collections import OrderedDict
from typing import Final, NamedTuple

from muster_proto.messages import Compilation, Receipt

VARIANTS: Final = 3


class Stored(NamedTuple):
    receipt: Receipt
    compilation: Compilation
    blobs: list[str]

    def size(self) -> int:
        return self.receipt.ByteSize() + self.compilation.ByteSize() + 120 * len(self.blobs)


class CatalogMemory:
    """It only proposes catalogs. Each one's receipt is checked like a node's own."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._by_node: OrderedDict[str, tuple[Stored, ...]] = OrderedDict()
        self._lock = threading.Lock()
        self.size = 0

    def candidates(self, node: str) -> tuple[Stored, ...]:
        with self._lock:
            if node in self._by_node:
                self._by_node.move_to_end(node)
            return self._by_node.get(node, ())

    def add(self, node: str, stored: Stored) -> None:
        with self._lock:
            older = self._by_node.pop(node, ())
            self._by_node[node] = (stored, *older[: VARIANTS - 1])
            self.size += stored.size() - sum(each.size() for each in older[VARIANTS - 1 :])
            while self.size > self._limit:
                self.size -= sum(each.size() for each in self._by_node.popitem(last=False)[1])
