"""The orchestrator's mounts of `fileserver.conf`, as a node or its gateway reaches them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import msgspec

from muster_model.mounts import MountEntry, MountQuery
from muster_proto.errors import Unavailable
from muster_proto.fleet.client import OrchestratorClient
from muster_proto.messages import MountRequest

_DEEPEST: Final = 2**32 - 1


@dataclass(frozen=True)
class RemoteMounts:
    """A `MountReader` that asks the orchestrator. A gateway gives the certificate of the node that it speaks for."""

    client: OrchestratorClient
    node_certificate: bytes = b""

    def describe(self, query: MountQuery) -> list[MountEntry]:
        request = MountRequest(
            path=query.path,
            follow=query.follow,
            depth=None if query.depth is None else min(query.depth, _DEEPEST),
            ignore=query.ignore,
            checksum=query.checksum,
            node_certificate=self.node_certificate,
        )
        try:
            return msgspec.json.decode(self.client.mount_metadata(request), type=list[MountEntry])
        except msgspec.DecodeError:
            raise Unavailable(f"The listing of {query.path[:500]} arrived damaged or cut short") from None

    def content(self, path: str) -> Iterator[bytes]:
        return self.client.mount_content(MountRequest(path=path, node_certificate=self.node_certificate))

    def small_contents(self, paths: Sequence[str]) -> list[bytes | None]:
        return self.client.small_mount_contents(MountRequest(paths=paths, node_certificate=self.node_certificate))


def query_of(request: MountRequest) -> MountQuery:
    depth = request.depth if request.HasField("depth") else None
    return MountQuery(request.path, request.follow, depth, tuple(request.ignore), request.checksum)
