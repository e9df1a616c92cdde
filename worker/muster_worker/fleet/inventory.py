"""Exported resources and query results from the orchestrator, and the copies that are known to be current."""

import hashlib
from collections.abc import Callable
from typing import Final, NamedTuple

from muster_proto.fleet.state_cache import FleetStateCache
from muster_proto.messages import InventoryAnswer, InventoryRequest
from muster_proto.waiting import before_waiting

COPIES_LIMIT: Final = 1000

Question = tuple[str, str]
"""`exported` and a type's name, or `query` and its text."""


class Rows(NamedTuple):
    packed: bytes
    digest: str
    revision: int


class Inventory:
    def __init__(self, state: FleetStateCache, ask: Callable[[InventoryRequest], InventoryAnswer]) -> None:
        self._state = state
        self._ask = ask
        self._copies: dict[str, Rows] = {}

    def rows(self, question: Question) -> Rows:
        """Raises `FleetError` rather than give an answer that may be old."""
        kind, text = question
        if kind == "query":
            # Queries see facts and reports, which no revision covers.
            return self._fetch(InventoryRequest(query=text))
        copy = self._copies.get(text)
        if copy is None or not self._state.confirmed or copy.revision < self._state.fleet.state.exports_revision:
            if len(self._copies) >= COPIES_LIMIT:
                self._copies.clear()
            copy = self._copies[text] = self._fetch(InventoryRequest(exported=text))
        return copy

    def _fetch(self, request: InventoryRequest) -> Rows:
        before_waiting()
        answer = self._ask(request)
        return Rows(answer.rows, hashlib.sha256(answer.rows).hexdigest(), answer.exports_revision)
