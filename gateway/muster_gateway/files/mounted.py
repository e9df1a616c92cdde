"""The orchestrator's mounts of `fileserver.conf`, in the form of Puppet's file server. Nothing of them is kept."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager

from muster_gateway.files.metadata import NO_CHECKSUM, Metadata, MetadataOptions
from muster_model.checksums import DIGEST_KINDS
from muster_model.mounts import MountEntry, MountQuery, MountReader
from muster_proto.errors import FleetError, Forbidden, NotFound, Refused, Unavailable
from muster_proto.fleet.https import OrchestratorRefused


def describe_mounted(mounts: MountReader, path: str, options: MetadataOptions, *, tree: bool) -> list[Metadata]:
    """The path's own metadata first."""
    query = MountQuery(
        path,
        follow=options.links == "follow",
        depth=options.depth if tree and options.recurse else 0,
        ignore=options.ignore,
        checksum=options.checksum if options.checksum in DIGEST_KINDS else "none",
    )
    with _as_puppet_server():
        entries = mounts.describe(query)
    if not entries:
        raise NotFound(f"There is no file {path[:500]}")
    options.check_count(path, len(entries) - 1)
    return [_metadata(path, entry, options, (entry.relative or ".") if tree else None) for entry in entries]


def stream_mounted(mounts: MountReader, path: str) -> Iterator[bytes]:
    """A refusal is raised here, before any of the answer is sent."""
    with _as_puppet_server():
        chunks = mounts.content(path)
        return itertools.chain([next(chunks, b"")], chunks)


@contextmanager
def _as_puppet_server() -> Iterator[None]:
    """Gives the orchestrator's refusals the statuses that Puppet's agent should get."""
    try:
        yield
    except OrchestratorRefused as error:
        kinds = {Forbidden.status: Forbidden, NotFound.status: NotFound}
        raise kinds.get(error.answered, Refused)(str(error)) from None
    except Unavailable as error:
        # Told to come back, the agent would hold up its run for a hundred tries at each such file.
        raise FleetError(str(error)) from None


def _metadata(path: str, entry: MountEntry, options: MetadataOptions, relative: str | None) -> Metadata:
    return {
        "path": f"/{path}",
        "relative_path": relative,
        "links": options.links,
        "owner": entry.owner if options.permissions else 0,
        "group": entry.group if options.permissions else 0,
        "mode": entry.mode if options.permissions else 0o644,
        "type": entry.kind,
        "destination": entry.target or None,
        "checksum": _checksum(entry, "ctime" if entry.kind == "directory" else options.checksum),
    }


def _checksum(entry: MountEntry, kind: str) -> dict[str, str]:
    value = entry.checksum
    if kind in ("mtime", "ctime"):
        value = time.strftime("%Y-%m-%d %H:%M:%S +0000", time.gmtime(entry.mtime if kind == "mtime" else entry.ctime))
    return {"type": kind, "value": f"{{{kind}}}{value}"} if value else NO_CHECKSUM
