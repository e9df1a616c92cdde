"""A throwaway root for one side of one trial: an overlay of the image, whose writable layer is a tmpfs."""

import ctypes
import os
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)
_BIND = 4096
_DETACH = 2


def _mount(source, target, kind="", flags=0, options=""):
    if _libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


class Root:
    """The root's files, from outside it."""

    def __init__(self, folder: Path):
        self.path = folder / "root"
        self._upper = folder / "upper"

    def run(self, script):
        subprocess.run(["chroot", self.path, "sh", "-c", script], capture_output=True)

    def touched(self):
        """Every path that has been written or removed."""
        walked = os.walk(self._upper)
        return {f"{top}/{name}".removeprefix(str(self._upper)) for top, dirs, files in walked for name in dirs + files}

    def describe(self, path):
        """The mode and owner, and the content or the link's target."""
        place = f"{self.path}{path}"
        # A link on the way would lead out of the root.
        if os.path.realpath(os.path.dirname(place)) != os.path.dirname(place) or not os.path.lexists(place):
            return "absent", ""
        found = os.lstat(place)
        access = f"{stat.filemode(found.st_mode)} {found.st_uid}:{found.st_gid}"
        if stat.S_ISLNK(found.st_mode):
            return access, os.readlink(place)
        return access, Path(place).read_bytes().decode(errors="replace") if stat.S_ISREG(found.st_mode) else ""

    def mounts(self):
        rows = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
        own = (row for row in rows if row[1].startswith(f"{self.path}/mnt") and row[2] == "tmpfs")
        return sorted(f"{row[1].removeprefix(str(self.path))} {row[3]}" for row in own)


@contextmanager
def fresh_root(folder: Path, lent):
    """`lent` are the folders that are mounted in the image, which an overlay would not show."""
    folder.mkdir(exist_ok=True)
    _mount("tmpfs", folder, "tmpfs")
    try:
        for name in ("root", "upper", "work"):
            (folder / name).mkdir()
        layers = f"lowerdir=/,upperdir={folder}/upper,workdir={folder}/work,userxattr"
        _mount("overlay", folder / "root", "overlay", options=layers)
        _mount("proc", folder / "root/proc", "proc")
        for each in ("/dev", *lent):
            _mount(each, f"{folder}/root{each}", flags=_BIND)
        yield Root(folder)
    finally:
        _libc.umount2(os.fsencode(folder), _DETACH)
