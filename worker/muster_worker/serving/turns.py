"""Whose turn it is: among the three queues, and among nodes."""

import threading
from collections import OrderedDict, deque
from typing import Final, Generic, TypeVar

from muster_proto.amqp.topology import ON_DEMAND, PREVIEWS, SCHEDULED

T = TypeVar("T")

PATIENCE: Final = {ON_DEMAND.key: 0, SCHEDULED.key: 3, PREVIEWS.key: 20}
"""The queues, most urgent first, each with how many requests may overtake its oldest."""
TRACKED_NODES: Final = 50_000


class Backlog(Generic[T]):
    """The requests that a worker holds and has not begun."""

    def __init__(self) -> None:
        self._waiting: dict[str, deque[T]] = {queue: deque() for queue in PATIENCE}
        self._overtaken = dict.fromkeys(PATIENCE, 0)

    def __len__(self) -> int:
        return sum(map(len, self._waiting.values()))

    def add(self, queue: str, request: T) -> None:
        self._waiting[queue].append(request)

    def take(self) -> T | None:
        queues = [queue for queue, waiting in self._waiting.items() if waiting]
        if not queues:
            return None
        chosen = next((queue for queue in queues[:0:-1] if self._overtaken[queue] >= PATIENCE[queue]), queues[0])
        for queue in queues:
            self._overtaken[queue] = 0 if queue == chosen else self._overtaken[queue] + 1
        return self._waiting[chosen].popleft()


class Allowance:
    """A bucket of requests for each node, which refills over a minute."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def spend(self, node: str, now: float) -> bool:
        with self._lock:
            left, then = self._buckets.pop(node, (self.per_minute, now))
            left = min(self.per_minute, left + (now - then) * self.per_minute / 60)
            self._buckets[node] = (left - 1 if left >= 1 else left, now)
            if len(self._buckets) > TRACKED_NODES:
                self._buckets.popitem(last=False)
        return left >= 1 or not self.per_minute

    def refund(self, node: str) -> None:
        with self._lock:
            if node in self._buckets:
                left, then = self._buckets[node]
                self._buckets[node] = (left + 1, then)
