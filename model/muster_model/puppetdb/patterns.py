"""Regular expressions that users write in queries, with bounds on their size and time."""

import re
import time
from collections.abc import Callable
from typing import Final

import regex

from muster_model.errors import Refused
from muster_model.puppetdb.errors import BadQuery

MAX_PATTERN: Final = 1000
PATTERN_SECONDS: Final = 2.0
_MAX_REPEATS: Final = 100_000
_TAME: Final = re.compile(r"[^({*+?]*+(?:[*+?][^({*+?]*+){0,2}")
_SHORT_TEXT: Final = 100
_UNTIMED_SECONDS: Final = 0.2
"""A pattern with no group and few repeats is quick on a short text, and reading the CPU's clock costs several times
such a search. So those are spared it, until they have taken this long by the wall's."""


def searcher(
    source: str, position: int | None = None, *, any_case: bool = False, respell: Callable[[str], str] = str
) -> Callable[[str], bool]:
    """Tells whether the pattern is found in a text. All of its searches share one allowance of time.

    `position` is where the pattern stands in its query, if that is known. `respell` turns it into Python's dialect.
    """

    def refusal(problem: str) -> Refused:
        return Refused(f"Bad query at {source[:40]!r}: {problem}") if position is None else BadQuery(problem, position)

    # The library unrolls counted repeats when it compiles, so nested ones could take all memory.
    repeats = 1
    for count in re.findall(r"\{\s*(\d{1,9})", source):
        repeats *= max(int(count), 1)
    if len(source) > MAX_PATTERN or repeats > _MAX_REPEATS:
        raise refusal("this regular expression is too large")
    try:
        pattern = regex.compile(respell(source), regex.IGNORECASE if any_case else 0)
    except (regex.error, RecursionError) as error:
        raise refusal(f"this is not a regular expression: {error}") from None
    spent, untimed = 0.0, _UNTIMED_SECONDS if _TAME.fullmatch(source) else 0.0

    def search(text: str) -> bool:
        nonlocal spent, untimed
        if untimed > 0 and len(text) <= _SHORT_TEXT:
            started = time.monotonic()
            found = pattern.search(text)
            untimed -= time.monotonic() - started
            return found is not None
        started = time.thread_time()
        try:
            found = pattern.search(text, timeout=max(PATTERN_SECONDS - spent, 0.001))
        except TimeoutError:
            raise refusal("this regular expression takes too long") from None
        spent += time.thread_time() - started
        return found is not None

    return search
