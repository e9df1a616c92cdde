"""What was saved of a node, for compiling with no server or for an import."""

from dataclasses import dataclass, field
from typing import Any

from muster_model.catalog import ResourceDocument
from muster_model.environments import DEFAULT_ENVIRONMENT


@dataclass
class SavedNode:
    """What was saved of one node, from Puppet, PuppetDB or an earlier compile."""

    name: str
    at: float = 0.0
    """When its facts were gathered, or 0 if that was not saved."""
    environment: str = DEFAULT_ENVIRONMENT
    facts: dict[str, Any] | None = None
    extensions: dict[str, str] = field(default_factory=dict)
    exports: list[ResourceDocument] = field(default_factory=list)
