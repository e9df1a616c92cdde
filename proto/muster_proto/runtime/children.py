"""A service's child process, and the socket between them. What crosses it is typed records, never pickles."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, Generic, TypeVar

import msgspec

from muster_proto.runtime.programs import Account, child_environment

FRAME_LIMIT: Final = 256 * 2**20


Sent = TypeVar("Sent")
Received = TypeVar("Received")


class Pipe(Generic[Sent, Received]):
    """One end of the socket between a service and its child. What arrives is checked against the type `received`.

    It raises `EOFError` when the other end is gone or talks nonsense, and `TimeoutError` past a deadline of
    `time.monotonic`. `as_json` is for a child whose language has no MessagePack at hand.
    """

    def __init__(self, end: socket.socket, received: Any, *, as_json: bool = False) -> None:
        encoding = msgspec.json if as_json else msgspec.msgpack
        self._socket = end
        self._encode = encoding.encode
        self._decoder = encoding.Decoder(received, dec_hook=lambda _, text: Path(text))

    def send(self, message: Sent, deadline: float | None = None) -> None:
        content = self._encode(message, enc_hook=os.fspath)
        self._limit(deadline)
        try:
            self._socket.sendall(len(content).to_bytes(4) + content)
        except ConnectionError:
            raise EOFError from None

    def receive(self, deadline: float | None = None) -> Received:
        size = int.from_bytes(self._read(4, deadline))
        try:
            message: Received = self._decoder.decode(self._read(size, deadline))
        except msgspec.DecodeError as error:
            raise EOFError(str(error)) from None
        return message

    def _read(self, size: int, deadline: float | None) -> bytearray:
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
        return content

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


class Child(Generic[Sent, Received]):
    """A child process in a session of its own, whose last argument is the descriptor of its end of the pipe.

    Its standard input ends when this process does. A Python program takes both with `parent_pipe`.
    """

    def __init__(
        self,
        command: Sequence[str],
        received: Any,
        user: Account | None = None,
        *,
        environment: Mapping[str, str] | None = None,
        as_json: bool = False,
    ) -> None:
        uid, gid, groups = user or Account()
        self._end, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=child_environment(user) if environment is None else environment,
                cwd="/",
                user=uid,
                group=gid,
                extra_groups=groups,
                start_new_session=True,
            )
        self.pipe: Pipe[Sent, Received] = Pipe(self._end, received, as_json=as_json)

    def signal(self, number: int) -> None:
        """To it alone, and not to what it has started."""
        self._process.send_signal(number)

    def finish(self) -> None:
        """Tells it that nothing more will be asked, so that it ends."""
        with suppress(OSError):
            self._end.shutdown(socket.SHUT_WR)

    def close(self, seconds: float = 0) -> int:
        """Lets it end by itself for `seconds`, then kills it. Gives its exit status."""
        if seconds:
            self.finish()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
        status = _kill_group(self._process)
        self._end.close()
        if self._process.stdin:
            self._process.stdin.close()
        return status


def parent_pipe(received: Any) -> Pipe[Any, Any]:
    """The child's end. From here on, the child doesn't outlive its parent, however that ends."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_die_with_parent, args=(lifeline,), daemon=True).start()
    end = socket.socket(fileno=int(sys.argv[1]))
    end.set_inheritable(False)
    return Pipe(end, received)


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)
