"""Has workers compile nodes against any stored version, with nothing recorded."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Final, Protocol

from google.protobuf.message import Message

from muster_model.catalog import CatalogContent
from muster_model.groups.classification import Origins
from muster_model.item_pool import ItemPool
from muster_model.reads import ReadSet
from muster_orchestrator.bus.decoding import content_of, origins_of
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.catalogs.records import with_collected_secrets
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.facts import read_facts
from muster_orchestrator.store.certificates import live_certificate
from muster_orchestrator.trust.members import certificate_der
from muster_proto.errors import Unavailable
from muster_proto.messages import Failure, PreviewAnswer, PreviewRequest
from muster_proto.wire.packing import pack

NODES_AT_ONCE: Final = 32
ANSWER_SECONDS: Final = 600.0

Subject = tuple[str, str]
"""What a compile asks of the fleet: `exported` and a type's name, or `query` and its text."""


@dataclass(frozen=True)
class Question:
    """A node to compile from its last facts."""

    node: str
    environment: str
    version: str
    given: Mapping[Subject, bytes] = field(default_factory=dict)
    """Packed rows, to take the place of the fleet's present answers."""
    known_classification: str | None = None
    """If the classifier's answer has this digest, nothing is compiled."""
    check_environment: bool = False
    """Nor if the classifier picks another environment."""
    groups: str = ""
    """A version of the node groups, in the place of the node's. With no `version`, they may move it elsewhere."""


@dataclass(frozen=True)
class Preview:
    """The answer to a `Question`. With neither content nor error, nothing was compiled."""

    content: CatalogContent | None = None
    reads: ReadSet | None = None
    digest: str = ""
    error: str | None = None
    environment: str = ""
    """The classifier's choice, if it made one."""
    classification: str | None = None
    """None from a worker of the first release, which also takes no given answers."""
    obstacle: str | None = None
    """Why no worker could be asked."""
    origins: Origins | None = None


class Previewer(Protocol):
    """Whatever answers questions, in their order."""

    def ask(self, questions: Iterable[Question], pool: ItemPool) -> Iterator[tuple[Question, Preview]]:
        """It may take the catalogs' parts from the pool. Raises `Unavailable` if the fleet can't answer."""


@dataclass(frozen=True)
class WorkerPreviewer:
    """Asks the fleet's workers, a few nodes at a time and behind the nodes' own requests."""

    context: AppContext
    sender: Sender

    def ask(self, questions: Iterable[Question], pool: ItemPool) -> Iterator[tuple[Question, Preview]]:
        asked: deque[tuple[Question, Future[Message] | Preview]] = deque()
        try:
            for question in questions:
                asked.append((question, self._send(question)))
                if len(asked) >= NODES_AT_ONCE:
                    yield self._take_first(asked, pool)
            while asked:
                yield self._take_first(asked, pool)
        finally:
            for _, answer in asked:
                if isinstance(answer, Future):
                    answer.cancel()

    def _send(self, question: Question) -> Future[Message] | Preview:
        with self.context.database.read() as connection:
            facts = read_facts(connection, self.context.cipher, question.node)
            certificate = live_certificate(connection, question.node)
        if facts is None:
            return Preview(obstacle="It has never sent facts, so it could not be compiled")
        if certificate is None:
            return Preview(obstacle="It has no valid certificate, so it could not be compiled")
        request = PreviewRequest(
            node_certificate=certificate_der(certificate),
            facts=pack(facts["facts"]),
            environment=question.environment,
            version=question.version,
            state_number=self.sender.state().number,
            known_classification=question.known_classification,
            check_environment=question.check_environment,
            groups=question.groups,
        )
        for (kind, text), rows in question.given.items():
            request.given.add(kind=kind, text=text, rows=rows)
        return self.sender.ask(request, ANSWER_SECONDS)

    def _take_first(
        self, asked: deque[tuple[Question, Future[Message] | Preview]], pool: ItemPool
    ) -> tuple[Question, Preview]:
        question, answer = asked[0]
        if isinstance(answer, Future):
            answer = self._read(question, self.sender.await_answer(answer, ANSWER_SECONDS), pool)
        asked.popleft()
        return question, answer

    def _read(self, question: Question, answer: Message, pool: ItemPool) -> Preview:
        if not isinstance(answer, PreviewAnswer):
            raise Unavailable("A worker gave the wrong kind of answer")
        if not answer.knows_groups and (question.groups or self.sender.state().is_grouped):
            raise Unavailable("A worker of an earlier release answered, which ignores node groups. Upgrade it.")
        classification = answer.classification if answer.HasField("classification") else None
        if answer.HasField("failure"):
            if answer.failure.cause == Failure.UNAVAILABLE:
                raise Unavailable(answer.failure.message)
            return Preview(error=answer.failure.message, environment=answer.environment, classification=classification)
        if not answer.HasField("compilation"):
            return Preview(environment=answer.environment, classification=classification)
        content, reads = content_of(answer.compilation, pool)
        environment = question.environment if question.version else answer.environment or question.environment
        with self.context.database.read() as connection:
            content = with_collected_secrets(connection, self.context.cipher, content, reads, environment)
        digest, origins = answer.compilation.digest, origins_of(answer.origins)
        return Preview(content, reads, digest, None, answer.environment, classification, origins=origins)
