"""Exported resources and query results from the orchestrator, and the copies that are known to be current."""

import hashlib
import threading
from collections.abc import Callable
from typing import Final, NamedTuple

from cachetools import FIFOCache

from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import InventoryAnswer, InventoryRequest

COPIES_LIMIT: Final = 1000

InventoryQuery = tuple[str, str]
"""`exported` and a type's name, or `query` and its text."""


class Rows(NamedTuple):
    """The orchestrator's answer, still packed, with the revision of exports that it shows."""

    packed: bytes
    digest: str
    revision: int


class Inventory:
    """What a worker knows of the other nodes, for collectors and `puppetdb_query`."""

    def __init__(self, state: FleetStateCache, ask: Callable[[InventoryRequest], InventoryAnswer]) -> None:
        self._state = state
        self._ask = ask
        self._copies: FIFOCache[str, Rows] = FIFOCache(COPIES_LIMIT)
        self._lock = threading.Lock()

    def held(self, query: InventoryQuery) -> Rows | None:
        """The answer, if a copy is known to be current. It never waits."""
        kind, text = query
        # Queries see facts and reports, which no revision covers.
        with self._lock:
            copy = self._copies.get(text) if kind == "exported" else None
        if copy is None or not self._state.confirmed or copy.revision < self._state.fleet.state.exports_revision:
            return None
        return copy

    def rows(self, query: InventoryQuery) -> Rows:
        """Raises `FleetError` rather than give an answer that may be old."""
        kind, text = query
        if kind == "query":
            return self._fetch(InventoryRequest(query=text))
        rows = self.held(query) or self._fetch(InventoryRequest(exported=text))
        with self._lock:
            self._copies[text] = rows
        return rows

    def _fetch(self, request: InventoryRequest) -> Rows:
        answer = self._ask(request)
        return Rows(answer.rows, hashlib.sha256(answer.rows).hexdigest(), answer.exports_revision)
