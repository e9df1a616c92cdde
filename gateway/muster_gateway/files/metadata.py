"""Describes files and trees as Puppet's file server does."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from muster_gateway.files.blobs import Blobs
from muster_gateway.files.mounts import Item, Link, followed
from muster_model.checksums import DIGEST_KINDS
from muster_model.globs import matches_any
from muster_model.snapshot import Entry
from muster_proto.errors import NotFound, Refused

COMPUTED: Final = frozenset(DIGEST_KINDS) - {"sha256"}
"""A snapshot has no times, so an agent that asks for one gets SHA-256, and compares by the kind that it gets."""
FOLDER_CHECKSUM: Final = {"type": "ctime", "value": "{ctime}1970-01-01 00:00:00 +0000"}
NO_CHECKSUM: Final = {"type": "none", "value": "{none}"}

Metadata = dict[str, Any]


@dataclass(frozen=True)
class MetadataOptions:
    """The options of a request for metadata."""

    checksum: str = "sha256"
    links: str = "manage"
    permissions: bool = False
    recurse: bool = False
    depth: int | None = None
    ignore: Sequence[str] = ()
    max_files: int = 0

    def check_count(self, path: str, entries: int) -> None:
        if 0 < self.max_files < entries:
            raise Refused(f"{path} has {entries} entries, and the resource's max_files is {self.max_files}")


def describe(path: str, item: Item, options: MetadataOptions, blobs: Blobs, relative: str | None = None) -> Metadata:
    found = _resolved(item, options)
    metadata = {"path": f"/{path}", "relative_path": relative, "links": options.links, "owner": 0, "group": 0}
    if found is None:
        raise NotFound(f"The link {path[:500]} leads nowhere")
    if isinstance(found, Link):
        return metadata | {"type": "link", "mode": 0o644, "destination": found.target, "checksum": NO_CHECKSUM}
    executable = isinstance(found, dict) or found.executable
    return metadata | {
        "mode": 0o755 if options.permissions and executable else 0o644,
        "type": "directory" if isinstance(found, dict) else "file",
        "destination": None,
        "checksum": FOLDER_CHECKSUM if isinstance(found, dict) else _checksum(found, options.checksum, blobs),
    }


def _resolved(item: Item, options: MetadataOptions) -> Item | None:
    return followed(item) if options.links == "follow" else item


def describe_tree(path: str, found: Item, options: MetadataOptions, blobs: Blobs) -> list[Metadata]:
    top = _resolved(found, options)
    listed = _walk(found if top is None else top, options)
    options.check_count(path, len(listed) - 1)
    if options.checksum in COMPUTED:
        blobs.fetch(entry.digest for _, entry in listed if isinstance(entry, Entry))
    return [describe(path, entry, options, blobs, relative) for relative, entry in listed]


def _walk(top: Item, options: MetadataOptions) -> list[tuple[str, Item]]:
    listed = [(".", top)]
    folders = deque([("", 1, top)] if options.recurse and isinstance(top, dict) else [])
    while folders and (options.depth is None or folders[0][1] <= options.depth):
        prefix, depth, folder = folders.popleft()
        for name, item in folder.items():
            if not matches_any(options.ignore, name):
                entry = _resolved(item, options)
                if entry is None:
                    raise Refused(f"The link {prefix}{name} leads nowhere, so it can't be followed")
                listed.append((prefix + name, entry))
                if isinstance(entry, dict):
                    folders.append((f"{prefix}{name}/", depth + 1, entry))
    return listed


def _checksum(entry: Entry, kind: str, blobs: Blobs) -> dict[str, str]:
    if kind == "none":
        return NO_CHECKSUM
    if kind in COMPUTED:
        return {"type": kind, "value": f"{{{kind}}}{blobs.checksum(entry.digest, kind)}"}
    return {"type": "sha256", "value": f"{{sha256}}{entry.digest}"}
