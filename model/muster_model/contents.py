"""How the content of files is asked for: a large one in pieces, and many small ones at once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, Protocol

SMALL_BYTES: Final = 2**17
BATCH_BYTES: Final = 2**20
BATCH_FILES: Final = 500


class ContentReader(Protocol):
    """The content of files, by digest or by path."""

    def content(self, key: str, /) -> Iterator[bytes]:
        """One file of any size, in pieces."""

    def small_contents(self, keys: Sequence[str], /) -> list[bytes | None]:
        """As many of the first files as fit in a batch. One that is large or unreadable is None: ask for it alone."""


def small_batch(sizes: Iterable[int | None]) -> Iterator[bool]:
    """Whether to send each of the first files with these sizes. It ends once the batch is full."""
    total = 0
    for size in sizes:
        if size is None or size > SMALL_BYTES:
            yield False
            continue
        yield True
        total += size
        if total >= BATCH_BYTES:
            return
