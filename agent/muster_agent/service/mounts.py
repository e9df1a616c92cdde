"""The fleet's mounts of `fileserver.conf`, as this node's runs read them."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from muster_agent.service.client import LazyClient
from muster_model.mounts import MountEntry, MountQuery, MountReader


class FleetMounts:
    """A `MountReader` that loads the client only for a run that needs it."""

    def __init__(self, client: LazyClient) -> None:
        self._client = client

    @cached_property
    def _remote(self) -> MountReader:
        from muster_proto.fleet.mounts import RemoteMounts

        return RemoteMounts(self._client.loaded)

    def describe(self, query: MountQuery) -> list[MountEntry]:
        return self._remote.describe(query)

    def content(self, path: str) -> Iterator[bytes]:
        return self._remote.content(path)

    def small_contents(self, paths: Sequence[str]) -> list[bytes | None]:
        return self._remote.small_contents(paths)
