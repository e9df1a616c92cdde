"""Works out what a snapshot would change, by having workers compile the nodes that it touches."""

from collections import deque
from concurrent.futures import Future
from functools import lru_cache
from typing import Final

from google.protobuf.message import Message

from muster_model.catalog import CatalogContent
from muster_model.diff import MAX_DIFF_BYTES, catalog_changes
from muster_model.redaction import Secrets
from muster_orchestrator.bus.decoding import content_of
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.catalogs.records import read_content, with_collected_secrets
from muster_orchestrator.code.impact import assess
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.store.blobs import read_blob
from muster_orchestrator.store.certificates import live_certificate
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.plans import ABANDONED_SECONDS, Comparison, add_comparison, add_plan, queue_plan
from muster_orchestrator.store.rows import PlanRow
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import certificate_der
from muster_proto.errors import NotFound, Unavailable
from muster_proto.messages import Failure, PreviewAnswer, PreviewRequest
from muster_proto.wire.packing import pack

NODES_AT_ONCE: Final = 16
ANSWER_SECONDS: Final = ABANDONED_SECONDS / 3


def create_plan(context: AppContext, environment: str, version: str, target: str, source: str, actor: str) -> PlanRow:
    """Stores a plan, with the task of making it."""
    with context.database.read() as connection:
        context.snapshots.require(connection, version)
        baseline = deployed_version(connection, environment)
        if baseline is None:
            raise NotFound(f"Nothing has been deployed to {environment}, so there is nothing to compare with")
        chosen = set(require_nodes(connection, target, context.stale_before()))
        impacts = assess(connection, context.cipher, context.snapshots, environment, baseline, version)
    impacts = [impact for impact in impacts if impact.node in chosen]
    if not impacts:
        raise NotFound(f"No node of {environment} matches {target[:200]!r}")
    names = [impact.node for impact in impacts if impact.differs]
    untouched = len(impacts) - len(names)
    with context.database.write() as connection:
        plan = add_plan(
            connection,
            environment,
            version,
            baseline,
            source=source,
            actor=actor,
            total=len(names),
            untouched=untouched,
        )
        queue_plan(connection, plan["id"], names)
        audit.record(connection, actor, "plan", environment, plan=plan["id"], version=version)
    return plan


class Planner:
    """Makes one plan, asking workers for a few nodes at a time.

    Both sides are compiled from the same facts, so a difference is the code's doing and nothing else's.
    """

    def __init__(self, context: AppContext, sender: Sender, plan: PlanRow) -> None:
        self._context = context
        self._sender = sender
        self._plan = plan
        self._blob = lru_cache(256)(self._read_blob)

    def run(self, names: list[str]) -> None:
        asked: deque[tuple[str, list[Future[Message]]]] = deque()
        try:
            for name in names:
                asked.append((name, self._ask(name)))
                if len(asked) >= NODES_AT_ONCE:
                    self._compare(*asked[0])
                    asked.popleft()
            for name, answers in asked:
                self._compare(name, answers)
        finally:
            for _, answers in asked:
                for answer in answers:
                    answer.cancel()

    def _ask(self, name: str) -> list[Future[Message]]:
        with self._context.database.read() as connection:
            facts, certificate = read_facts(connection, self._context.cipher, name), live_certificate(connection, name)
        if facts is None or certificate is None:
            return []
        node = {"node_certificate": certificate_der(certificate), "facts": pack(facts["facts"])}
        number = self._sender.state().number
        return [
            self._sender.ask(
                PreviewRequest(**node, environment=self._plan["environment"], version=version, state_number=number),
                ANSWER_SECONDS,
            )
            for version in (self._plan["baseline"], self._plan["version"])
        ]

    def _compare(self, name: str, answers: list[Future[Message]]) -> None:
        if answers:
            before, after = (self._outcome(self._sender.await_answer(answer, ANSWER_SECONDS)) for answer in answers)
            comparison = self._comparison(name, before, after)
            mended = isinstance(before, str) and not isinstance(after, str)
            differs = bool(mended or comparison["changes"] or comparison["error"])
        else:
            note = "It has never sent facts, so it could not be compiled"
            comparison, differs = Comparison(changes=[], error=None, note=note, compiled=False), False
        with self._context.database.write() as connection:
            add_comparison(connection, self._context.cipher, self._plan["id"], name, comparison, differs=differs)

    def _comparison(self, name: str, before: CatalogContent | str, after: CatalogContent | str) -> Comparison:
        comparison = Comparison(changes=[], error=None, note=None, compiled=True)
        if isinstance(after, str):
            if before == after:
                comparison["note"] = f"It already fails: {after}"
            else:
                comparison["error"] = after if isinstance(before, str) else Secrets.of(before).blank(after)
            return comparison
        if isinstance(before, str):
            comparison["note"] = "It fails under the deployed code, so this is against its last good catalog"
            with self._context.database.read() as connection:
                before = read_content(connection, self._context.cipher, name) or CatalogContent()
        comparison["changes"] = catalog_changes(before, after, self._blob)
        return comparison

    def _outcome(self, answer: Message) -> CatalogContent | str:
        """The catalog, or why there is none."""
        if not isinstance(answer, PreviewAnswer):
            raise Unavailable("A worker gave the wrong kind of answer")
        if answer.HasField("failure"):
            if answer.failure.cause == Failure.UNAVAILABLE:
                raise Unavailable(answer.failure.message)
            return answer.failure.message
        with self._context.database.read() as connection:
            return with_collected_secrets(connection, self._context.cipher, *content_of(answer.compilation))

    def _read_blob(self, digest: str) -> bytes | None:
        with self._context.database.read() as connection:
            return read_blob(connection, self._context.cipher, digest, MAX_DIFF_BYTES)
