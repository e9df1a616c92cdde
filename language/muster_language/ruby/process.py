"""One parent `ruby` process, and the pipes that it shares with its forks."""

import os
import select
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from typing import Final

import orjson

from muster_language.errors import PuppetError
from muster_language.ruby.memo import Memo
from muster_language.ruby.preloads import Preloads
from muster_language.ruby.sources import Loaded
from muster_language.ruby.wire import MARK

MEMORY_LIMIT: Final = 1 << 30
"""Bytes of data past which Ruby's allocations fail."""
_MAIN: Final = os.path.join(os.path.dirname(os.path.abspath(__file__)), "runtime", "main.rb")
_WITHHELD: Final = ("MUSTER_", "RUBYOPT", "STDLIB_LOG_DEPRECATIONS")
_HEAP: Final = {"RUBY_GC_HEAP_INIT_SLOTS": "150000"}
"""Room enough to start and load a site's Ruby with few collections."""
_LAST_WORDS_SECONDS: Final = 5.0


class Ended(Exception):
    """The process is gone. `failure_line` is its account of where it was, if it could give one."""

    def __init__(self, reason: str, failure_line: bytes = b"", *, killed: bool = False) -> None:
        self.killed = killed
        self.reason = reason
        self.failure_line = failure_line


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}


class RubyProcess:
    """A parent that holds loaded code, with its one fork at a time and the memo of what its forks have said."""

    def __init__(self) -> None:
        self.loaded = Loaded()
        self.preloads = Preloads()
        self.memo = Memo()
        self._variables = _variables()
        self._spawn()

    def _spawn(self) -> None:
        program = shutil.which("ruby")
        if program is None:
            raise PuppetError("This needs Ruby, and there is no `ruby` on the PATH", hint="Install Ruby 3.0 or later.")
        their_input, self._output = os.pipe()
        self._input, their_output = os.pipe()
        # Nothing is written to the lifeline. Ruby leaves when it closes, even from an endless loop.
        their_lifeline, self._lifeline = os.pipe()
        theirs = (their_input, their_output, their_lifeline)
        try:
            self._child = subprocess.Popen(
                [program, "--disable-gems", "-W0", "-Eutf-8", _MAIN, *map(str, (*theirs, MEMORY_LIMIT)), MARK],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=theirs,
                cwd="/",
                env=self._variables | _HEAP,
                start_new_session=True,
            )
        except OSError as error:
            self._close_pipes()
            raise PuppetError(f"Cannot start {program}: {error.strerror}") from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        self._poll = select.poll()
        self._poll.register(self._input, select.POLLIN)
        self._lines: list[bytes] = []
        self._parent = os.getpid()
        self._fork_pid: int | None = None
        self.closed = False

    def restart(self) -> None:
        self.close()
        self._spawn()
        self.preloads.start_over()

    def usable(self) -> bool:
        """False too in a fork of the process that started it, since the two would share its pipes."""
        alive = not self.closed and self._parent == os.getpid() and self._child.poll() is None
        return alive and self._variables == _variables()

    def fork(self, seconds: float) -> None:
        self.send(b'["fork"]\n')
        word, detail, *_ = orjson.loads(self.receive(time.monotonic() + seconds, seconds))
        if word != "forked":
            raise Ended(detail)
        self._fork_pid = detail

    def end_fork(self) -> None:
        """Does not wait for it to go."""
        with suppress(Ended):
            self.send(b'["end"]\n')

    def await_fork(self, seconds: float) -> None:
        """Returns once the last fork has gone, and the parent listens."""
        deadline = time.monotonic() + seconds
        try:
            while self._fork_pid and not self.receive(deadline, seconds).endswith(b'["ended"]'):
                pass
        except Ended:
            self.restart()
        self._fork_pid = None

    def resident_bytes(self) -> int:
        """Zero where the system does not say."""
        try:
            with open(f"/proc/{self._child.pid}/statm", "rb") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        except OSError:
            return 0

    def send(self, line: bytes) -> None:
        if self.closed:
            raise Ended("Ruby was stopped earlier in this compile")
        try:
            while line:
                line = line[os.write(self._output, line) :]
        except BrokenPipeError:
            raise self._ended() from None

    def receive(self, deadline: float, allowed: float) -> bytes:
        if self._lines:
            return self._lines.pop()
        if self._fill(deadline):
            return self._lines.pop()
        with suppress(ProcessLookupError):
            os.kill(self._fork_pid or self._child.pid, signal.SIGUSR2)
        failure_line = b""
        with suppress(Ended):
            grace = time.monotonic() + _LAST_WORDS_SECONDS
            while not failure_line and self._fill(grace):
                failure_line = next((line for line in self._lines if line.startswith(b'["failed"')), b"")
        self.close()
        raise Ended(f"Ruby took more than {allowed:g} seconds", failure_line)

    def _fill(self, deadline: float) -> bool:
        chunks: list[bytes] = []
        while not chunks or not chunks[-1].endswith(b"\n"):
            left = deadline - time.monotonic()
            if left <= 0 or not self._poll.poll(left * 1000):
                return False
            chunks.append(os.read(self._input, 1 << 16))
            if not chunks[-1]:
                raise self._ended()
        self._lines = b"".join(chunks).split(b"\n")[-2::-1]
        return True

    def _ended(self) -> Ended:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        self.close()
        status = self._child.returncode
        reason = f"Ruby ended with status {status}" if status >= 0 else f"Ruby was ended by signal {-status}"
        return Ended(reason, killed=status == -signal.SIGKILL)

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        if self._parent == os.getpid():
            if self._child.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
        self._close_pipes()

    def _close_pipes(self) -> None:
        for descriptor in (self._input, self._output, self._lifeline):
            os.close(descriptor)
