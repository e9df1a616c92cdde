"""The messages between the agent and the process of one run."""

from pathlib import Path

from msgspec import Struct

from muster_agent.engine.settings import RunSettings
from muster_agent.facts.settings import FactSettings


class GatherTask(Struct, tag=True):
    """Asks for the node's facts, which the process also keeps for the catalog."""

    settings: FactSettings


class ApplyTask(Struct, tag=True):
    """Asks for a catalog to be applied."""

    settings: RunSettings
    document: bytes
    """The packed catalog, with its sources and secrets."""
    grants: dict[str, str]
    orchestrators: tuple[str, ...]
    identity_dir: Path
    watch: bool = False
    """Instead of one run, repair drift as it happens, with an `Applied` for each repair, until the pipe closes."""


class Gathered(Struct, tag=True):
    """The facts, and a line on each that could not be had."""

    packed_facts: bytes
    problems: list[str]


class Applied(Struct, tag=True):
    """How a run ended, with its packed report."""

    status: str
    error: str | None
    counts: dict[str, int]
    usable: bool
    """False for a catalog that was refused whole, and so must not become the last good one."""
    details: bytes


class Skipped(Struct, tag=True):
    """No run could start."""

    reason: str


ToProcess = GatherTask | ApplyTask
FromProcess = Gathered | Applied | Skipped
