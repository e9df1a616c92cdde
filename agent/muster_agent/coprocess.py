"""A child program that the agent talks to in lines, with a deadline on every answer."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence

LONGEST_LINE = 64 * 1024 * 1024


class CoprocessError(Exception):
    """The program could not start, ended, or stopped answering. The text continues a sentence that names it."""


class Coprocess:
    """A running program, in a session of its own."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        try:
            # A file never fills up and blocks the child, as an unread pipe would.
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise CoprocessError(f"could not start: {error.strerror}") from None
        try:
            self._process = subprocess.Popen(
                arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                env=environment,
                start_new_session=True,
                bufsize=0,
            )
        except OSError as error:
            self._errors.close()
            raise CoprocessError(f"could not start: {arguments[0]}: {error.strerror}") from None
        assert self._process.stdin
        assert self._process.stdout
        self._input = self._process.stdin
        self._output = self._process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._unread = bytearray()

    def write(self, data: bytes, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        rest = memoryview(data)
        while rest:
            if not _ready(self._input.fileno(), select.POLLOUT, deadline):
                raise CoprocessError(f"took no input for {timeout:g} s")
            try:
                rest = rest[os.write(self._input.fileno(), rest) :]
            except BrokenPipeError:
                raise self._ended() from None

    def read_line(self, timeout: float, since: float | None = None) -> bytes:
        """The next line, without its end. `since` is the monotonic time from which `timeout` counts."""
        deadline = (time.monotonic() if since is None else since) + timeout
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if searched > LONGEST_LINE:
                raise CoprocessError(f"printed a line of more than {LONGEST_LINE >> 20} MiB")
            if not _ready(self._output.fileno(), select.POLLIN, deadline):
                raise CoprocessError(f"gave no answer within {timeout:.4g} s")
            chunk = os.read(self._output.fileno(), 1 << 16)
            if not chunk:
                raise self._ended()
            self._unread += chunk
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def read_to_end(self, timeout: float, limit: int) -> tuple[bytes, CoprocessError | None]:
        """All that the program prints, given no more input, and the failure if its exit status is not 0.

        It stops reading once there are over `limit` bytes.
        """
        self._input.close()
        deadline = time.monotonic() + timeout
        while len(self._unread) <= limit:
            if not _ready(self._output.fileno(), select.POLLIN, deadline):
                raise CoprocessError(f"did not finish within {timeout:g} s")
            chunk = os.read(self._output.fileno(), 1 << 16)
            if not chunk:
                ending = self._ended()
                status = self._process.returncode or 0
                if status < 0:
                    raise ending
                return bytes(self._unread), ending if status else None
            self._unread += chunk
        return bytes(self._unread), None

    def close(self, patience: float = 0) -> None:
        """Gives the program `patience` seconds to end by itself, then kills it and whatever it started."""
        self._input.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._output.close()
        self._errors.close()

    def _ended(self) -> CoprocessError:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return CoprocessError("closed its output")
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 1000))
        stderr_tail = self._errors.read().decode(errors="replace").strip().splitlines()[-3:]
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return CoprocessError(f"{how}: {' '.join(map(str.strip, stderr_tail))}" if stderr_tail else how)


def shebang(path: str | os.PathLike[str]) -> list[str]:
    """The interpreter that a script names. Plugins are synced by content, so a script may have lost its mode."""
    with open(path, "rb") as file:
        first = file.readline(256)
    return os.fsdecode(first[2:]).strip().split(None, 1) if first.startswith(b"#!") else []


def _ready(descriptor: int, event: int, deadline: float) -> bool:
    left = deadline - time.monotonic()
    poll = select.poll()
    poll.register(descriptor, event)
    return left > 0 and bool(poll.poll(min(left, 1e6) * 1000))
