"""What one call of a lookup function carries through the layers, and the account that it can give of itself."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Final

from muster_language.types.text import inspect
from muster_language.values import Sensitive, Value
from muster_model.redaction import Secrets

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope
    from muster_language.hiera.lookup import Hiera

NOTHING: Final[Mapping[str, Value]] = MappingProxyType({})


@dataclass(slots=True)
class Search:
    """The context of one lookup: the caller's scope, its overrides and defaults, and which layers it sees."""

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

    def __init__(self, secrets: Secrets | None) -> None:
        """A value that holds one of `secrets`, which may still grow, is not shown. With None, every value is."""
        self.lines: list[str] = []
        self._secrets = secrets
        self._hiding = False
        self._depth = 0

    def note(self, text: str) -> None:
        self.lines += ["  " * self._depth + line for line in text.splitlines()]

    def value(self, label: str, value: Value) -> None:
        self.note(f"{label}: {inspect(self._shown(value))}")

    def _shown(self, value: Value) -> Value:
        if self._secrets is None:
            return value
        if self._hiding or (type(value) is str and self._secrets.within(value)):
            return Sensitive(value)
        if type(value) is dict:
            return {key: self._shown(item) for key, item in value.items()}
        return [self._shown(item) for item in value] if type(value) is list else value

    @contextmanager
    def step(self, text: str, sensitive: bool = False) -> Iterator[None]:
        self.note(text)
        self._depth += 1
        was_hiding = self._hiding
        self._hiding = was_hiding or sensitive
        try:
            yield
        finally:
            self._depth -= 1
            self._hiding = was_hiding
