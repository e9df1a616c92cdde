"""What the compiler knows of a resource type that the agent implements."""

from collections.abc import Callable
from functools import lru_cache
from typing import Final, NamedTuple

from muster_language.values import Value

RELATIONSHIPS: Final = ("before", "require", "notify", "subscribe")
INHERITED_METAPARAMETERS: Final = ("noop", "schedule", "audit", "loglevel", "alias", "tag", "stage")
METAPARAMETERS: Final = frozenset(RELATIONSHIPS + INHERITED_METAPARAMETERS)


@lru_cache(maxsize=4096)
def settable(attributes: frozenset[str]) -> frozenset[str]:
    """A type's own attributes, with those that every type has."""
    return attributes | METAPARAMETERS | {"name"}


class Schema(NamedTuple):
    name: str
    attributes: frozenset[str] | None
    """Besides `name` and the metaparameters. None allows any."""
    key_attributes: tuple[str, ...]
    isomorphic: bool = True
    """Whether two resources with the same key attributes are the same thing, and so a duplicate."""
    parse_title: Callable[[str], dict[str, Value]] | None = None
    """The attributes that a title implies. None when the title is simply the first key attribute."""

    @property
    def namevar(self) -> str:
        return self.key_attributes[0] if len(self.key_attributes) == 1 else "name"

    def from_title(self, title: str) -> dict[str, Value]:
        return self.parse_title(title) if self.parse_title else {(self.key_attributes or ("name",))[0]: title}
