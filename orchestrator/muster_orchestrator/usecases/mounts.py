"""Answers nodes, and gateways for their nodes, from the mounts of `fileserver.conf`."""

from collections.abc import Iterator

from muster_model.contents import BATCH_FILES
from muster_model.mounts import MountEntry
from muster_orchestrator.mounts.server import NodeMounts
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.usecases.access import acting_node, from_member
from muster_proto.fleet.mounts import query_of
from muster_proto.messages import MountRequest


def describe(service: Orchestrator, envelope: bytes) -> list[MountEntry]:
    mounts, request = _read_request(service, envelope)
    return mounts.describe(query_of(request))


def content(service: Orchestrator, envelope: bytes) -> Iterator[bytes]:
    mounts, request = _read_request(service, envelope)
    return mounts.content(request.path)


def small_contents(service: Orchestrator, envelope: bytes) -> list[bytes | None]:
    mounts, request = _read_request(service, envelope)
    return mounts.small_contents(request.paths[:BATCH_FILES])


def _read_request(service: Orchestrator, envelope: bytes) -> tuple[NodeMounts, MountRequest]:
    verified = from_member(service, envelope, MountRequest)
    node = acting_node(service, verified.sender, verified.message.node_certificate)
    return NodeMounts(service.file_server, node), verified.message
