"""Types that change nothing themselves: they stand in the graph, or hold settings for others."""

from collections.abc import Iterable, Sequence

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Resource, ResourceType, Spec


class Marker(ResourceType[Spec, None]):
    def observe(self, spec: Spec) -> None:
        return None

    def plan(self, spec: Spec, state: None) -> Iterable[Change]:
        return ()


class Anchor(Marker[Resource]):
    refreshable = True

    def parse(self, resource: Resource) -> Resource:
        return resource

    def refresh(self, spec: Resource, changed: Sequence[Change]) -> None:
        """Being refreshed is what makes an anchor pass a notification on."""


class Filebucket(Marker[Resource]):
    resolves_early = True

    def parse(self, resource: Resource) -> Resource:
        path = resource.text("path")
        if path not in (None, "false") and not str(path).startswith("/"):
            raise ResourceError(f"path must be an absolute path or false, not {path!r}")
        return resource
