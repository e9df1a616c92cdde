"""Runs one program to its end, within its time, and gathers what it prints."""

import errno
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple, Protocol

OUTPUT_LIMIT: Final = 64 * 2**20
"""Of more output than this, the end is kept."""
_CHUNK: Final = 2**20
_GRACE_SECONDS: Final = 2
_TICK_SECONDS: Final = 0.1


class Account(NamedTuple):
    """Whom a program runs as. None keeps what this process has."""

    uid: int | None = None
    gid: int | None = None
    groups: Sequence[int] | None = None


class Finished(NamedTuple):
    """How a program ended, and what it printed."""

    status: int
    """The exit status, or minus the signal that ended it."""
    stdout: bytes
    stderr: bytes


class Watcher(Protocol):
    """Takes a program's output as it comes, in place of `Finished`. To end the program, it raises."""

    def printed(self, chunk: bytes, *, is_stderr: bool) -> None: ...

    def tick(self, pid: int) -> None:
        """Called several times a second while the program runs."""


def child_environment(user: Account | None = None) -> dict[str, str]:
    """This process's variables without muster's settings, which hold secrets. Another user gets no home of ours."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("MUSTER_")}
    return variables | {"HOME": "/nonexistent"} if user else variables


def run_program(
    command: Sequence[str],
    *,
    timeout: float | None,
    environment: Mapping[str, str] | None = None,
    user: Account | None = None,
    input: bytes | None = None,
    cwd: str | Path | None = None,
    umask: int | None = None,
    merge_output: bool = False,
    terminal: bool = False,
    watcher: Watcher | None = None,
) -> Finished:
    """Raises `TimeoutError` once it has ended a slow program with all it started, and `OSError` if it can't start it.

    The program has a session of its own, unless it may need the `terminal` to ask for a passphrase.
    """
    uid, gid, groups = user or Account()

    def start(arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
            env=child_environment(user) if environment is None else environment,
            cwd=cwd,
            user=uid,
            group=gid,
            extra_groups=groups,
            umask=-1 if umask is None else umask,
            start_new_session=not terminal,
        )

    try:
        child = start(command)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        # As execvp does, take a program with no `#!` line for a shell script.
        child = start(["/bin/sh", *command])
    with child:
        try:
            stdout, *stderr = _communicate(child, input or b"", timeout, watcher)
        except BaseException:
            _stop(child, alone=terminal)
            raise
    return Finished(child.returncode, bytes(stdout), b"".join(stderr))


def _communicate(
    child: subprocess.Popen[bytes], unsent: bytes, timeout: float | None, watcher: Watcher | None
) -> list[bytearray]:
    """Feeds and reads the child until it exits, not until its pipes close: a daemon that it starts may hold them."""
    ends = None if timeout is None else time.monotonic() + timeout
    printed = {pipe.fileno(): bytearray() for pipe in (child.stdout, child.stderr) if pipe}
    watch = select.poll()
    for descriptor in printed:
        watch.register(descriptor, select.POLLIN)
    if child.stdin:
        os.set_blocking(child.stdin.fileno(), False)
        watch.register(child.stdin, select.POLLOUT)
    try:
        exit_handle = os.pidfd_open(child.pid)
        watch.register(exit_handle, select.POLLIN)
    except (AttributeError, OSError):
        exit_handle = None
    pause = 0.001
    try:
        while True:
            exited = child.poll() is not None
            pause = min(pause * 2, 0.05) if exit_handle is None else 60.0
            if watcher and not exited:
                watcher.tick(child.pid)
                pause = min(pause, _TICK_SECONDS)
            left = pause if ends is None else min(pause, ends - time.monotonic())
            if left <= 0 and not exited:
                raise TimeoutError(f"the command was stopped after {timeout:.3g} seconds")
            for descriptor, _ in watch.poll(0 if exited else left * 1000):
                if descriptor in printed:
                    if not (chunk := os.read(descriptor, _CHUNK)):
                        watch.unregister(descriptor)
                    if watcher:
                        watcher.printed(chunk, is_stderr=descriptor != next(iter(printed)))
                    else:
                        printed[descriptor] += chunk
                        del printed[descriptor][:-OUTPUT_LIMIT]
                elif descriptor != exit_handle and child.stdin:
                    try:
                        unsent = unsent[os.write(descriptor, unsent) :]
                    except BrokenPipeError:
                        unsent = b""
                    if not unsent:
                        watch.unregister(descriptor)
                        child.stdin.close()
            if exited:
                return list(printed.values())
    finally:
        if exit_handle is not None:
            os.close(exit_handle)


def _stop(child: subprocess.Popen[bytes], alone: bool) -> None:
    kill = os.kill if alone else os.killpg
    with suppress(ProcessLookupError):
        kill(child.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        if not alone or child.returncode is None:
            kill(child.pid, signal.SIGKILL)
