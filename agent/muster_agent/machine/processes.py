"""Runs one child process, within its time, and gathers what it prints."""

import errno
import os
import pwd
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from muster_agent.errors import CommandTimeoutError, ResourceError

_OUTPUT_LIMIT = 64 * 2**20
_CHUNK = 2**20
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
    def start(arguments: Sequence[str]) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=subprocess.DEVNULL if input is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_output else subprocess.PIPE,
            env=environment,
            cwd=cwd,
            user=identity.uid,
            group=identity.gid,
            extra_groups=identity.groups,
            umask=-1 if umask is None else umask,
            start_new_session=True,
        )

    try:
        try:
            child = start(command)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # As execvp does, take a program with no `#!` line for a shell script.
            child = start(["/bin/sh", *command])
    except (OSError, ValueError) as error:
        place = f"{command[0]} in {cwd}" if cwd and getattr(error, "filename", None) == cwd else command[0]
        raise ResourceError(f"cannot start {place}: {getattr(error, 'strerror', error)}") from None
    with child:
        try:
            printed = _converse(child, (input or "").encode(errors="surrogateescape"), timeout)
        except BaseException:
            _stop(child)
            raise
    stdout, stderr = (*(each.decode(errors="surrogateescape") for each in printed), "")[:2]
    return child.returncode, stdout, stderr


def _converse(child: "subprocess.Popen[bytes]", unsent: bytes, timeout: float | None) -> list[bytearray]:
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
            left = pause if ends is None else min(pause, ends - time.monotonic())
            if left <= 0 and not exited:
                raise CommandTimeoutError(f"the command was stopped after {timeout:.3g} seconds")
            for descriptor, _ in watch.poll(0 if exited else left * 1000):
                if descriptor in printed:
                    if not (chunk := os.read(descriptor, _CHUNK)):
                        watch.unregister(descriptor)
                    printed[descriptor] += chunk
                    del printed[descriptor][:-_OUTPUT_LIMIT]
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


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)
