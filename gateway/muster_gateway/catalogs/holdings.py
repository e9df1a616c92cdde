"""Each node's last catalog and receipt, which Puppet's agent has no way to show."""

import threading
from collections import OrderedDict

from muster_proto.messages import Catalog


class Holdings:
    """Losing them costs a compile for each node, and nothing else."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._catalogs: OrderedDict[str, bytes] = OrderedDict()
        self._changing = threading.Lock()
        self.size = 0

    def get(self, node: str) -> Catalog | None:
        held = self._catalogs.get(node)
        return None if held is None else Catalog.FromString(held)

    def keep(self, node: str, catalog: Catalog) -> None:
        content = catalog.SerializeToString()
        with self._changing:
            self.size += len(content) - len(self._catalogs.pop(node, b""))
            self._catalogs[node] = content
            while self.size > self._limit:
                self.size -= len(self._catalogs.popitem(last=False)[1])
