"""Types that change nothing themselves: they stand in the graph, or hold settings for others."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Resource, Spec
from muster_agent.types.native import NativeType


class Marker(NativeType[Spec, None]):
    """A type whose resources have no state on the machine."""

    def observe(self, spec: Spec) -> None:
        return None

    def plan(self, spec: Spec, state: None) -> Iterable[Change]:
        return ()


class Anchor(Marker[Resource]):
    """stdlib's fixed point, between two of which a class holds others."""

    refreshable = True

    def parse(self, resource: Resource) -> Resource:
        return resource

    def refresh(self, spec: Resource, changed: Sequence[Change]) -> None:
        """Being refreshed is what makes an anchor pass a notification on."""


class Filebucket(Marker[Resource]):
    """A place for backups, which a file names in `backup`."""

    parameters = ("path",)
    inert: ClassVar = dict.fromkeys(("port", "server"), "the central filebucket is the fleet's own")
    resolves_early = True

    def parse(self, resource: Resource) -> Resource:
        path = resource.text("path")
        if path not in (None, "false") and not str(path).startswith("/"):
            raise ResourceError(f"path must be an absolute path or false, not {path!r}")
        return resource
