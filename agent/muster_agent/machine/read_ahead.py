"""Fetches the small files of a recursive source many at a time."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from muster_model.contents import BATCH_FILES, ContentReader
from muster_model.errors import Refused


class ReadAhead:
    """Gives a file's content from the last batch, or fetches the next batch, or else streams the file alone.

    Nothing is fetched until a file is needed, and then only those that the node seems to lack. A batch is a guess, so
    a file that it doesn't hold as expected is simply asked for again.
    """

    def __init__(self, reader: ContentReader) -> None:
        self._reader = reader
        self._expected: dict[str, tuple[str, Callable[[], bool]]] = {}
        self._held: dict[str, bytes] = {}

    def expect(self, url: str, key: str, is_lacking: Callable[[], bool]) -> None:
        """Notes a source that the run will come to, in the order of these calls."""
        self._expected[url] = key, is_lacking

    def content(self, url: str, key: str, digest: str) -> Iterator[bytes]:
        if key not in self._held and url in self._expected:
            self._fetch_batch(url)
        self._expected.pop(url, None)
        held = self._held.get(key)
        if held is not None and hashlib.sha256(held).hexdigest() == digest:
            return iter((held,))
        return self._reader.content(key)

    def _fetch_batch(self, first: str) -> None:
        urls = [first, *islice(self._lacking_after(first), BATCH_FILES - 1)]
        keys = [self._expected[url][0] for url in urls]
        contents: list[bytes | None] = [None] * len(keys)
        # An orchestrator of the first release refuses batches.
        with suppress(Refused):
            contents = self._reader.small_contents(keys)
        self._held = {key: content for key, content in zip(keys, contents, strict=False) if content is not None}
        for url in urls[: len(contents)]:
            del self._expected[url]

    def _lacking_after(self, first: str) -> Iterator[str]:
        urls = list(self._expected)
        for url in urls[urls.index(first) + 1 :]:
            if self._expected[url][1]():
                yield url
            else:
                del self._expected[url]
