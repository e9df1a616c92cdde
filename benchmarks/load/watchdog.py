"""Keeps a load test from taking its machine down. It is a process of its own, so a run that is stuck can't hold it up.

The cap is hard. Twice a second, the room that is left under it is shared out as each process's `RLIMIT_DATA`, so the
kernel refuses an allocation that would pass it, however late the next round is. It counts all the private memory that
the processes have mapped, which is more than they use. This needs no privilege and no control group.

The watchdog kills the run's processes when they come near the cap, when the machine has little memory left, or when it
stalls on memory or on its disks.
"""

import os
import re
import resource
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MB = 2**20
ROUND_SECONDS = 0.5
NEARLY = 0.95
LEAST_AVAILABLE_MB = 1500
MOST_STALLED = {"memory": 20.0, "io": 60.0}
"""The percentage of the last ten seconds in which every task that could have run was waiting for this."""
GRACE_SECONDS = 20
STARTING_SECONDS = 5
BURST_MB = 400


@contextmanager
def guarded(cap_mb: int, pressure: str = "/proc/pressure") -> Iterator[None]:
    """Watches this process and its descendants while the block runs. The process gets SIGTERM if it must end."""
    command = [sys.executable, "-P", __file__, str(cap_mb), pressure]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as watchdog:
        if not watchdog.stdout.readline():
            raise SystemExit("The watchdog did not start, and nothing is run without it")
        yield


class Watchdog:
    def __init__(self, run: psutil.Process, cap: int, pressure: Path) -> None:
        self._run, self._cap, self._pressure = run, cap, pressure
        self._mapped: dict[psutil.Process, int] = {}
        self._peak_mapped = self._peak_used = 0

    def look(self) -> str | None:
        """Renews the limits, and gives the reason to end the run if there is one."""
        self._measure()
        mapped = sum(self._mapped.values())
        self._share_out(max(self._cap - mapped, 0))
        if mapped > NEARLY * self._cap:
            return f"its processes have mapped {mapped // MB:,} MB, of the {self._cap // MB:,} that they may"
        if (available := psutil.virtual_memory().available // MB) < LEAST_AVAILABLE_MB:
            return f"the machine has only {available:,} MB of memory left"
        for kind, most in MOST_STALLED.items():
            stalled = float(re.search(r"full avg10=(\S+)", (self._pressure / kind).read_text())[1])
            if stalled > most:
                return f"the machine was stalled on {kind} for {stalled:.0f}% of the last ten seconds"
        return None

    def end_run(self) -> None:
        """The run itself is given a while to remove its folders."""
        self.kill_services()
        with suppress(psutil.NoSuchProcess):
            self._run.terminate()
            if not _has_left(GRACE_SECONDS):
                self._run.kill()

    def kill_services(self) -> None:
        for process in self._mapped.keys() - {self._run}:
            with suppress(psutil.Error):
                process.kill()

    def peaks(self) -> str:
        used, mapped, cap = (size // MB for size in (self._peak_used, self._peak_mapped, self._cap))
        return f"At their peak, all processes used {used:,} MB and had mapped {mapped:,} MB, under a cap of {cap:,}"

    def _measure(self) -> None:
        """It keeps those that it has seen, since a service whose parent has died is nobody's descendant."""
        family = {self._run, *self._mapped}
        with suppress(psutil.Error):
            family.update(self._run.children(recursive=True))
        self._mapped, used = {}, 0
        for process in family:
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.is_running():
                    memory = process.memory_info()
                    self._mapped[process] = memory.data
                    used += memory.rss - memory.shared
        self._peak_used = max(self._peak_used, used)
        self._peak_mapped = max(self._peak_mapped, sum(self._mapped.values()))

    def _share_out(self, room: int) -> None:
        weights = {process: _weight(process, mapped) for process, mapped in self._mapped.items()}
        total = sum(weights.values())
        for process, mapped in self._mapped.items():
            limit = mapped + room * weights[process] // total
            with suppress(psutil.Error):
                _, hard = process.rlimit(resource.RLIMIT_DATA)
                soft = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
                process.rlimit(resource.RLIMIT_DATA, (soft, hard))


def _weight(process: psutil.Process, mapped: int) -> int:
    """The room goes by size. A program that is starting, or starts threads, maps much at once whatever its size."""
    with suppress(psutil.Error):
        if process.name().startswith("python") or time.time() - process.create_time() < STARTING_SECONDS:
            return mapped + BURST_MB * MB
    return mapped + BURST_MB * MB // 20


def _has_left(seconds: float) -> bool:
    """The run holds the other end of standard input for as long as it wants watching."""
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _watch(cap_mb: str, pressure: str) -> None:
    watchdog = Watchdog(psutil.Process(os.getppid()), int(cap_mb) * MB, Path(pressure))
    if reason := watchdog.look():
        sys.exit(f"The watchdog refuses the run: {reason}")
    print("watching", flush=True)
    try:
        while not _has_left(ROUND_SECONDS):
            if reason := watchdog.look():
                print(f"The watchdog ends the run: {reason}", file=sys.stderr)
                watchdog.end_run()
                break
    except BaseException:
        watchdog.end_run()
        raise
    watchdog.kill_services()
    print(watchdog.peaks(), file=sys.stderr)


if __name__ == "__main__":
    _watch(*sys.argv[1:])
