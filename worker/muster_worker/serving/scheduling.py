"""Fair scheduling of requests: among the three queues, and among nodes."""

import threading
from collections import deque
from typing import Final, Generic, TypeVar

from cachetools import LRUCache

from muster_proto.amqp.topology import ON_DEMAND, PREVIEWS, SCHEDULED

T = TypeVar("T")

MAX_OVERTAKES: Final = {ON_DEMAND.key: 0, SCHEDULED.key: 3, PREVIEWS.key: 20}
"""The queues, most urgent first, each with how many requests may overtake its oldest."""
TRACKED_NODES: Final = 50_000


class Backlog(Generic[T]):
    """The requests that a worker holds and has not begun."""

    def __init__(self) -> None:
        self._waiting: dict[str, deque[T]] = {queue: deque() for queue in MAX_OVERTAKES}
        self._overtaken = dict.fromkeys(MAX_OVERTAKES, 0)

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def add(self, queue: str, request: T) -> None:
        self._waiting[queue].append(request)

    def take(self) -> T | None:
        queues = [queue for queue, waiting in self._waiting.items() if waiting]
        if not queues:
            return None
        overdue = [queue for queue in queues[1:] if self._overtaken[queue] >= MAX_OVERTAKES[queue]]
        chosen = overdue[-1] if overdue else queues[0]
        for queue in queues:
            self._overtaken[queue] = 0 if queue == chosen else self._overtaken[queue] + 1
        return self._waiting[chosen].popleft()


class RateLimiter:
    """A bucket of requests for each node, which refills over a minute. A limit of 0 is none."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(TRACKED_NODES)
        self._lock = threading.Lock()

    def allows(self, node: str, now: float) -> bool:
        """Whether `spend` would succeed."""
        with self._lock:
            return not self.per_minute or self._tokens_left(node, now) >= 1

    def spend(self, node: str, now: float) -> bool:
        with self._lock:
            left = self._tokens_left(node, now)
            self._buckets[node] = (left - 1 if left >= 1 else left, now)
        return not self.per_minute or left >= 1

    def _tokens_left(self, node: str, now: float) -> float:
        left, then = self._buckets.get(node, (self.per_minute, now))
        return min(self.per_minute, left + (now - then) * self.per_minute / 60)
