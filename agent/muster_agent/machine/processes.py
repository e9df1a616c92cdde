"""Runs one child process, within its time, and gathers what it prints."""

import os
import pwd
import select
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

from muster_agent.errors import ResourceError

OUTPUT_LIMIT = 64 * 2**20
_GRACE_SECONDS = 2


class Account(NamedTuple):
    uid: int | None
    gid: int | None
    groups: list[int] | None


def account(uid: int | None, gid: int | None) -> Account:
    """Whom a child runs as. Another user gets that user's groups, and none of ours."""
    if uid is None or uid == os.geteuid():
        return Account(None, None if gid == os.getegid() else gid, None)
    try:
        entry = pwd.getpwuid(uid)
    except KeyError:
        if gid is None:
            raise ResourceError(f"there is no user with the id {uid}, so a group must be given too") from None
        return Account(uid, gid, [])
    return Account(uid, entry.pw_gid if gid is None else gid, os.getgrouplist(entry.pw_name, entry.pw_gid))


def run_process(
    command: Sequence[str],
    environment: Mapping[str, str],
    identity: Account,
    *,
    input: str | None,
    cwd: str | None,
    umask: int | None,
    timeout: float | None,
    merge_output: bool,
) -> tuple[int, str, str]:
    with ExitStack() as stack:
        # Files, not pipes: a daemon that the command starts may hold them open, and write to them, for ever.
        stdout = stack.enter_context(_scratch())
        stderr = stdout if merge_output else stack.enter_context(_scratch())
        stdin = None
        if input is not None:
            stdin = stack.enter_context(_scratch())
            stdin.write(input.encode(errors="surrogateescape"))
            stdin.seek(0)
        try:
            child = subprocess.Popen(
                command,
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=environment,
                cwd=cwd,
                user=identity.uid,
                group=identity.gid,
                extra_groups=identity.groups,
                umask=-1 if umask is None else umask,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise ResourceError(f"cannot start {command[0]}: {getattr(error, 'strerror', error)}") from None
        try:
            if not _ended_within(child, timeout):
                raise ResourceError(f"the command was stopped after {timeout:.3g} seconds")
        except BaseException:
            _stop(child)
            raise
        return child.wait(), _printed(stdout), "" if merge_output else _printed(stderr)


def _scratch() -> IO[bytes]:
    """A nameless file, in memory where possible, so that commands still run when the disk is full."""
    try:
        descriptor = os.memfd_create("output")
    except (AttributeError, OSError):
        return tempfile.TemporaryFile()
    return open(descriptor, "r+b")


def _ended_within(child: "subprocess.Popen[bytes]", seconds: float | None) -> bool:
    try:
        handle = os.pidfd_open(child.pid)
    except (AttributeError, OSError):
        # Popen's own timed wait polls, which is slower.
        with suppress(subprocess.TimeoutExpired):
            child.wait(seconds)
        return child.returncode is not None
    try:
        watch = select.poll()
        watch.register(handle, select.POLLIN)
        return bool(watch.poll(None if seconds is None else min(seconds * 1000, 2**31 - 1)))
    finally:
        os.close(handle)


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        _ended_within(child, _GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def _printed(file: IO[bytes]) -> str:
    size = os.fstat(file.fileno()).st_size
    return os.pread(file.fileno(), OUTPUT_LIMIT, max(0, size - OUTPUT_LIMIT)).decode(errors="surrogateescape")
