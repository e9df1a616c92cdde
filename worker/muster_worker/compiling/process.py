"""The worker's side of one compile process."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, TypeVar

import structlog

from muster_language import Settings
from muster_model.sharing import Method
from muster_proto.errors import FleetError, Unavailable
from muster_proto.messages import Compilation, Failure, LogLine
from muster_proto.runtime.children import Child, python_command
from muster_proto.runtime.programs import Account
from muster_proto.wire.packing import pack
from muster_worker.compiling import protocol
from muster_worker.compiling.records import CompileInput, CompileResult, RequestFailed
from muster_worker.confining.confinement import Confinement
from muster_worker.confining.results import check_compiled
from muster_worker.fleet.inventory import InventoryQuery, Rows, View
from muster_worker.fleet.snapshots import Snapshot

R = TypeVar("R", protocol.Compiled, protocol.Probed, protocol.Validated, protocol.Described, protocol.Checked)
Process = Child[protocol.ToProcess, protocol.FromProcess]

MOST_CONFINED: Final = 4

log = structlog.get_logger()


def _command() -> list[str]:
    return python_command("-m", "muster_worker.compiling.child")


class ProcessCrashed(Exception):
    """The process died under a request, which another try may survive."""


@dataclass(frozen=True)
class Limits:
    """The time, memory and user that a compile process gets, and whether its nodes share work."""

    seconds: float = 120.0
    memory: int = 0
    """Bytes; 0 for no limit."""
    user: Account | None = None
    sharing: bool = False
    check_every: int = 0


class CompileProcess:
    """A child that compiles, for one thread. The process starts when it is needed, and again after it has ended.

    A task for a confined environment goes instead to a child that serves one version of that environment alone.
    """

    def __init__(
        self,
        limits: Limits,
        confinement: Confinement,
        inventory: Callable[[InventoryQuery, View], Rows],
        count: Callable[[Method], None],
    ) -> None:
        self._confinement = confinement
        self._confined: dict[tuple[str, str], tuple[Process, float]] = {}
        """By environment and snapshot, with when each was last used. The oldest is first."""
        self._count = count
        self._limits = limits
        self._inventory = inventory
        self._child: Process | None = None
        self._probed_for: CompileInput | None = None
        self.used = time.monotonic()

    def start(self, early: bool = False) -> Process:
        """`early` is for a start before there is any work."""
        if self._child is None:
            self._child = Child(_command(), protocol.FromProcess, self._limits.user)
            self._child.pipe.send(self._first_message(early))
        return self._child

    def close(self, seconds: float = 2) -> None:
        self.close_confined(0)
        self._end(None, seconds)

    def close_confined(self, idle_seconds: float) -> None:
        for key, (_, used) in list(self._confined.items()):
            if time.monotonic() - used >= idle_seconds:
                self._end(key, 0)

    def _first_message(self, early: bool = False) -> protocol.Start:
        return protocol.Start(self._limits.memory, early, self._limits.sharing, self._limits.check_every)

    def _confined_child(self, key: tuple[str, str]) -> Process:
        child, _ = self._confined.pop(key, (None, 0))
        is_new = child is None
        if child is None:
            if len(self._confined) >= MOST_CONFINED:
                self._end(next(iter(self._confined)), 0)
            child = self._confinement.start(_command(), protocol.FromProcess, *key)
        self._confined[key] = child, time.monotonic()
        if is_new:
            child.pipe.send(self._first_message())
        return child

    def _end(self, key: tuple[str, str] | None, seconds: float) -> int | None:
        if key:
            child, _ = self._confined.pop(key, (None, 0))
        else:
            child, self._child = self._child, None
        return child.close(seconds) if child else None

    def compile(self, wanted: CompileInput) -> CompileResult:
        started = time.monotonic()
        given: dict[InventoryQuery, Rows] = {}
        task = protocol.CompileTask(
            snapshot=str(wanted.snapshot.folder),
            settings=wanted.settings,
            node=wanted.node.name,
            extensions=dict(wanted.node.extensions),
            packed_facts=wanted.packed_facts,
            classification=wanted.classification.document,
            cache_epoch=wanted.cache_epoch,
            same_request=self._probed_for is wanted,
        )
        self._probed_for = None
        compiled = self._run_task(task, protocol.Compiled, wanted.view, given)
        if wanted.view.confined:
            check_compiled(compiled, wanted.snapshot)
        compilation = Compilation(
            digest=compiled.digest,
            document=compiled.document,
            exports=compiled.exports,
            reads=pack(compiled.reads.to_json()),
            secrets=compiled.secrets,
            logs=[LogLine(level=level, text=text) for level, text in compiled.logs],
        )
        inventory = {query: rows.digest for query, rows in given.items()}
        seconds = time.monotonic() - started
        return CompileResult(compilation, compiled.blobs, inventory, compiled.reads, seconds, compiled.probes)

    def changed_probe(self, wanted: CompileInput, probes: bytes) -> str | None:
        """Which of a receipt's probes gives another answer now, in words."""
        task = protocol.ProbeTask(str(wanted.snapshot.folder), wanted.settings, probes, self._probed_for is wanted)
        self._probed_for = wanted
        return self._run_task(task, protocol.Probed, View(), {}).changed

    def validate(self, snapshot: Snapshot, settings: Settings) -> list[str]:
        return self._run_task(
            protocol.ValidateTask(str(snapshot.folder), settings), protocol.Validated, View(), {}
        ).errors

    def describe_runbooks(self, snapshot: Snapshot, settings: Settings) -> bytes:
        task = protocol.DescribeTask(str(snapshot.folder), settings)
        return self._run_task(task, protocol.Described, View(), {}).runbooks

    def check_parameters(self, task: protocol.ParameterTask) -> bytes:
        return self._run_task(task, protocol.Checked, View(), {}).values

    def _run_task(self, task: protocol.Task, expected: type[R], view: View, given: dict[InventoryQuery, Rows]) -> R:
        deadline = time.monotonic() + self._limits.seconds
        failures: list[FleetError] = []
        environment = task.settings.environment
        key = (environment, task.snapshot) if view.confined or self._confinement.applies(environment) else None
        try:
            pipe = (self._confined_child(key) if key else self.start()).pipe
            pipe.send(task, deadline)
            outcome = pipe.receive(deadline)
            while isinstance(outcome, protocol.InventoryQuestion):
                pipe.send(self._answer(outcome.query, view, given, failures), deadline)
                outcome = pipe.receive(deadline)
        except TimeoutError:
            self._end(key, 0)
            raise RequestFailed(Failure.CODE, f"The compile took more than {self._limits.seconds:g} seconds") from None
        except EOFError:
            raise ProcessCrashed(f"The compile process ended with status {self._end(key, 0.5)}") from None
        finally:
            self.used = time.monotonic()
        if isinstance(outcome, protocol.Compiled | protocol.TaskFailed) and outcome.made:
            self._note(task, outcome.made)
        failure = outcome if isinstance(outcome, protocol.TaskFailed) else None
        if failure and failure.trace is not None:
            log.error("compiler_fault", fault=failure.error, trace=failure.trace)
            self._end(key, 2)
        # Module Ruby may rescue the error, and a catalog made without its answer would be wrong.
        if outage := next((each for each in failures if isinstance(each, Unavailable)), None):
            raise RequestFailed(Failure.UNAVAILABLE, failure.error if failure else str(outage))
        if failure:
            raise RequestFailed(Failure.CODE, failure.error)
        if not isinstance(outcome, expected):
            raise ProcessCrashed(f"The compile process answered another task, and ended with {self._end(key, 0)}")
        return outcome

    def _note(self, task: protocol.Task, made: protocol.Made) -> None:
        self._count(made.method)
        node = task.node if isinstance(task, protocol.CompileTask) else None
        if made.method is Method.MISMATCHED:
            log.error("sharing_mismatch", node=node, parts=made.reason)
        elif made.reason:
            log.debug("not_shared", node=node, reason=made.reason)

    def _answer(
        self, query: InventoryQuery, view: View, given: dict[InventoryQuery, Rows], failures: list[FleetError]
    ) -> protocol.InventoryReply:
        """One compile gets one answer to a question, however often it asks."""
        try:
            if query not in given:
                given[query] = self._inventory(query, view)
        except FleetError as error:
            failures.append(error)
            kind, text = query
            subject = f"the exported {text} resources" if kind == "exported" else "the query's answer"
            return protocol.InventoryReply(error=f"Cannot get {subject}. {error}")
        return protocol.InventoryReply(rows=given[query].packed)
