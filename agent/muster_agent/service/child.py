"""The main program of a run's process. Facts and the engine load here, so that an idle agent stays small."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from muster_agent.engine.settings import RunSettings
from muster_agent.errors import ResourceError, RunRefusedError
from muster_agent.facts.gather import gather_facts
from muster_agent.service import protocol
from muster_agent.service.client import LazyClient
from muster_agent.service.filebucket import FleetBucket
from muster_agent.service.mounts import FleetMounts
from muster_model.report import Log, printable
from muster_proto.errors import Refused
from muster_proto.runtime.children import Pipe, parent_pipe
from muster_proto.wire.packing import pack, unpack, unpack_report

if TYPE_CHECKING:
    from muster_agent.engine.result import ApplyResult


MOST_FACT_PROBLEMS = 100
"""In a report. The agent's log has them all."""

ParentPipe = Pipe[protocol.FromProcess, protocol.ToProcess]


class SourceFetcher:
    """A `ContentReader` of the files that a catalog's sources name, by digest."""

    def __init__(self, client: LazyClient, grants: dict[str, str]) -> None:
        self._client = client
        self._grants = grants

    def content(self, digest: str) -> Iterator[bytes]:
        for _, chunks in self._client.loaded.stream_blobs([digest], self._grants):
            yield from chunks

    def small_contents(self, digests: Sequence[str]) -> list[bytes | None]:
        return self._client.loaded.small_blobs(digests, self._grants)


class Tasks:
    """Carries out the agent's tasks, and keeps the facts from one to the next."""

    def __init__(self, pipe: ParentPipe) -> None:
        self._pipe = pipe
        self._facts: dict[str, Any] = {}
        self._fact_problems: list[str] = []
        self._stop = threading.Event()
        self._applying = False

    def interrupt(self, *_: object) -> None:
        """A signal's handler. The first lets the resource in hand finish, and the second makes it fail."""
        if not self._applying:
            sys.exit(1)
        if self._stop.is_set():
            raise ResourceError("it was interrupted")
        self._stop.set()

    def gather(self, task: protocol.GatherTask) -> None:
        facts = gather_facts(task.settings)
        self._facts = facts.values
        self._fact_problems = list(map(printable, facts.problems))
        self._pipe.send(protocol.Gathered(pack(facts.values), self._fact_problems))

    def apply(self, task: protocol.ApplyTask) -> None:
        from muster_agent.engine.run import apply_catalog

        arguments, options = self._prepare(task)
        self._applying = True
        try:
            result = apply_catalog(*arguments, on_log=self._show if task.progress else None, stop=self._stop, **options)
        except RunRefusedError as error:
            self._pipe.send(protocol.Skipped(str(error)))
            return
        finally:
            signal.signal(protocol.INTERRUPT, signal.SIG_IGN)
        named = self._fact_problems[:MOST_FACT_PROBLEMS]
        result.logs[:0] = [Log(level="warning", source="Facts", message=each) for each in named]
        self._send(result)

    def _show(self, log: Log) -> None:
        self._pipe.send(protocol.Progress(log.level, log.message, log.source))

    def watch(self, task: protocol.ApplyTask) -> None:
        from muster_agent.engine.watch import watch

        arguments, options = self._prepare(task)
        stop = threading.Event()

        def wait_for_the_end() -> None:
            with suppress(EOFError):
                self._pipe.receive()
            stop.set()

        threading.Thread(target=wait_for_the_end, daemon=True).start()
        watch(*arguments, stop=stop, on_report=self._send, **options)

    def _prepare(self, task: protocol.ApplyTask) -> tuple[tuple[Any, RunSettings, Any], dict[str, Any]]:
        document = unpack(task.document)
        client = LazyClient(task.orchestrators, task.identity_dir)
        fetch = SourceFetcher(client, task.grants)
        options = {"sources": document["sources"], "secrets": document["secrets"], "fetch": fetch}
        options |= {"bucket": FleetBucket(client), "mounts": FleetMounts(client)}
        return (document["catalog"], task.settings, self._facts), options

    def _send(self, result: "ApplyResult") -> None:
        applied = protocol.Applied(
            status=result.status,
            error=result.error,
            counts=result.counts,
            usable=not result.refusal,
            details=packed_report(result.to_json()),
            exit_code=result.exit_code,
            fault=result.refusal or result.fault,
        )
        self._pipe.send(applied)


def packed_report(details: dict[str, Any]) -> bytes:
    """One past the fleet's limits would be refused whole, and its run lost, so only its totals go."""
    packed = pack(details)
    try:
        unpack_report(packed)
    except Refused as error:
        note = {"level": "warning", "source": "muster", "message": f"The resources and logs are left out. {error}"}
        return pack({**details, "resources": [], "flapping": [], "logs": [note]})
    return packed


def main() -> None:
    pipe: ParentPipe = parent_pipe(protocol.ToProcess)
    tasks = Tasks(pipe)
    signal.signal(protocol.INTERRUPT, tasks.interrupt)
    with suppress(EOFError):
        while True:
            task = pipe.receive()
            if isinstance(task, protocol.GatherTask):
                tasks.gather(task)
            elif task.watch:
                tasks.watch(task)
            else:
                tasks.apply(task)


if __name__ == "__main__":
    main()
