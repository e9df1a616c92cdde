"""One node's folder of a mount, from which no path and no link leads out.

A path is resolved first, and refused unless it ends within the folder. It is then opened one name at a time with no
link followed, so a link that is swapped in between the two steps leads nowhere.
"""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO, Final

from muster_model.globs import matches_any
from muster_model.mounts import MountQuery
from muster_proto.errors import Forbidden, NotFound, Refused, TooLarge

MAX_ENTRIES: Final = 100_000
_ABSENT: Final = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_SERVED: Final = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


class MountFolder:
    """Its paths are relative to `root`, which must itself hold no link. Its methods may raise `OSError`."""

    def __init__(self, mount: str, root: str) -> None:
        self._mount = mount
        self._root = root

    def find(self, path: str, follow: bool) -> tuple[str, os.stat_result] | None:
        """Where a path leads on disk, and what is there."""
        above, _, name = path.rpartition("/")
        place = self._resolved(path) if follow or not name else os.path.join(self._resolved(above), name)
        try:
            return place, os.lstat(place) if not follow else os.stat(place)
        except OSError as error:
            if error.errno in _ABSENT:
                return None
            raise

    def walk(self, top: str, query: MountQuery) -> Iterator[tuple[str, str, os.stat_result]]:
        """A path and what lies below it: each one's relative path, place on disk and status."""
        found = self.find(top, query.follow)
        if found is None:
            return
        if stat.S_IFMT(found[1].st_mode) not in _SERVED:
            raise Refused(f"{self._named(top)} is not a file, a folder or a link")
        waiting: deque[tuple[str, str, os.stat_result, tuple[str, ...]]] = deque([("", *found, ())])
        count = 0
        while waiting:
            relative, place, status, above = waiting.popleft()
            yield relative, place, status
            if not stat.S_ISDIR(status.st_mode) or (query.depth is not None and len(above) >= query.depth):
                continue
            path = os.path.join(top, relative)
            if place in above:
                raise Refused(f"The link {self._named(path)} leads in a circle, so it can't be followed")
            for name, inner in self._children(path, place, query):
                count += 1
                if count > MAX_ENTRIES:
                    raise TooLarge(f"{self._named(top)} holds more than {MAX_ENTRIES:,} entries")
                waiting.append((os.path.join(relative, name), *inner, (*above, place)))

    def open(self, path: str) -> BinaryIO:
        found = self.find(path, follow=True)
        if found is None or not stat.S_ISREG(found[1].st_mode):
            raise NotFound(f"There is no file {self._named(path)}")
        return open_plain(found[0])

    def _children(self, path: str, place: str, query: MountQuery) -> Iterator[tuple[str, tuple[str, os.stat_result]]]:
        with os.scandir(place) as entries:
            for entry in entries:
                if matches_any(query.ignore, entry.name):
                    continue
                inner = os.path.join(path, entry.name)
                if not entry.name.isprintable():
                    raise Refused(f"The name of {self._named(inner)!r} is not printable UTF-8")
                if query.follow and entry.is_symlink():
                    found = self.find(inner, follow=True)
                else:
                    found = entry.path, entry.stat(follow_symlinks=False)
                if found is None:
                    raise Refused(f"The link {self._named(inner)} leads nowhere, so it can't be followed")
                if stat.S_IFMT(found[1].st_mode) in _SERVED:
                    yield entry.name, found

    def _resolved(self, path: str) -> str:
        place = os.path.realpath(os.path.join(self._root, path))
        if os.path.commonpath((self._root, place)) != self._root:
            raise Forbidden(f"{self._named(path)} leads out of the mount, by a link")
        return place

    def _named(self, path: str) -> str:
        return f"{self._mount}/{path}".rstrip("/")[:500]


def open_plain(place: str) -> BinaryIO:
    """Opens a regular file by an absolute path that holds no link."""
    *folders, name = place.split("/")[1:]
    folder = os.open("/", os.O_PATH)
    try:
        for step in folders:
            inner = os.open(step, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "It is not a regular file")
    return open(descriptor, "rb")
