"""What a runbook asks of the orchestrator, and what it is told.

A runbook learns of the world only by a `Request`, and makes them one after another. The orchestrator keeps each with
its answer, by position, and that list is the journal. To take over a runbook, a worker evaluates it from the start: it
makes the same requests and gets the same answers, until it passes the journal's end.
"""

from typing import Any, Final

import msgspec
from msgspec import Struct

from muster_model.actions import Action, Parameters

JOURNAL_LIMIT: Final = 100_000
"""Requests of one runbook."""
LEASE_SECONDS: Final = 12.0
"""A runbook whose worker has been silent for this long goes to another."""

NodeValues = dict[str, dict[str, Any]]
"""The value of each node's result, as Bolt has it."""


class RunbookParameter(Struct, frozen=True):
    """One parameter of a runbook. Its type and default are as they are written."""

    name: str
    type: str = "Any"
    default: str | None = None
    description: str = ""
    sensitive: bool = False


class RunbookInfo(Struct, frozen=True):
    """What a runbook says of itself."""

    name: str
    summary: str = ""
    description: str = ""
    parameters: tuple[RunbookParameter, ...] = ()
    private: bool = False

    @property
    def target_parameters(self) -> list[str]:
        """Those that could take the targets with which it is started. Bolt fills one only if it is alone."""
        return [
            each.name
            for each in self.parameters
            if each.name == "nodes" or (each.name == "targets" and "TargetSpec" in each.type)
        ]


class Invocation(Struct, frozen=True):
    """A runbook's name, with all that it is started with."""

    name: str
    targets: list[str] = []
    parameters: Parameters = {}
    words: dict[str, str] = {}
    """Parameters as someone typed them: each is JSON if its type takes that, and otherwise text."""
    downloads: str = "/downloads"
    """The folder in which the starter's client saves what is downloaded."""


class BaseRequest(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="request"):
    """One entry of a journal."""

    def essence(self) -> Any:
        """What must be the same when the request is made again."""
        return self


class Step(BaseRequest, frozen=True):
    """Starts something that takes time. It is answered at once, and a `Wait` gives its results."""

    title: str
    """With no secret in it."""
    nodes: list[str] = []
    timeout: float | None = None
    """For each node, once it has begun."""
    wait: float | None = None
    """For each node to answer."""


class Act(Step, frozen=True, kw_only=True, tag="act"):
    """Has nodes carry out an action."""

    action: Action
    per_node: dict[str, Action] = {}

    def essence(self) -> Any:
        # A catalog may hold the time or chance, and nothing follows from it but the results.
        return ["apply", self.title, self.nodes] if self.action.kind == "apply" else self


class Run(Step, frozen=True, tag="run"):
    """Has nodes make an ordinary run."""

    noop: bool = False
    tags: tuple[str, ...] = ()
    skip_tags: tuple[str, ...] = ()


class Sleep(Step, frozen=True, kw_only=True, tag="sleep"):
    """Ends after some time."""

    seconds: float


class Wait(BaseRequest, frozen=True, tag="wait"):
    """Is answered when any of these steps has ended, with a `StepEnd` for each that has."""

    steps: list[int]


class FindNodes(BaseRequest, frozen=True, tag="find"):
    """Asks for the names that a glob or a query selects."""

    target: str


class ReadFacts(BaseRequest, frozen=True, tag="facts"):
    """Asks for the `KnownNode` of each of these that is enrolled, by name."""

    nodes: list[str]


class Query(BaseRequest, frozen=True, tag="query"):
    """Asks for the rows of a `puppetdb_query`, or for the exports of a type."""

    text: str
    exported: bool = False


class Remember(BaseRequest, frozen=True, tag="remember"):
    """Keeps what a call gave that read the clock, chance or the world, so that it is not made again."""

    call: int
    """How many calls came between it and the request before."""
    function: str
    value: Any
    """As rich data."""
    is_secret: bool = False


class Finish(BaseRequest, frozen=True, tag="finish"):
    """Ends the runbook with its result, or with its error's `kind`, `msg` and `details`."""

    succeeded: bool
    value: Any = None


Request = Act | Run | Sleep | Wait | FindNodes | ReadFacts | Query | Remember | Finish


class Message(Struct, frozen=True):
    """A line that a runbook printed or logged."""

    level: str
    text: str


class Question(Struct, frozen=True):
    """A request at its position, with the messages since the last. A replay need not repeat those."""

    position: int
    request: Request
    messages: list[Message] = []


class Answer(Struct, frozen=True, omit_defaults=True):
    """What a request gave, or why it was refused."""

    value: Any = None
    refusal: str | None = None
    pending: bool = False
    """Nothing has ended yet, so ask again. The journal never holds this."""


class StepEnd(Struct, frozen=True):
    """The results of the step at a position."""

    step: int
    values: NodeValues


class KnownNode(Struct, frozen=True):
    """What the orchestrator has stored of a node."""

    facts: dict[str, Any]
    extensions: dict[str, str]


class Assignment(Struct, frozen=True):
    """A runbook that a worker has taken on."""

    number: int
    turn: int
    """Rises each time that a worker takes it. The orchestrator hears only the latest."""
    environment: str
    version: str
    invocation: Invocation
    remembered: dict[int, Remember] = {}
    """By position."""
    state_number: int = 0
    """Of a fleet state that says whether the environment is confined, or 0 while none is."""


def essence_of(request: Request) -> bytes:
    return msgspec.json.encode(request.essence())
