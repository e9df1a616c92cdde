"""Exported resources and query results from the orchestrator, and the copies that are known to be current."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from types import MappingProxyType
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


class View(NamedTuple):
    """How one compile is to see the fleet, if not as every node does."""

    pin: str = ""
    """The version of a rollout, whose nodes see each other's exports before the rest may."""
    given: Mapping[InventoryQuery, bytes] = MappingProxyType({})
    """A plan's answers, packed."""


class Inventory:
    """What a worker knows of the other nodes, for collectors and `puppetdb_query`."""

    def __init__(self, state: FleetStateCache, ask: Callable[[InventoryRequest], InventoryAnswer]) -> None:
        self._state = state
        self._ask = ask
        self._copies: FIFOCache[str, Rows] = FIFOCache(COPIES_LIMIT)
        self._lock = threading.Lock()

    def held(self, query: InventoryQuery, view: View) -> Rows | None:
        """The answer, if a copy is known to be current. It never waits."""
        kind, text = query
        # Queries see facts and reports, which no revision covers.
        with self._lock:
            copy = self._copies.get(text) if kind == "exported" and not view.pin else None
        if copy is None or not self._state.confirmed or copy.revision < self._state.fleet.state.exports_revision:
            return None
        return copy

    def rows(self, query: InventoryQuery, view: View) -> Rows:
        """Raises `FleetError` rather than give an answer that may be old."""
        kind, text = query
        if query in view.given:
            return Rows(view.given[query], hashlib.sha256(view.given[query]).hexdigest(), 0)
        if kind == "query":
            return self._fetch(InventoryRequest(query=text, pin=view.pin))
        if view.pin:
            return self._fetch(InventoryRequest(exported=text, pin=view.pin))
        rows = self.held(query, view) or self._fetch(InventoryRequest(exported=text))
        with self._lock:
            self._copies[text] = rows
        return rows

    def _fetch(self, request: InventoryRequest) -> Rows:
        answer = self._ask(request)
        return Rows(answer.rows, hashlib.sha256(answer.rows).hexdigest(), answer.exports_revision)
