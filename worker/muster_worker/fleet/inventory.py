"""Exported resources and query results from the orchestrator, and the copies that are known to be current."""

import hashlib
import threading
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Final, NamedTuple

from cachetools import FIFOCache, TTLCache

from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import InventoryAnswer, InventoryRequest

COPIES_LIMIT: Final = 1000
ANSWERS_BYTES: Final = 64 * 2**20
ANSWER_SECONDS: Final = 3600.0
"""The orchestrator stops following a query that no node has needed for a day, and must then hear of it again."""

InventoryQuery = tuple[str, str]
"""`exported` and a type's name, or `query` and its text."""


class Rows(NamedTuple):
    """The orchestrator's answer, still packed, with the revision of exports that it shows."""

    packed: bytes
    digest: str
    revision: int
    topics: Mapping[str, int] = MappingProxyType({})
    """Of a query: the revisions of the data behind it. Empty if it may change at any time."""

    def size(self) -> int:
        return len(self.packed) + 1000


class View(NamedTuple):
    """How one compile is to see the fleet, if not as every node does."""

    pin: str = ""
    """The version of a rollout, whose nodes see each other's exports before the rest may."""
    given: Mapping[InventoryQuery, bytes] = MappingProxyType({})
    """A plan's answers, packed."""
    confined: str = ""
    """The code's environment, if that is confined. It is shown less than others are."""


class Inventory:
    """What a worker knows of the other nodes, for collectors and `puppetdb_query`."""

    def __init__(self, state: FleetStateCache, ask: Callable[[InventoryRequest], InventoryAnswer]) -> None:
        self._state = state
        self._ask = ask
        self._copies: FIFOCache[tuple[str, str], Rows] = FIFOCache(COPIES_LIMIT)
        self._answers: TTLCache[tuple[str, str], Rows] = TTLCache(ANSWERS_BYTES, ANSWER_SECONDS, getsizeof=Rows.size)
        self._lock = threading.Lock()

    def held(self, query: InventoryQuery, view: View) -> Rows | None:
        """The answer, if a copy is known to be current. It never waits."""
        kind, text = query
        with self._lock:
            copy = (
                None if view.pin else (self._copies if kind == "exported" else self._answers).get((view.confined, text))
            )
        if copy is None or not self._state.confirmed:
            return None
        state = self._state.fleet.state
        if kind == "exported":
            return copy if copy.revision >= state.exports_revision else None
        return copy if all(state.topics.get(name) == revision for name, revision in copy.topics.items()) else None

    def rows(self, query: InventoryQuery, view: View) -> Rows:
        """Raises `FleetError` rather than give an answer that may be old."""
        kind, text = query
        if query in view.given:
            return Rows(view.given[query], hashlib.sha256(view.given[query]).hexdigest(), 0)
        if copy := self.held(query, view):
            return copy
        request = InventoryRequest(query=text) if kind == "query" else InventoryRequest(exported=text)
        request.pin, request.confined = view.pin, view.confined
        rows = self._fetch(request)
        with self._lock:
            if kind == "exported" and not view.pin:
                self._copies[view.confined, text] = rows
            elif rows.topics and rows.size() <= ANSWERS_BYTES:
                self._answers[view.confined, text] = rows
        return rows

    def _fetch(self, request: InventoryRequest) -> Rows:
        answer = self._ask(request)
        return Rows(answer.rows, hashlib.sha256(answer.rows).hexdigest(), answer.exports_revision, dict(answer.topics))
