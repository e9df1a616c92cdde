"""Finds and ends all that an action has started, wherever it has gone."""

import os
import time
from contextlib import suppress
from typing import Final

import psutil

_GRACE_SECONDS: Final = 2
_ROUNDS: Final = 5


def end_processes(mark: tuple[str, str], leader: int | None = None) -> None:
    """Asks them to end, and then kills those that haven't, with any that they started meanwhile.

    They are those with the variable `mark`, those in the session of `leader`, and the descendants of both.
    """
    asked = _processes(mark, leader)
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()
    ends = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, asked)) and time.monotonic() < ends:
        time.sleep(0.02)
    for _ in range(_ROUNDS):
        left = set(filter(_is_alive, asked | _processes(mark, leader)))
        if not left:
            return
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def _processes(mark: tuple[str, str], leader: int | None) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process not in found and (os.getsid(pid) == leader or mark in process.environ().items()):
                found.update((process, *process.children(recursive=True)))
    # An action may have started this very agent.
    agent = psutil.Process()
    return found - {agent, *agent.parents()}


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
