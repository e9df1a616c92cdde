"""Each node's last catalog and receipt, which Puppet's agent has no way to show."""

import threading

from cachetools import LRUCache

from muster_proto.messages import Catalog


class CatalogCache:
    """The catalogs of the nodes that asked last, within a limit of bytes. Losing one costs only a compile."""

    def __init__(self, limit: int) -> None:
        self._catalogs: LRUCache[str, bytes] = LRUCache(limit, len)
        self._lock = threading.Lock()

    @property
    def size(self) -> float:
        return self._catalogs.currsize

    def get(self, node: str) -> Catalog | None:
        with self._lock:
            held = self._catalogs.get(node)
        return None if held is None else Catalog.FromString(held)

    def keep(self, node: str, catalog: Catalog) -> None:
        content = catalog.SerializeToString()
        with self._lock:
            self._catalogs.pop(node, None)
            if len(content) <= self._catalogs.maxsize:
                self._catalogs[node] = content
