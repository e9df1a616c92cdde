"""Lets one run go at a time, and none while an operator has disabled them."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from muster_agent.errors import RunRefusedError

_DISABLED = "disabled.json"


def disable(vardir: str | os.PathLike[str], reason: str) -> None:
    from muster_agent.machine.system import System

    os.makedirs(vardir, mode=0o700, exist_ok=True)
    note = {"version": 1, "reason": reason, "since": datetime.now(UTC).isoformat(timespec="seconds")}
    System().write(os.path.join(vardir, _DISABLED), json.dumps(note))


def enable(vardir: str | os.PathLike[str]) -> None:
    from muster_agent.machine.system import System

    System().remove(os.path.join(vardir, _DISABLED))


def disabled_reason(vardir: str | os.PathLike[str]) -> str | None:
    path = os.path.join(vardir, _DISABLED)
    try:
        with open(path, "rb") as file:
            return str(json.load(file)["reason"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError):
        return f"{path} is there, but gives no reason"


@contextmanager
def run_lock(vardir: str, wait: float = 0.0) -> Iterator[None]:
    """The kernel drops the lock with its process, so a killed run leaves nothing stale."""
    try:
        os.makedirs(vardir, mode=0o700, exist_ok=True)
        descriptor = os.open(os.path.join(vardir, "run.lock"), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    except OSError as error:
        raise RunRefusedError(f"cannot keep state in {vardir}: {error.strerror}") from None
    try:
        ends = time.monotonic() + wait
        while not _taken(descriptor):
            if time.monotonic() >= ends:
                raise RunRefusedError(f"another run holds the lock in {vardir}")
            time.sleep(0.1)
        if (reason := disabled_reason(vardir)) is not None:
            raise RunRefusedError(f"runs are disabled: {reason}")
        yield
    finally:
        os.close(descriptor)


def _taken(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
