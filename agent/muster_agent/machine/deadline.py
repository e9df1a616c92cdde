"""Holds to the run's deadline the waits that have no timeout of their own for the whole."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from muster_agent.errors import ResourceError
from muster_agent.machine.system import System
from muster_model.contents import ContentReader
from muster_model.filebucket import BackupName
from muster_model.mounts import MountEntry, MountQuery, MountReader

if TYPE_CHECKING:
    from muster_agent.backups import RemoteBucket

T = TypeVar("T")


def in_time(system: System, subject: str, task: Callable[[], T]) -> T:
    """The task's result, or `ResourceError` at the deadline. A late task is abandoned, so it must change nothing here.

    It runs in a thread, since no socket's timeout covers a name lookup, or a peer that sends a byte now and then.
    """
    from concurrent.futures import Future, wait

    if system.deadline is None:
        return task()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(task())
        except BaseException as error:
            outcome.set_exception(error)

    left = system.deadline - time.monotonic()
    if left > 0:
        threading.Thread(target=run, daemon=True).start()
        wait([outcome], min(left, threading.TIMEOUT_MAX))
    if not outcome.done():
        raise ResourceError(f"{subject} was cut short by the run's deadline")
    return outcome.result()


class TimelyContents:
    """A `ContentReader` whose every wait ends at the deadline."""

    def __init__(self, reader: ContentReader, system: System) -> None:
        self._reader = reader
        self._system = system

    def content(self, key: str) -> Iterator[bytes]:
        subject = self._subject(key)
        chunks = in_time(self._system, subject, partial(self._reader.content, key))
        while (chunk := in_time(self._system, subject, lambda: next(chunks, None))) is not None:
            yield chunk

    def small_contents(self, keys: Sequence[str]) -> list[bytes | None]:
        return in_time(self._system, self._subject(keys[0]), partial(self._reader.small_contents, keys))

    def _subject(self, key: str) -> str:
        return "fetching the source"


class TimelyMounts(TimelyContents):
    """A `MountReader` whose every wait ends at the deadline."""

    def __init__(self, mounts: MountReader, system: System) -> None:
        super().__init__(mounts, system)
        self._mounts = mounts

    def describe(self, query: MountQuery) -> list[MountEntry]:
        return in_time(self._system, f"listing puppet:///{query.path}", partial(self._mounts.describe, query))

    def _subject(self, key: str) -> str:
        return f"fetching puppet:///{key}"


class TimelyBucket:
    """A `RemoteBucket` whose every wait ends at the deadline."""

    def __init__(self, bucket: "RemoteBucket", system: System) -> None:
        self._bucket = bucket
        self._system = system

    def store(self, name: BackupName, content: bytes) -> None:
        in_time(self._system, f"backing up {name.path}", partial(self._bucket.store, name, content))

    def fetch(self, name: BackupName) -> bytes:
        return in_time(self._system, "fetching the backup", partial(self._bucket.fetch, name))
