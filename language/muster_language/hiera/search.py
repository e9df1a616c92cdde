"""What one call of a lookup function carries through the layers, and the account that it can give of itself."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Final

from muster_language.text import inspect
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope
    from muster_language.hiera.lookup import Hiera

NOTHING: Final[Mapping[str, Value]] = MappingProxyType({})


@dataclass(slots=True)
class Search:
    hiera: "Hiera"
    scope: "Scope"
    overrides: Mapping[str, Value]
    defaults: Mapping[str, Value]
    legacy: bool = False
    """Started by one of the `hiera` functions."""
    global_only: bool = False
    extra_paths: tuple[str, ...] = ()
    """Levels that a `hiera` function puts on top of a version 3 hierarchy."""
    version_3: bool = False
    """Within a version 3 hierarchy, which has variables of its own such as `calling_class`."""


class Explanation:
    """The steps of a lookup, as indented lines."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._depth = 0

    def note(self, text: str) -> None:
        self.lines += ["  " * self._depth + line for line in text.splitlines()]

    def value(self, label: str, value: Value) -> None:
        self.note(f"{label}: {inspect(value)}")

    @contextmanager
    def step(self, text: str) -> Iterator[None]:
        self.note(text)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
