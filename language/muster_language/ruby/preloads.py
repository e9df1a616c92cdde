"""Chooses what a parent process loads, so that its forks need not."""

from typing import Final

from muster_language.errors import Source

OFFER_LIMIT: Final = 10_000

Preload = tuple[bytes, Source | None]
"""The request that loads a library, a file or a template, and the template's text."""


class Preloads:
    """What two forks have loaded. Much is needed only once, such as a resource type or one node's inline template."""

    def __init__(self) -> None:
        self._offered: set[bytes] = set()
        self._refused: set[bytes] = set()
        self._chosen: dict[bytes, Source | None] = {}
        self._due: list[Preload] = []

    def __len__(self) -> int:
        return len(self._chosen)

    def offer(self, request: bytes, template: Source | None, *, at_once: bool) -> None:
        if request in self._chosen or request in self._refused:
            return
        if at_once or request in self._offered:
            self._chosen[request] = template
            self._due.append((request, template))
        elif len(self._offered) < OFFER_LIMIT:
            self._offered.add(request)
        else:
            self._offered = {request}

    def next(self) -> Preload | None:
        return self._due.pop(0) if self._due else None

    def refuse(self, request: bytes) -> None:
        self._refused.add(request)
        del self._chosen[request]

    def start_over(self) -> None:
        """For a new parent, which has loaded nothing."""
        self._due = list(self._chosen.items())
