"""The worker's side of one compile process."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import structlog

from muster_language.settings import Settings
from muster_proto.errors import FleetError, Unavailable
from muster_proto.messages import Compilation, Failure, LogLine
from muster_proto.runtime.children import Child, Frame
from muster_proto.runtime.programs import Account
from muster_worker.compiling.order import Failed, Order, Product
from muster_worker.fleet.inventory import Question, Rows
from muster_worker.fleet.snapshots import Snapshot

log = structlog.get_logger()


class Crashed(Exception):
    """The process died under a request, which another try may survive."""


@dataclass(frozen=True)
class Limits:
    seconds: float = 120.0
    memory: int = 0
    """Bytes; 0 for no limit."""
    user: Account | None = None


class CompileProcess:
    """For one thread. The process starts when it is needed, and again after it has ended."""

    def __init__(self, limits: Limits, inventory: Callable[[Question], Rows]) -> None:
        self._limits = limits
        self._inventory = inventory
        self._child: Child | None = None
        self.used = time.monotonic()

    def start(self, early: bool = False) -> Child:
        """`early` is for a start before there is any work."""
        if self._child is None:
            self._child = Child("muster_worker.compiling.child", self._limits.user)
            self._child.pipe.send({"memory": self._limits.memory, "early": early})
        return self._child

    def close(self, patience: float = 2) -> int | None:
        child, self._child = self._child, None
        return child.close(patience) if child else None

    def compile(self, order: Order) -> Product:
        started = time.monotonic()
        given: dict[Question, Rows] = {}
        task = {"task": "compile", "node": order.node.name, "extensions": order.node.extensions}
        inputs = [order.packed_facts, order.classification.document]
        head, (document, exports, reads, secrets) = self._do(Frame(task, inputs), order.snapshot, order.settings, given)
        logs = [LogLine(level=level, text=text) for level, text in head["logs"]]
        compilation = Compilation(
            digest=head["digest"], document=document, exports=exports, reads=reads, secrets=secrets, logs=logs
        )
        inventory = {question: rows.digest for question, rows in given.items()}
        return Product(compilation, head["blobs"], inventory, head["uncacheable"], time.monotonic() - started)

    def validate(self, snapshot: Snapshot, settings: Settings) -> list[str]:
        return list(self._do(Frame({"task": "validate"}, []), snapshot, settings, {}).head["errors"])

    def _do(self, task: Frame, snapshot: Snapshot, settings: Settings, given: dict[Question, Rows]) -> Frame:
        deadline = time.monotonic() + self._limits.seconds
        head = {**task.head, "snapshot": str(snapshot.folder), "settings": asdict(settings)}
        troubles: list[FleetError] = []
        try:
            pipe = self.start().pipe
            pipe.send(head, *task.parts, deadline=deadline)
            while "ask" in (answer := pipe.receive(deadline)).head:
                reply, parts = self._answer(answer.head["ask"], given, troubles)
                pipe.send(reply, *parts, deadline=deadline)
        except TimeoutError:
            self.close(0)
            raise Failed(Failure.CODE, f"The compile took more than {self._limits.seconds:g} seconds") from None
        except (EOFError, ValueError):
            raise Crashed(f"The compile process ended with status {self.close(0.5)}") from None
        finally:
            self.used = time.monotonic()
        if "trace" in answer.head:
            log.error("compiler_fault", fault=answer.head["error"], trace=answer.head["trace"])
            self.close()
        # Module Ruby may rescue the error, and a catalog made without its answer would be wrong.
        if outage := next((trouble for trouble in troubles if isinstance(trouble, Unavailable)), None):
            raise Failed(Failure.UNAVAILABLE, answer.head.get("error") or str(outage))
        if "error" in answer.head:
            raise Failed(Failure.CODE, answer.head["error"])
        return answer

    def _answer(self, asked: Any, given: dict[Question, Rows], troubles: list[FleetError]) -> Frame:
        """One compile gets one answer to a question, however often it asks."""
        question = (str(asked[0]), str(asked[1]))
        try:
            if question not in given:
                given[question] = self._inventory(question)
        except FleetError as error:
            troubles.append(error)
            wanted = f"the exported {question[1]} resources" if question[0] == "exported" else "the query's answer"
            return Frame({"error": f"Cannot get {wanted}. {error}"}, [])
        return Frame({}, [given[question].packed])
