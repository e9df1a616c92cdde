"""Tells a node that floods a queue from the others, before any work is spent on what it sent."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from cachetools import LRUCache

from muster_proto.amqp.connection import Delivery

MESSAGE_BYTES: Final = 2**16
"""A larger message counts once more for each such share of it."""
ALARM_SECONDS: Final = 5.0
TRACKED_NODES: Final = 50_000
ANONYMOUS: Final = ""
"""Whoever publishes without a `user_id`, as no member in good order does."""


@dataclass(slots=True)
class _Bucket:
    """The messages that one node may still send."""

    tokens: float
    filled_at: float
    next_alarm: float = 0.0


class FloodMeter:
    """A token bucket for each node, by the broker's word on who published. For one thread at a time.

    `rate` is in messages a second, and `burst` must cover all that an honest node can have queued after an outage.
    `on_flood` is given the name of a node that goes past them, and again every few seconds while that lasts.
    """

    def __init__(self, burst: float, rate: float, on_flood: Callable[[str], None]) -> None:
        self._burst = burst
        self._rate = rate
        self._on_flood = on_flood
        self._buckets: LRUCache[str, _Bucket] = LRUCache(TRACKED_NODES)

    def admits(self, delivery: Delivery) -> bool:
        user, now = delivery.user, time.monotonic()
        if not is_node(user):
            return True
        bucket = self._buckets.get(user) or self._buckets.setdefault(user, _Bucket(self._burst, now))
        bucket.tokens = min(self._burst, bucket.tokens + (now - bucket.filled_at) * self._rate)
        bucket.filled_at = now
        cost = 1 + len(delivery.body) // MESSAGE_BYTES
        if cost <= bucket.tokens:
            bucket.tokens -= cost
            return True
        if now >= bucket.next_alarm:
            bucket.next_alarm = now + ALARM_SECONDS
            self._on_flood(user)
        return False


def is_node(user: str) -> bool:
    """A service's name on the broker starts with its role and a colon."""
    return ":" not in user
