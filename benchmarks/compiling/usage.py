"""The CPU time and memory of a process and its descendants."""

import time
from contextlib import suppress

import psutil


def family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of the children which they have waited for."""
    total = 0.0
    for process in processes:
        with suppress(psutil.Error, OSError):
            times = process.cpu_times()
            # Linux's id for the process's CPU clock, which is finer than the ticks in /proc.
            total += time.clock_gettime(~process.pid << 3 | 2) + times.children_user + times.children_system
    return total


def resident_mb(processes: list[psutil.Process]) -> float:
    return sum(process.memory_info().rss for process in processes) / 2**20


def private_mb(processes: list[psutil.Process]) -> float:
    """Without shared pages, which are files and PostgreSQL's buffers."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total / 2**20


def handles(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.num_fds()
    return total
