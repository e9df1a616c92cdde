"""The actions that this node has begun, and the results that it has yet to send. All of it survives a restart.

Each job has one mark, `JOB.started` or `ended/JOB`. A mark is an empty file, so that an operator can still reach a
node whose disk is full. `JOB.result` is an envelope that only the orchestrator can open.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple

import structlog

from muster_proto.errors import Refused
from muster_proto.runtime.storage import read_record, sync_folder, write_file, write_record

FORMAT: Final = 1
REMEMBERED_SECONDS: Final = 31 * 86_400
"""Longer than any job waits for a node."""

log = structlog.get_logger()


class AwaitedReboot(NamedTuple):
    """What an action that reboots the node leaves for the next agent."""

    boot_id: str
    deadline: float


class ActionJournal:
    """A folder with a few files for each job. Any thread may call it, and one at a time may for each job."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unsaved: dict[str, bytes] = {}
        self._unmarked: set[str] = set()
        self._ended = folder / "ended"
        for each in (folder, self._ended):
            each.mkdir(0o700, exist_ok=True)

    def knows(self, job: str) -> bool:
        return job in self._unmarked or self._path(job, "started").exists() or (self._ended / job).exists()

    def start(self, job: str) -> None:
        """Once this has returned, the job is never taken again, even after a power cut."""
        self._path(job, "started").touch(0o600, exist_ok=False)
        sync_folder(self._folder)

    def await_reboot(self, job: str, reboot: AwaitedReboot) -> None:
        write_record(self._path(job, "reboot"), FORMAT, reboot._asdict())

    def awaited_reboot(self, job: str) -> AwaitedReboot | None:
        with suppress(Refused):
            if record := read_record(self._path(job, "reboot"), FORMAT):
                return AwaitedReboot(**record)
        return None

    def finish(self, job: str, result: bytes) -> None:
        """What the disk won't take waits in memory."""
        try:
            write_file(self._path(job, "result"), result)
        except OSError as error:
            log.error("result_not_saved", job_id=job, reason=str(error))
            self._unsaved[job] = result
        try:
            self._path(job, "started").rename(self._ended / job)
            self._path(job, "reboot").unlink(missing_ok=True)
        except OSError:
            self._unmarked.add(job)

    def interrupted(self) -> list[str]:
        """The jobs that had started, and had no result, when the agent last ended."""
        started = (path.stem for path in self._folder.glob("*.started"))
        return [job for job in started if not self._path(job, "result").exists()]

    def send_results(self, send: Callable[[bytes], None]) -> None:
        """If `send` raises, that result and the later ones stay."""
        for path in list(self._folder.glob("*.result")):
            send(path.read_bytes())
            path.unlink()
        for job, result in list(self._unsaved.items()):
            send(result)
            del self._unsaved[job]

    def forget_old(self) -> None:
        for path in self._ended.iterdir():
            if path.stat().st_mtime < time.time() - REMEMBERED_SECONDS:
                path.unlink()

    def _path(self, job: str, stage: str) -> Path:
        return self._folder / f"{job}.{stage}"
