"""What is asked of a mount of `fileserver.conf`, and what it answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, Protocol

from muster_model.contents import ContentReader

BUILT_IN: Final = frozenset({"modules", "plugins", "pluginfacts", "locales", "scripts", "tasks"})
"""The mounts that come from the code, and that `fileserver.conf` can't replace."""
_NAME: Final = re.compile(r"[-\w]+")
_URL: Final = re.compile(r"puppet://[^/]*/+(.+)", re.DOTALL)


def is_mounted(path: str) -> bool:
    """Whether a path such as `private/keys/a.pem` is for a mount of `fileserver.conf` to serve."""
    name = mount_name(path)
    return name not in BUILT_IN and _NAME.fullmatch(name) is not None


def mount_name(path: str) -> str:
    return path.partition("/")[0]


def mounted_path(url: object) -> str | None:
    """`private/a.pem` for `puppet:///private/a.pem`, and None for a source that is in no such mount."""
    found = _URL.fullmatch(url) if isinstance(url, str) else None
    return found[1].rstrip("/") if found and is_mounted(found[1]) else None


@dataclass(frozen=True)
class MountQuery:
    """A request for the metadata of a path, and of what lies below it."""

    path: str
    """It starts with the mount's name."""
    follow: bool = False
    depth: int | None = 0
    """How many levels below the path to list, or None for all."""
    ignore: Sequence[str] = ()
    checksum: str = "sha256"
    """One of Puppet's kinds of digest, or `none`."""


@dataclass(frozen=True)
class MountEntry:
    """A file, folder or link in a mount."""

    relative: str
    """Below the path that was asked for, which is itself ""."""
    kind: Literal["file", "directory", "link"]
    checksum: str
    target: str
    mode: int
    owner: int
    group: int
    mtime: int
    ctime: int


class MountReader(ContentReader, Protocol):
    """The mounts as one node may see them, with content as it is at this moment. Each method raises `FleetError`."""

    def describe(self, query: MountQuery) -> list[MountEntry]:
        """The path's own entry first, or none when nothing is there."""
