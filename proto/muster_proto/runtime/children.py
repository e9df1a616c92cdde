"""A service's child process, and the socket between them. What crosses it is JSON and bytes, never pickles."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any, Final, NamedTuple

import orjson

from muster_proto.runtime.programs import Account, child_environment

FRAME_LIMIT: Final = 256 * 2**20


class Frame(NamedTuple):
    head: dict[str, Any]
    parts: list[bytes]


class Pipe:
    """One end of the socket between a service and its child.

    It raises `EOFError` when the other end is gone, and `TimeoutError` past a deadline of `time.monotonic`.
    """

    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    def send(self, head: dict[str, Any], *parts: bytes, deadline: float | None = None) -> None:
        opening = orjson.dumps([head, [len(part) for part in parts]])
        self._limit(deadline)
        try:
            self._socket.sendall(b"".join((len(opening).to_bytes(4), opening, *parts)))
        except ConnectionError:
            raise EOFError from None

    def receive(self, deadline: float | None = None) -> Frame:
        head, sizes = orjson.loads(self._read(int.from_bytes(self._read(4, deadline)), deadline))
        return Frame(head, [self._read(size, deadline) for size in sizes])

    def _read(self, size: int, deadline: float | None) -> bytes:
        if size > FRAME_LIMIT:
            raise EOFError
        content = bytearray(size)
        rest = memoryview(content)
        while rest:
            self._limit(deadline)
            try:
                count = self._socket.recv_into(rest)
            except ConnectionError:
                count = 0
            if not count:
                raise EOFError
            rest = rest[count:]
        return bytes(content)

    def _limit(self, deadline: float | None) -> None:
        self._socket.settimeout(None if deadline is None else max(0.001, deadline - time.monotonic()))


def python_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", *arguments]


def _kill_group(process: subprocess.Popen[bytes]) -> int:
    """Ends a process that leads its own session, with all that it started there, and gives its exit status."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return process.wait()


class Child:
    """A child process in a session of its own, which runs a module whose main program calls `parent_pipe`."""

    def __init__(self, module: str, user: Account | None = None) -> None:
        uid, gid, groups = user or Account()
        self._end, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                python_command("-m", module, str(theirs.fileno())),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=child_environment(user),
                cwd="/",
                user=uid,
                group=gid,
                extra_groups=groups,
                start_new_session=True,
            )
        self.pipe = Pipe(self._end)

    def finish(self) -> None:
        """Tells it that nothing more will be asked, so that it ends."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_WR)

    def close(self, patience: float = 0) -> int:
        """Lets it end by itself for `patience` seconds, then kills it. Gives its exit status."""
        if patience:
            self.finish()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        status = _kill_group(self._process)
        self._end.close()
        if self._process.stdin:
            self._process.stdin.close()
        return status


def parent_pipe() -> Pipe:
    """The child's end. From here on, the child doesn't outlive its parent, however that ends."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_die_with_parent, args=(lifeline,), daemon=True).start()
    end = socket.socket(fileno=int(sys.argv[1]))
    end.set_inheritable(False)
    return Pipe(end)


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)
