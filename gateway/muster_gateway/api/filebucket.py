"""The filebucket's routes, whose key is `ALGORITHM/CHECKSUM` and then perhaps the file's path."""

import difflib
from typing import Final

from starlette.responses import Response

from muster_gateway.api.calls import Call
from muster_model.filebucket import BackupName
from muster_proto.errors import NotFound, Refused, TooLarge
from muster_proto.fleet.filebucket import CentralBucket

BINARY: Final = "application/octet-stream"
MOST_LINES_COMPARED: Final = 4000
"""A comparison can take time by the square of this."""


def holds(call: Call) -> Response:
    if not _bucket(call).holds(_name(call.key)):
        raise NotFound("The filebucket has no such file of this node's")
    return Response(media_type=BINARY)


def store(call: Call) -> Response:
    _bucket(call).store(_name(call.key), call.body)
    return Response(media_type=BINARY)


def fetch(call: Call) -> Response:
    bucket = _bucket(call)
    if call.query.get("list_all"):
        raise Refused("A node can't list the filebucket. An operator can, with `muster filebucket list`.")
    name = _name(call.key)
    content = bucket.fetch(name)
    if checksum := call.query.get("diff_with"):
        other = _name(f"{name.algorithm}/{checksum}")
        content = _diff(name, content, other, bucket.fetch(other))
    return Response(content, media_type=BINARY)


def _bucket(call: Call) -> CentralBucket:
    return CentralBucket(call.gateway.client, call.caller().certificate)


def _name(key: str) -> BackupName:
    algorithm, _, rest = key.partition("/")
    checksum, _, path = rest.partition("/")
    try:
        return BackupName(algorithm, checksum, path)
    except ValueError as error:
        raise Refused(str(error)) from None


def _diff(old_name: BackupName, old: bytes, new_name: BackupName, new: bytes) -> bytes:
    if max(old.count(b"\n"), new.count(b"\n")) > MOST_LINES_COMPARED:
        raise TooLarge(f"The gateway compares files of up to {MOST_LINES_COMPARED:,} lines. Get both, and run diff.")
    sides = [content.splitlines(keepends=True) for content in (old, new)]
    labels = [name.checksum.encode() for name in (old_name, new_name)]
    lines = difflib.diff_bytes(difflib.unified_diff, sides[0], sides[1], labels[0], labels[1])
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)
