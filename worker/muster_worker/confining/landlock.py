"""Linux's Landlock, by which a process gives up, for itself and all that it starts, each file that it doesn't list."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable
from typing import Final

EXECUTE: Final = 1 << 0
WRITE_FILE: Final = 1 << 1
READ_FILE: Final = 1 << 2
READ_FOLDER: Final = 1 << 3
TRUNCATE: Final = 1 << 14
DEVICE_CONTROL: Final = 1 << 15
OF_A_FILE: Final = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | DEVICE_CONTROL
RIGHTS_BY_VERSION: Final = {1: 13, 2: 14, 3: 15, 4: 15}
"""How many rights to files each version knows. Later ones know 16 or more."""
SCOPES: Final = 0b11
"""From version 6: no signals to other processes, and none of their abstract sockets."""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION: Final = 1
_PATH_BENEATH: Final = 1
_NO_NEW_PRIVILEGES: Final = 38
_LIBC: Final = ctypes.CDLL(None, use_errno=True)


class Ruleset:
    """The files and folders that a process may use. A path that doesn't exist is passed over."""

    def __init__(self, readable: Iterable[str], writable: Iterable[str]) -> None:
        version = _call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
        every_right = (1 << RIGHTS_BY_VERSION.get(version, 16)) - 1
        handled = struct.pack("QQQ", every_right, 0, SCOPES if version >= 6 else 0)
        self._descriptor = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
        for path in readable:
            self._allow(path, EXECUTE | READ_FILE | READ_FOLDER)
        for path in writable:
            self._allow(path, every_right)

    def enforce(self) -> None:
        set_process_option(_NO_NEW_PRIVILEGES)
        _call("syscall", _RESTRICT_SELF, self._descriptor, 0)

    def _allow(self, path: str, rights: int) -> None:
        try:
            place = os.open(path, os.O_PATH)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        if not stat.S_ISDIR(os.fstat(place).st_mode):
            rights &= OF_A_FILE
        _call("syscall", _ADD_RULE, self._descriptor, _PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        os.close(place)


def set_process_option(option: int) -> None:
    _call("prctl", option, 1, 0, 0, 0)


def _call(function: str, *arguments: int | bytes) -> int:
    result = int(_LIBC[function](*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
