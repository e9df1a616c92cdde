"""The file server's routes."""

from starlette.responses import FileResponse, Response, StreamingResponse

from muster_gateway.api.calls import Call, json_answer
from muster_gateway.errors import NoEnvironment
from muster_gateway.files.metadata import MetadataOptions, describe, describe_tree
from muster_gateway.files.mounted import describe_mounted, stream_mounted
from muster_gateway.files.mounts import Mounts, followed
from muster_model.mounts import is_mounted
from muster_model.snapshot import check_digest
from muster_proto.errors import NotFound
from muster_proto.fleet.mounts import RemoteMounts


def metadata(call: Call) -> Response:
    if is_mounted(call.key):
        return json_answer(describe_mounted(_remote(call), call.key, _metadata_options(call), tree=False)[0])
    return json_answer(describe(call.key, _mounts(call).require(call.key), _metadata_options(call), call.gateway.blobs))


def tree_metadata(call: Call) -> Response:
    if is_mounted(call.key):
        return json_answer(describe_mounted(_remote(call), call.key, _metadata_options(call), tree=True))
    return json_answer(
        describe_tree(call.key, _mounts(call).require(call.key), _metadata_options(call), call.gateway.blobs)
    )


def content(call: Call) -> Response:
    if is_mounted(call.key):
        return StreamingResponse(stream_mounted(_remote(call), call.key), media_type="application/octet-stream")
    return _content(call, _mounts(call))


def static_content(call: Call) -> Response:
    """From the version that the node's catalog was compiled from."""
    return _content(call, _mounts(call, check_digest(call.query.get("code_id", ""))))


def _content(call: Call, mounts: Mounts) -> Response:
    found = followed(mounts.require(call.key))
    if found is None or isinstance(found, dict):
        raise NotFound(f"{call.key[:500]} is not a file")
    if not call.gateway.blobs.holds(found.digest):
        # Puppet's agent asks for one file at a time, and a folder's files tend to be wanted together.
        call.gateway.blobs.fetch([found.digest, *mounts.small_neighbours(call.key)])
    return FileResponse(call.gateway.blobs.path(found.digest), media_type="application/octet-stream")


def _remote(call: Call) -> RemoteMounts:
    return RemoteMounts(call.gateway.client, call.caller().certificate)


def _mounts(call: Call, version: str = "") -> Mounts:
    caller = call.caller()
    environment = call.environment
    current = call.gateway.state.fleet.version(environment, caller.name)
    if current is None:
        raise NoEnvironment(f"No code is deployed to the environment {environment}")
    return call.gateway.mounts_cache.mounts(environment, version or current)


def _metadata_options(call: Call) -> MetadataOptions:
    query = call.query
    depth = query.get("recurselimit", "")
    most = query.get("max_files", "")
    return MetadataOptions(
        checksum=query.get("checksum_type", "sha256"),
        links="follow" if query.get("links") == "follow" else "manage",
        permissions=query.get("source_permissions", "ignore") != "ignore",
        recurse=query.get("recurse") == "true",
        depth=int(depth[:9]) if depth.isdecimal() else None,
        ignore=query.getlist("ignore"),
        max_files=int(most[:9]) if most.isdecimal() else 0,
    )
