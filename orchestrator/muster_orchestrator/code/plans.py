"""Works out what a snapshot would change, by having workers compile the nodes that it touches."""

import time
from collections import deque
from concurrent.futures import Future
from functools import lru_cache
from typing import Final

import structlog
from google.protobuf.message import Message
from sqlalchemy import Connection, func, insert, select, update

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
from muster_orchestrator.store.database import Record, fetch_one
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.tables import environments, plan_nodes, plans
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.members import certificate_der, live_certificate
from muster_proto.errors import FleetError, NotFound, Unavailable
from muster_proto.messages import Failure, PreviewAnswer, PreviewRequest
from muster_proto.wire.packing import pack

NODES_AT_ONCE: Final = 16
ANSWER_SECONDS: Final = 600.0
log = structlog.get_logger()


def create_plan(
    context: AppContext, environment: str, version: str, target: str, source: str, actor: str
) -> tuple[Record, list[str]]:
    """The plan's row, and the nodes to compile for it."""
    with context.database.read() as connection:
        context.snapshots.require(connection, version)
        baseline = connection.scalar(select(environments.c.version).where(environments.c.name == environment))
        if baseline is None:
            raise NotFound(f"Nothing has been deployed to {environment}, so there is nothing to compare with")
        chosen = set(require_nodes(connection, target, context.stale_before()))
        impacts = assess(connection, context.cipher, context.snapshots, environment, baseline, version)
    impacts = [impact for impact in impacts if impact.node in chosen]
    if not impacts:
        raise NotFound(f"No node of {environment} matches {target[:200]!r}")
    names = [impact.node for impact in impacts if impact.differs]
    row = {
        "environment": environment,
        "version": version,
        "baseline": baseline,
        "source": source,
        "actor": actor,
        "untouched": len(impacts) - len(names),
        "total": len(names),
        **dict.fromkeys(("created_at", "heard_at"), time.time()),
    }
    with context.database.write() as connection:
        number = connection.execute(insert(plans).returning(plans.c.id), row).scalar_one()
        audit.record(connection, actor, "plan", environment, plan=number, version=version)
    return {**row, "id": number}, names


def find_plan(connection: Connection, number: int) -> Record:
    row = fetch_one(connection, select(plans).where(plans.c.id == number))
    if row is None:
        raise NotFound(f"There is no plan {number}")
    return with_progress(connection, row)


def with_progress(connection: Connection, plan: Record) -> Record:
    counted = select(func.count()).where(plan_nodes.c.plan == plan["id"])
    done, differing = connection.scalar(counted), connection.scalar(counted.where(plan_nodes.c.differs))
    error = plan["error"]
    if plan["finished_at"] is None and plan["heard_at"] < time.time() - 3 * ANSWER_SECONDS:
        error = "The orchestrator that was making this plan has stopped"
    state = "failed" if error else "running" if plan["finished_at"] is None else "finished"
    return {**plan, "state": state, "error": error, "done": done, "differing": differing}


def plan_results(context: AppContext, connection: Connection, number: int, paging: PageRequest) -> Page[Record]:
    """A page of the nodes that were compiled."""
    found = by_name(
        connection, Record, select(plan_nodes).where(plan_nodes.c.plan == number), plan_nodes.c.node, paging
    )
    found["items"] = [
        {"name": row["node"], "differs": row["differs"], **context.cipher.open(row["sealed"], f"plan of {row['node']}")}
        for row in found["items"]
    ]
    return found


class Planner:
    """Both sides are compiled from the same facts, so a difference is the code's doing and nothing else's."""

    def __init__(self, context: AppContext, sender: Sender, plan: Record) -> None:
        self._context = context
        self._sender = sender
        self._plan = plan
        self._blob = lru_cache(256)(self._read_blob)

    def run(self, names: list[str]) -> None:
        asked: deque[tuple[str, list[Future[Message]]]] = deque()
        error = None
        try:
            for name in names:
                asked.append((name, self._ask(name)))
                if len(asked) >= NODES_AT_ONCE:
                    self._compare(*asked[0])
                    asked.popleft()
            for name, answers in asked:
                self._compare(name, answers)
        except FleetError as refusal:
            error = str(refusal)
        except Exception:
            log.exception("plan_failed", plan=self._plan["id"])
            error = "The orchestrator failed; its log has the cause"
        for _, answers in asked:
            for answer in answers:
                answer.cancel()
        with self._context.database.write() as connection:
            ending = update(plans).where(plans.c.id == self._plan["id"])
            connection.execute(ending.values(finished_at=time.time(), error=error))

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
        result: Record = {"changes": [], "error": None, "note": None, "compiled": bool(answers)}
        if not answers:
            result["note"] = "It has never sent facts, so it could not be compiled"
        else:
            before, after = (self._outcome(self._sender.await_answer(answer, ANSWER_SECONDS)) for answer in answers)
            if isinstance(after, str):
                result |= {"note": f"It already fails: {after}"} if before == after else {"error": after}
                if isinstance(before, CatalogContent):
                    result["error"] = Secrets.of(before).blank(after)
            else:
                if isinstance(before, str):
                    result["note"] = "It fails under the deployed code, so this is against its last good catalog"
                    with self._context.database.read() as connection:
                        before = read_content(connection, self._context.cipher, name) or CatalogContent()
                    result["mended"] = True
                result["changes"] = catalog_changes(before, after, self._blob)
        differs = bool(result.pop("mended", False) or result["changes"] or result["error"])
        sealed = self._context.cipher.seal(result, f"plan of {name}")
        with self._context.database.write() as connection:
            connection.execute(
                insert(plan_nodes), {"plan": self._plan["id"], "node": name, "differs": differs, "sealed": sealed}
            )
            connection.execute(update(plans).where(plans.c.id == self._plan["id"]).values(heard_at=time.time()))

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
