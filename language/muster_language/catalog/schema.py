"""What the compiler knows of a resource type that the agent implements."""

from collections.abc import Callable
from sys import intern
from typing import Final, final

from muster_language.catalog.names import tags_of
from muster_language.values import Value
from muster_model.graph import RELATIONSHIPS
from muster_model.reference import capitalized

INHERITED_METAPARAMETERS: Final = ("noop", "schedule", "audit", "loglevel", "alias", "tag", "stage")
METAPARAMETERS: Final = frozenset((*RELATIONSHIPS, *INHERITED_METAPARAMETERS))


def settable(attributes: frozenset[str]) -> frozenset[str]:
    """A type's own attributes, with those that every type has."""
    return frozenset(map(intern, attributes)) | METAPARAMETERS | {"name"}


@final
class Schema:
    """A resource type's attributes, and which of them identify a resource."""

    __slots__ = (
        "attributes",
        "from_title",
        "isomorphic",
        "key_attributes",
        "name",
        "namevar",
        "settable",
        "tags",
        "type_name",
    )

    def __init__(
        self,
        name: str,
        attributes: frozenset[str] | None,
        key_attributes: tuple[str, ...],
        isomorphic: bool = True,
        parse_title: Callable[[str], dict[str, Value]] | None = None,
    ) -> None:
        self.name = name
        self.type_name = intern(capitalized(name))
        self.tags = tags_of(self.type_name)
        self.attributes = attributes
        """Besides `name` and the metaparameters. None allows any."""
        self.settable = None if attributes is None else settable(attributes)
        self.key_attributes = key_attributes = tuple(map(intern, key_attributes))
        self.namevar = key_attributes[0] if len(key_attributes) == 1 else "name"
        self.isomorphic = isomorphic
        """Whether two resources with the same key attributes are the same thing, and so a duplicate."""
        first = key_attributes[0] if key_attributes else "name"
        self.from_title = parse_title or (lambda title: {first: title})
        """The attributes that a title implies, in a new hash."""
