"""Bounds the requests in hand, so that overload is answered at once and one kind can't starve another."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Final, TypeVar

from muster_proto.errors import Unavailable

T = TypeVar("T")
EACH_NODE: Final = 4


class ConcurrencyLimit:
    """Threads for one kind of request, and the count of those in hand. Only the event loop's thread uses it."""

    def __init__(self, name: str, width: int) -> None:
        self._width = width
        self._threads = ThreadPoolExecutor(width, name)
        self._by_client: Counter[bytes | None] = Counter()
        self.taken = 0

    @contextmanager
    def place(self, certificate: bytes | None) -> Iterator[None]:
        if self.taken >= self._width or (certificate and self._by_client[certificate] >= EACH_NODE):
            raise Unavailable("The gateway has all the requests that it can take")
        self.taken += 1
        self._by_client[certificate] += 1
        try:
            yield
        finally:
            self.taken -= 1
            self._by_client -= Counter([certificate])

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(work))
