"""The messages between a worker and one of its compile processes.

The worker sends `Start`, and then one task at a time. The process may ask about the inventory any number of times
before it gives the task's outcome.
"""

from msgspec import Struct

from muster_language import Settings
from muster_model.reads import ReadSet
from muster_model.sharing import Method


class Start(Struct, tag=True):
    """The first message to a new process."""

    memory: int
    """Its limit in bytes, or 0."""
    early: bool
    """Whether no work is waiting, so that it has time to warm up."""
    sharing: bool
    check_every: int


class CompileTask(Struct, tag=True):
    """Asks for one node's catalog."""

    snapshot: str
    """The folder of the code's version."""
    settings: Settings
    node: str
    extensions: dict[str, str]
    packed_facts: bytes
    classification: bytes
    cache_epoch: int
    same_request: bool
    """Whether the task before was for this request, so that what its probes ran need not run again."""


class ProbeTask(Struct, tag=True):
    """Asks whether a receipt's probes still give the same answers."""

    snapshot: str
    settings: Settings
    probes: bytes
    same_request: bool


class ValidateTask(Struct, tag=True):
    """Asks for the faults in a version's files."""

    snapshot: str
    settings: Settings


class ParameterTask(Struct, tag=True):
    """Asks whether values suit the parameters of a module's task, as a `ParameterRequest` has them."""

    snapshot: str
    """Empty for no code."""
    settings: Settings
    definition: bytes
    values: bytes
    words: dict[str, str]


class DescribeTask(Struct, tag=True):
    """Asks what a version's runbooks say of themselves."""

    snapshot: str
    settings: Settings


class InventoryQuestion(Struct, tag=True):
    """Asks the worker for other nodes' exports, or for the answer to a query."""

    query: tuple[str, str]


class InventoryReply(Struct, tag=True):
    """The packed rows, or why there are none."""

    rows: bytes = b""
    error: str | None = None


class Made(Struct):
    """How a compile used other nodes' work."""

    method: Method
    reason: str


class Compiled(Struct, tag=True):
    """A catalog and what goes with it, packed as the fleet's messages carry them."""

    digest: str
    document: bytes
    exports: bytes
    secrets: bytes
    reads: ReadSet
    blobs: list[str]
    logs: list[tuple[str, str]]
    probes: bytes
    made: Made | None = None


class Probed(Struct, tag=True):
    """The first probe that gave another answer, in words."""

    changed: str | None


class Validated(Struct, tag=True):
    """The faults that a validation found."""

    errors: list[str]


class Checked(Struct, tag=True):
    """A task's parameters with their defaults, in JSON."""

    values: bytes


class Described(Struct, tag=True):
    """A list of `RunbookInfo`, in JSON."""

    runbooks: bytes


class TaskFailed(Struct, tag=True):
    """A fault of the code or, with a `trace`, of the compiler."""

    error: str
    trace: str | None = None
    made: Made | None = None


Task = CompileTask | ProbeTask | ValidateTask | DescribeTask | ParameterTask
Outcome = Compiled | Probed | Validated | Described | Checked | TaskFailed
ToProcess = Start | Task | InventoryReply
FromProcess = Outcome | InventoryQuestion
