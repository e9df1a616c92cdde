"""The limit on text that one call of a built-in may make."""

from typing import Final

from muster_language.errors import PuppetError

MAX_TEXT: Final = 64 * 1024 * 1024


def check_length(length: int, function: str) -> None:
    if length > MAX_TEXT:
        raise PuppetError(f"{function}() would make too long a string: the limit is {MAX_TEXT:,} characters")
