"""The main program of a run's process. Facts and the engine load here, so that an idle agent stays small."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muster_agent.engine.settings import RunSettings
from muster_agent.errors import ResourceError, RunRefusedError
from muster_agent.facts import FactSettings, gather_facts
from muster_agent.service.client import LazyClient
from muster_agent.service.filebucket import FleetBucket
from muster_proto.errors import FleetError, Refused
from muster_proto.runtime.children import Frame, Pipe, parent_pipe
from muster_proto.wire.packing import pack, unpack, unpack_report

if TYPE_CHECKING:
    from muster_agent.engine.result import ApplyResult


class Content:
    """Fetches the files that a catalog's sources name."""

    def __init__(self, client: LazyClient, grants: dict[str, str]) -> None:
        self._client = client
        self._grants = grants

    def fetch(self, digest: str) -> bytes:
        try:
            return dict(self._client.loaded.blobs([digest], self._grants))[digest]
        except FleetError as error:
            raise ResourceError(f"cannot fetch the source: {error}") from None


class Steps:
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        self._facts: dict[str, Any] = {}

    def gather(self, task: Frame) -> None:
        given = task.head["settings"]
        folder = task.head["plugins"]
        given["modules"] = tuple(sorted(Path(folder).iterdir())) if folder else ()
        given["vardir"] = Path(given["vardir"])
        if task.head["external_dirs"] is not None:
            given["external_dirs"] = tuple(map(Path, task.head["external_dirs"]))
        facts = gather_facts(FactSettings(**given))
        self._facts = facts.values
        self._pipe.send({"problems": facts.problems}, pack(facts.values))

    def apply(self, task: Frame) -> None:
        from muster_agent.engine.run import apply_catalog

        arguments, options = self._prepare(task)
        try:
            self._send(apply_catalog(*arguments, **options))
        except RunRefusedError as error:
            self._pipe.send({"skipped": str(error)})

    def watch(self, task: Frame) -> None:
        from muster_agent.engine.watch import watch

        arguments, options = self._prepare(task)
        stop = threading.Event()

        def wait_for_the_end() -> None:
            with suppress(EOFError):
                self._pipe.receive()
            stop.set()

        threading.Thread(target=wait_for_the_end, daemon=True).start()
        watch(*arguments, stop=stop, on_report=self._send, **options)

    def _prepare(self, task: Frame) -> tuple[tuple[Any, RunSettings, Any], dict[str, Any]]:
        document = unpack(task.parts[0])
        given: dict[str, Any] = {
            name: tuple(value) if type(value) is list else value for name, value in task.head["settings"].items()
        }
        content = task.head["content"]
        client = LazyClient(content["orchestrators"], Path(content["identity"]))
        fetch = Content(client, content["grants"]).fetch
        options = {"sources": document["sources"], "secrets": document["secrets"], "fetch": fetch}
        return (document["catalog"], RunSettings(**given), self._facts), options | {"bucket": FleetBucket(client)}

    def _send(self, report: "ApplyResult") -> None:
        head = {"status": report.status, "error": report.error, "counts": report.counts, "usable": not report.refusal}
        self._pipe.send(head, packed_report(report.to_json()))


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
    pipe = parent_pipe()
    steps = Steps(pipe)
    with suppress(EOFError):
        while True:
            task = pipe.receive()
            {"gather": steps.gather, "apply": steps.apply, "watch": steps.watch}[task.head["task"]](task)


if __name__ == "__main__":
    main()
