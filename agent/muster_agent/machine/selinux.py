"""Asks libselinux which label the policy gives to a path."""

import os
import weakref
from functools import cached_property
from typing import Any

from muster_agent.errors import ResourceError

_LABELLED_FILE_SYSTEMS = frozenset({"btrfs", "ext2", "ext3", "ext4", "gfs", "gfs2", "jfs", "tmpfs", "xfs", "zfs"})
_FILE_BACKEND = 0
_PATH_OPTION = 3


def active_policy() -> "Policy | None":
    if not os.path.exists("/sys/fs/selinux/enforce"):
        return None
    policy = Policy()
    return policy if policy.is_enabled() else None


class Policy:
    """The rules that label files: those of the system, or those in a `file_contexts` file."""

    def __init__(self, file_contexts: str | None = None) -> None:
        # Only a machine with SELinux pays for this import.
        import ctypes

        self._file_contexts = file_contexts
        try:
            self._library = ctypes.CDLL("libselinux.so.1", use_errno=True)
        except OSError as error:
            raise ResourceError(f"SELinux is on, and its library cannot be loaded: {error}") from None
        self._library.selabel_open.restype = ctypes.c_void_p
        self._library.selinux_translations_path.restype = ctypes.c_char_p

    def is_enabled(self) -> bool:
        return bool(self._library.is_selinux_enabled() == 1)

    @cached_property
    def _rules(self) -> Any:
        """libselinux's handle, or None if the policy has no rules for files."""
        import ctypes

        class Option(ctypes.Structure):
            _fields_ = (("type", ctypes.c_int), ("value", ctypes.c_char_p))

        option = Option(_PATH_OPTION, os.fsencode(self._file_contexts) if self._file_contexts else None)
        address = self._library.selabel_open(_FILE_BACKEND, ctypes.byref(option), 1)
        if not address:
            return None
        handle = ctypes.c_void_p(address)
        weakref.finalize(self, self._library.selabel_close, handle)
        return handle

    def default_label(self, path: str, file_type: int) -> str | None:
        """`file_type` is one of `stat`'s, such as `S_IFDIR`. A link at the end of the path is not followed."""
        import ctypes

        if self._rules is None or not self.can_label(path):
            return None
        label = ctypes.c_char_p()
        if self._library.selabel_lookup_raw(self._rules, ctypes.byref(label), os.fsencode(_real(path)), file_type):
            return None
        try:
            return os.fsdecode(label.value or b"")
        finally:
            self._library.freecon(label)

    def can_label(self, path: str) -> bool:
        """Whether the path is on a file system that stores a label for each file, as NFS and FAT do not."""
        with open("/proc/self/mounts", errors="surrogateescape") as mounts:
            rows = (line.split() for line in mounts)
            file_systems = {row[1].replace("\\040", " "): row[2] for row in rows}
        place = _real(path)
        while place not in file_systems and place != "/":
            place = os.path.dirname(place)
        return file_systems.get(place) in _LABELLED_FILE_SYSTEMS

    def raw_range(self, name: str) -> str:
        """A range as files store it, such as `s0` for `SystemLow`."""
        return self._raw_ranges.get(name, name)

    @cached_property
    def _raw_ranges(self) -> dict[str, str]:
        try:
            with open(self._library.selinux_translations_path()) as file:
                rows = ["".join(line.split()).partition("=") for line in file]
        except FileNotFoundError:
            return {}
        return {name: raw for raw, _, name in reversed(rows) if name and not raw.startswith("#")}


def _real(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)
