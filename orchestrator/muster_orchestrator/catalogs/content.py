"""One compile's outcome, as the orchestrator keeps it."""

from dataclasses import dataclass, field
from typing import Any

from muster_model.sources import Listings, content_digests
from muster_orchestrator.catalogs.secrets import Secrets


@dataclass(frozen=True)
class Content:
    catalog: dict[str, Any]
    exports: list[dict[str, Any]] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    sources: Listings = field(default_factory=dict)

    @property
    def resources(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = self.catalog.get("resources", [])
        return found

    def hider(self) -> Secrets:
        return Secrets(self.secrets, self.resources + self.exports)

    def digests(self) -> set[str]:
        return content_digests(self.sources)
